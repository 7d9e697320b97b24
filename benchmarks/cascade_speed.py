"""The whole cascade at its default threshold, beside its encoder on ONNX Runtime for every text.

    python benchmarks/cascade_speed.py DATA_FOLDER [--models runs/small_data]

The models are those that small_data.py keeps for seed 0. Accuracy is on all of a set's test rows,
and time is on an even sample of them, from raw text to label.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from encoders import encoder_of
from onnx_peer import OnnxPeer
from small_data import SETS, small_set
from turns import milliseconds

from keras_skim import Cascade, Rows

ROUNDS, TEXTS = 3, 200
TITLES = ["Accuracy: ONNX", "Cascade", "Escalated, %"]
TITLES += ["In a list: ONNX, ms", "Cascade's speed", "Reader's speed"]
TITLES += ["One a call: ONNX, ms", "Cascade's speed", "Reader's speed"]


def measure(model: Path, train: Rows, test: Rows) -> list[float]:
    """Return the figures under `TITLES`. A speed is a multiple of the peer's."""
    peer = OnnxPeer(train, encoder_of(cascade := Cascade.load(model)))
    results = cascade.predict(test.texts)
    answers = np.array(peer.labels)[peer(test.texts).argmax(1)], [each.label for each in results]
    figures = [100 * np.mean(np.array(own) == test.labels) for own in answers]
    figures.append(100 * np.mean([each.source != "skim" for each in results]))

    # Sampling evenly along the gate gives the sample the same share escalated as all of the rows.
    by_gate = np.argsort([each.gate for each in results])
    picks = np.unique(((np.arange(TEXTS) + 0.5) * len(test) / TEXTS).astype(int))
    texts = [test.texts[row] for row in np.sort(by_gate[picks])]
    contenders = peer, cascade.predict, partial(cascade.predict, use="reader")
    for calls in ([texts], [[text] for text in texts]):
        theirs, *ours = milliseconds(contenders, calls, ROUNDS)
        figures += [theirs, *(theirs / own for own in ours)]
    return list(map(float, figures))


def main() -> None:
    """Print a Markdown table with a row a data set, and the figures of all ten together."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=Path, default=Path("runs/small_data"))
    parser.add_argument("--sets", nargs="+", default=SETS)
    given = parser.parse_args()

    def show(name: str, figures: list[float]) -> None:
        cells = (f"{value:.{1 if n < 3 else 2}f}" for n, value in enumerate(figures))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print(f"| Data | {' | '.join(TITLES)} |\n|---{'|---' * len(TITLES)}|")
    rows = []
    for name in given.sets:
        rows.append(measure(given.models / f"{name}-0", *small_set(given.folder, name)))
        show(name, rows[-1])
    # A speed of all the sets is the ratio of the summed times, which a quick set cannot inflate.
    table = np.array(rows)
    overall = table.mean(0)
    for peer in (3, 6):
        ours = table[:, [peer]] / table[:, peer + 1 : peer + 3]
        overall[peer + 1 : peer + 3] = overall[peer] / ours.mean(0)
    show("All", overall.tolist())


if __name__ == "__main__":
    main()
