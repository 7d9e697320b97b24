"""Training time and memory at 10,000 short texts, and at ten times as many.

    python benchmarks/scaling.py DATA

DATA has long labelled texts, such as IMDB's. Each of their sentences becomes a row with its
text's label, so that the vocabulary grows as a real one does.
"""

import argparse
import csv
import random
import re
from pathlib import Path

from training import timed_train

from keras_skim import read_data


def main() -> None:
    """Print a Markdown table with a row a size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--rows", type=int, default=10_000)
    given = parser.parse_args()

    source = read_data(given.data).train
    sentences = [
        (sentence, label)
        for text, label in zip(source.texts, source.labels, strict=True)
        for sentence in re.split(r"(?<=[.!?])\s+", text)
        if 20 <= len(sentence) <= 160
    ]
    given.out.mkdir(parents=True, exist_ok=True)
    print("| Rows | Time | Peak memory |\n|---|---|---|")
    for count in (given.rows, 10 * given.rows):
        table = given.out / f"sentences-{count}.csv"
        with table.open("w", encoding="utf-8", newline="") as file:
            rows = random.Random(0).sample(sentences, count)
            csv.writer(file).writerows([("text", "label"), *rows])
        run = timed_train(table, table.with_suffix(""))
        print(
            f"| {count:,} | {run['seconds']:.0f} s | {run['peak_bytes'] / 1e9:.1f} GB |", flush=True
        )


if __name__ == "__main__":
    main()
