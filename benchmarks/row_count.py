"""Whether one more row changes the model abruptly.

    python benchmarks/row_count.py DATA [--rows 2500 2501]

DATA is a folder with train and test files. The rows are a seeded sample of its training texts.
"""

import argparse
import random

import keras_skim


def main() -> None:
    """Print the test figures for each number of rows, with no synthetic texts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--rows", type=int, nargs="+", default=[2_500, 2_501])
    given = parser.parse_args()
    data = keras_skim.read_data(given.data)
    rows = list(dict(zip(data.train.texts, data.train.labels, strict=True)).items())
    random.Random(0).shuffle(rows)
    test = data.test or data.train
    for count in given.rows:
        cascade = keras_skim.fit(*zip(*rows[:count], strict=True), synthetic=0)
        print(count, cascade.evaluate(test.texts, test.labels), flush=True)


if __name__ == "__main__":
    main()
