"""The peer of `serve`: a plain FastAPI handler on ONNX Runtime int8."""

import argparse
from typing import Annotated, Any

import uvicorn
from encoders import encoder_of
from fastapi import Body, FastAPI
from onnx_peer import OnnxPeer

from keras_skim import Cascade, read_data


def main() -> None:
    """Serve a model's encoder under a head that is fitted on a file's rows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("train")
    parser.add_argument("--port", type=int)
    given = parser.parse_args()
    encoder = encoder_of(Cascade.load(given.model))
    peer, app = OnnxPeer(read_data(given.train).train, encoder), FastAPI()

    @app.post("/v1/read")
    def read(texts: Annotated[list[str], Body(embed=True)]) -> dict[str, Any]:
        rows = peer(texts)
        return {
            "results": [
                {"label": peer.labels[r.argmax()], "confidence": r.max().item()} for r in rows
            ]
        }

    uvicorn.run(app, port=given.port, log_level="warning", access_log=False)


if __name__ == "__main__":
    main()
