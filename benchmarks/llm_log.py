"""Agreement with an LLM against the share of texts sent to it, with a stand-in that replays a log.

    python benchmarks/llm_log.py DATA [--shares 0.1 0.2] [--synthetic N] [--model FOLDER]

DATA is a folder with train and test files whose labels are an LLM's answers. The model learns from
the training file, and each share is set on it. The figures are those of `predict` on the test
file, and the LLM's share is counted from the requests that the stand-in gets.
"""

import argparse
import json
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

import keras_skim


@contextmanager
def replaying(log: dict[str, object], asked: list[str]) -> Iterator[str]:
    """Yield the address of a chat API that answers from the log, and records what it is `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append(text := json.loads(request["messages"][-1]["content"])["text"])
            message = {"content": json.dumps({"label": log.get(text)})}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def main() -> None:
    """Print a Markdown table with a row for each setting."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--shares", type=float, nargs="+", default=[0, 0.1, 0.2, 0.3])
    parser.add_argument("--synthetic", type=int, help="As in train.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", type=Path, help="A model of DATA, in place of training one.")
    given = parser.parse_args()
    data, asked = keras_skim.read_data(given.data), list[str]()
    train, test = data.train, data.test or data.train
    log = dict[str, object](zip(test.texts, test.labels, strict=True))
    with replaying(log, asked) as url, tempfile.TemporaryDirectory() as aside:
        if not given.model:
            options = {"reader": "llm:log", "llm_url": url, "seed": given.seed}
            options |= {"synthetic": given.synthetic}
            keras_skim.fit(train.texts, train.labels, model_labelled=True, **options).save(aside)
            print(f"Training sent {len(asked)} requests.\n")
        print("| Setting | Device | Encoder | LLM | Agreement |\n|---|---|---|---|---|")
        for share in (None, *given.shares):
            os.environ["KERAS_SKIM_CACHE"] = f"{aside}/{share}"  # So that every request is counted.
            cascade = keras_skim.Cascade.load(given.model or aside, llm_url=url)
            if share is not None:
                cascade = cascade.calibrate(train.texts, llm_share=share)
            asked.clear()
            results = cascade.predict(test.texts)
            device, llm = np.mean([r.source == "skim" for r in results]), len(asked) / len(test)
            agreement = np.mean([r.label == y for r, y in zip(results, test.labels, strict=True)])
            cells = (f"{each:.1%}" for each in (device, 1 - device - llm, llm, agreement))
            setting = "The default" if share is None else f"`--llm-share {share:g}`"
            print(f"| {setting} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
