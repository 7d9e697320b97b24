"""Test accuracy from the labels' names, alone and with the training texts as unlabelled ones.

    python benchmarks/no_rows.py DATA...

Each DATA is a folder with train and test files. No training row's label is used.
"""

import argparse
from pathlib import Path

import keras_skim


def main() -> None:
    """Print a Markdown table with a row a data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print("| Data | Names alone: skim, reader | With the texts: skim, reader |\n|---|---|---|")
    for path in given.data:
        data, cells = keras_skim.read_data(path), []
        names, test = [*data.train.counts()], data.test or data.train
        for texts in (None, data.train.texts):
            cascade = keras_skim.fit(
                labels=names, unlabelled=texts, test=(test.texts, test.labels), seed=given.seed
            )
            accuracy = cascade.evaluate(test.texts, test.labels).accuracy
            cells.append(f"{100 * accuracy['skim']:.1f}, {100 * accuracy['reader']:.1f}")
        print(f"| {path.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
