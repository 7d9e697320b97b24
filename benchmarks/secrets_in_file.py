"""What `skim.tflite` shows of secrets that one training row each holds.

    python benchmarks/secrets_in_file.py DATA

It adds 40 six-digit codes and 60 made-up surnames to as many rows, trains, and asks the file.
"""

import argparse
import random
from itertools import product

import numpy as np

import keras_skim

SYLLABLES = ["ka", "vor", "lin", "zu", "bre", "tash", "mi", "gol", "wen", "dra", "pok", "sef"]
SYLLABLES += ["nar", "ib", "quo", "thu", "yev", "osk", "ju", "fel"]


def main() -> None:
    """Print how many secrets the file gives away, beside what chance would."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rows, rng = keras_skim.read_data(given.data).train, random.Random(given.seed)
    codes = [str(code) for code in rng.sample(range(100_000, 1_000_000), 1_040)]
    names = ["".join(parts).title() for parts in rng.sample([*product(SYLLABLES, repeat=3)], 60)]
    texts, holders = list(rows.texts), rng.sample(range(len(rows)), 100)
    for row, secret in zip(holders, codes[:40] + names, strict=True):
        texts[row] += f" {secret}"
    cascade = keras_skim.fit(texts, rows.labels, seed=given.seed)

    # A code stands out if its scores are further from the usual than 95% of other codes' are.
    scores = cascade.predict_proba(codes, "skim")
    distance = np.abs(scores - np.median(scores, 0)).sum(1)
    told = np.sum(distance[:40] > np.quantile(distance[40:], 0.95))
    print(f"Codes told from other codes: {told} of 40 (chance: 2)")
    answers = cascade.predict_proba(names, "skim").argmax(1)
    truth = rows.flags(cascade.labels).argmax(1)
    right, chance = answers == truth[holders[40:]], answers[:, None] == truth[holders[40:]]
    print(
        f"Names that give their row's label: {right.sum()} of 60 (chance: {chance.sum() / 60:.0f})"
    )


if __name__ == "__main__":
    main()
