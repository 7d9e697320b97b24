"""How well `familiarity` tells known texts from unknown ones, with no unknown text to learn from.

    python benchmarks/unknown.py DATA_FOLDER [--seed 0]

DATA_FOLDER has hint3_curekart, hwu64, banking77 and sst, and in `small/` samples of the last three.
Each model is trained with `--unknown`, and measured on test rows.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import numpy as np
from sklearn.metrics import roc_auc_score

import keras_skim
from keras_skim import Rows

UNKNOWN = "none of these"


def cases(folder: Path) -> Iterator[tuple[str, Rows, list[str], list[str]]]:
    """Yield each case's name, training rows, known texts and unknown texts."""

    def small(name: str) -> Rows:
        return keras_skim.read_data(folder / "small" / f"{name}.csv").train

    def test(name: str) -> Rows:
        return keras_skim.read_data(folder / name).test or Rows([], [])

    def by_label(name: str, train: Rows, rows: Rows) -> tuple[str, Rows, list[str], list[str]]:
        known = np.isin(rows.labels, train.labels)
        parts = (rows.take(np.flatnonzero(side)).texts for side in (known, ~known))
        return name, train, next(parts), next(parts)

    hint3 = keras_skim.read_data(folder / "hint3_curekart").train
    yield by_label("HINT3 Curekart, its out-of-scope rows", hint3, test("hint3_curekart"))
    hwu64 = small("hwu64")
    kept = ~np.isin(hwu64.labels, sorted(set(hwu64.labels))[::4])
    yield by_label("HWU64, every fourth label", hwu64.take(np.flatnonzero(kept)), test("hwu64"))
    yield "Banking77, HWU64", small("banking77"), test("banking77").texts, test("hwu64").texts
    yield "SST, Banking77", small("sst"), test("sst").texts, test("banking77").texts


def main() -> None:
    """Print a Markdown table with a row a case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    uses: Final = ("skim", "reader", "cascade")
    titles = ["AUROC, skim", "AUROC, reader", *(f"Caught, lost: {use}" for use in uses)]
    print(f"| Trained on, unknown texts | {' | '.join(titles)} |\n|---{'|---' * len(titles)}|")
    for name, train, known, unknown in cases(given.folder):
        cascade = keras_skim.fit(train.texts, train.labels, unknown=UNKNOWN, seed=given.seed)
        is_known, areas, shares = np.arange(len(known + unknown)) < len(known), [], []
        for use in uses:
            results = cascade.predict(known + unknown, use)
            areas.append(f"{100 * roc_auc_score(is_known, [r.familiarity for r in results]):.1f}")
            rejected = np.array([result.label == UNKNOWN for result in results])
            shares.append(f"{rejected[~is_known].mean():.0%}, {rejected[is_known].mean():.1%}")
        print(f"| {name} | {' | '.join(areas[:2] + shares)} |", flush=True)


if __name__ == "__main__":
    main()
