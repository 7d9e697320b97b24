"""F1 with several labels a text, beside fastText's one-vs-all and TF-IDF with a model a label.

    python benchmarks/multilabel.py DATA [--label-separator "|"]

DATA is a folder with train and test files. Each peer's threshold is chosen on validation rows.
"""

import argparse
from pathlib import Path

from peers import at_best_threshold, fasttext_one_vs_all, tfidf_regression
from training import figures_on_test

from keras_skim import read_data


def main() -> None:
    """Print a Markdown table with a row a model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--label-separator", default="|")
    given = parser.parse_args()
    data = read_data(given.data, label_separator=given.label_separator)
    rows = read_data(given.data, split_seed=0, label_separator=given.label_separator)
    run = figures_on_test(data)

    def show(name: str, macro: float, micro: float) -> None:
        print(f"| {name} | {100 * macro:.1f} | {100 * micro:.1f} |", flush=True)

    print("| Model | Macro-F1 | Micro-F1 |\n|---|---|---|")
    skim = f"Skim, {run['bytes']['skim'] / 1e6:.2f} MB"
    for name, percent in ((skim, 0), ("30% escalated", 30), ("All escalated", 100)):
        show(name, run["curve"]["macro_f1"][percent], run["curve"]["micro_f1"][percent])
    for name, f1 in (
        ("fastText, one-vs-all", fasttext_one_vs_all(rows)),
        ("TF-IDF regression", at_best_threshold(rows, *tfidf_regression(rows, balanced=True))),
    ):
        show(name, *f1)


if __name__ == "__main__":
    main()
