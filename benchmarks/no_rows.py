"""Test accuracy from the labels' names, alone and with the training texts as unlabelled ones.

    python benchmarks/no_rows.py DATA...

Each DATA is a folder with train and test files. No training row's label is used.
"""

import argparse
from pathlib import Path

from keras_skim.api import fit_data
from keras_skim.data.rows import DataSet, Rows, Unlabelled
from keras_skim.data.sources import load
from keras_skim.options import Options


def main() -> None:
    """Print a Markdown table with a row a data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print("| Data | Names alone: skim, reader | With the texts: skim, reader |\n|---|---|---|")
    for path in given.data:
        data, cells = load(path), []
        names = dict.fromkeys(data.train.counts(), "")
        for texts in (None, Unlabelled(data.train.texts)):
            rowless = DataSet(Rows([], []), test=data.test)
            accuracy = fit_data(rowless, Options(given.seed), texts, names)[1].figures["accuracy"]
            cells.append(f"{100 * accuracy['skim']:.1f}, {100 * accuracy['reader']:.1f}")
        print(f"| {path.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
