"""Time keras_skim, fastText and the SVM on one thread, on the texts that time the rivals.

    python benchmarks/rivals/time_ours.py RUNS OURS

OURS is the --out folder of small_data.py. It runs with `benchmarks` on PYTHONPATH.
"""

import argparse
from pathlib import Path

from run_peers import PEERS
from runs import Predict, SmallSet, write_times

from keras_skim import Cascade


def main() -> None:
    """Write each model's time a text."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("ours", type=Path)
    given = parser.parse_args()

    def models(data: SmallSet) -> dict[str, Predict]:
        cascade = Cascade.load(given.ours / f"{data.name}-0")
        cascade.predict(data.train["text"][:1], "reader")  # The reader loads on first use.
        return {peer: load(given.runs / peer / data.name) for peer, (_, load) in PEERS.items()} | {
            "skim": lambda texts: [result.label for result in cascade.predict(texts, "skim")],
            "cascade": lambda texts: [result.label for result in cascade.predict(texts)],
            "reader": lambda texts: [result.label for result in cascade.predict(texts, "reader")],
        }

    write_times(given.runs, models)


if __name__ == "__main__":
    main()
