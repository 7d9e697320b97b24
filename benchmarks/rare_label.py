"""A rare label, by default and with a target for its recall, beside a class-weighted regression.

    python benchmarks/rare_label.py DATA LABEL [--recall 0.7]

DATA is a folder with train and test files. The peer's threshold is set on the test rows, at the
recall that the cascade reached there, which favours the peer.
"""

import argparse
from pathlib import Path

import numpy as np
from peers import part, tfidf_regression
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support
from training import figures_on_test

from keras_skim import read_data


def main() -> None:
    """Print a Markdown table with a row a model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("label")
    parser.add_argument("--recall", type=float, default=0.7)
    given = parser.parse_args()
    data = read_data(given.data)
    print("| Model | Accuracy | Macro-F1 | Recall | Precision | Escalated |\n" + "|---" * 6 + "|")
    for name, recall in (("The defaults", {}), ("With the target", {given.label: given.recall})):
        run = figures_on_test(data, recall=recall)
        own = next(each for each in run["classes"] if each["label"] == given.label)
        found = own["recall"]["cascade"]
        cells = run["accuracy"]["cascade"], run["macro_f1"]["cascade"], found, own["precision"]
        shares = " | ".join(f"{100 * cell:.1f}" for cell in cells)
        print(f"| {name} | {shares} | {run['escalated']:.0%} |", flush=True)

    rows = read_data(given.data, split_seed=0)
    scores, flags = tfidf_regression(rows, balanced=True)[1], part(rows.test).flags(rows.labels)
    truth, answers, label = flags.argmax(1), scores.argmax(1), rows.labels.index(given.label)
    precision, recall, f1, _ = precision_recall_fscore_support(truth, answers)
    cells = np.mean(truth == answers), f1.mean(), recall[label], precision[label]
    shares = " | ".join(f"{100 * cell:.1f}" for cell in cells)
    print(f"| Class-weighted TF-IDF regression | {shares} | |")
    precisions, recalls, _ = precision_recall_curve(flags[:, label], scores[:, label])
    best = np.max(precisions[recalls >= found])
    print(f"| The same, at that recall | | | {100 * found:.1f} | {100 * best:.1f} | |")


if __name__ == "__main__":
    main()
