"""A reader beside its encoder on ONNX Runtime int8, from raw text to label on one thread.

    python benchmarks/reader_speed.py MODEL TRAIN DATA...

MODEL was trained on TRAIN, and the peer's head is fitted on TRAIN here. Accuracy is on the test
rows of the first DATA.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from encoders import encoder_of
from onnx_peer import OnnxPeer
from turns import milliseconds

from keras_skim import Cascade, read_data

ROUNDS, CHARS = 5, 20_000


def main() -> None:
    """Print each one's accuracy, and a Markdown table with a row a data set and way of calling."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("train")
    parser.add_argument("data", nargs="+", type=Path)
    given = parser.parse_args()
    cascade = Cascade.load(given.model)
    peer = OnnxPeer(read_data(given.train).train, encoder_of(cascade))
    readers: tuple[Any, ...] = cascade.reader, peer
    tests = {path.name: (data := read_data(path)).test or data.train for path in given.data}
    first = tests[given.data[0].name]
    right = (np.array(r.labels)[r(first.texts).argmax(1)] == first.labels for r in readers)
    print("Accuracy: ours {:.1%}, the peer's {:.1%}".format(*map(np.mean, right)))

    print("| Texts | Ours, ms a text | ONNX Runtime | Ratio |\n|---|---|---|---|")
    for name, rows in tests.items():
        texts = rows.texts[:: 1 + sum(map(len, rows.texts)) // CHARS]
        for way, calls in (("in one list", [texts]), ("one a call", [[text] for text in texts])):
            ours, theirs = milliseconds(readers, calls, ROUNDS)
            print(
                f"| {name}, {way} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
