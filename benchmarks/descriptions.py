"""What `--labels` adds where some labels have one row, or none. The names are the descriptions.

    python benchmarks/descriptions.py TRAIN TEST

Every fourth label, in sorted order, loses all its training rows but 0 or 1.
"""

import argparse
from collections import Counter

import numpy as np

import keras_skim


def main() -> None:
    """Print a Markdown table of the accuracy on those labels, and on the others."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    given = parser.parse_args()
    rows, held = keras_skim.read_data(given.train).train, keras_skim.read_data(given.test)
    test, names = held.test or held.train, sorted(rows.counts())
    scarce = np.isin(test.labels, names[::4])
    print("| Their rows | Descriptions | Skim | Reader |\n|---|---|---|---|")
    for most, descriptions in ((0, names), (1, None), (1, names)):
        seen, kept = Counter[object](), []
        for row, label in enumerate(rows.labels):
            seen[label] += 1
            kept += [row] * (label not in names[::4] or seen[label] <= most)
        train = rows.take(kept)
        cascade = keras_skim.fit(train.texts, train.labels, descriptions=descriptions)
        cells = [str(most), "yes" if descriptions else "no"]
        for use in ("skim", "reader"):
            right = np.array([r.label for r in cascade.predict(test.texts, use)]) == test.labels
            cells.append(f"{100 * right[scarce].mean():.1f}, {100 * right[~scarce].mean():.1f}")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
