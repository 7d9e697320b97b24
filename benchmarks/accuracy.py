"""Test accuracy of the exported files beside quantized fastText and a TF-IDF SVM.

    python benchmarks/accuracy.py DATA... [--max-size 250KB] [--no-peers]

Each DATA is a folder with train and test files. All three learn from the same training rows and
choose on the same validation rows. Runs are kept in --out, so an interrupted benchmark resumes.
"""

import argparse
import json
from pathlib import Path

from training import timed_train

from keras_skim import read_data


def peer_figures(data: Path, seed: int, out: Path) -> list[dict[str, float]]:
    """Measure fastText and the SVM on one data set, unless that has been done."""
    if not (kept := out / f"{data.name}-peers-{seed}.json").exists():
        from peers import quantized_fasttext, tfidf_svm

        rows = read_data(data, split_seed=seed)
        kept.write_text(json.dumps([quantized_fasttext(rows), tfidf_svm(rows)]))
    return json.loads(kept.read_bytes())


def main() -> None:
    """Print a Markdown table with a row a data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-size", default="2MB")
    parser.add_argument("--no-peers", action="store_true")
    given = parser.parse_args()

    titles = ["Data", "Skim", "Cascade at 30%", "Default point", "Reader", "Calibration error"]
    titles += ["Training", *([] if given.no_peers else ["fastText", "SVM"])]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for data in given.data:
        out = given.out / f"{data.name}-{given.max_size}-{given.seed}"
        run = timed_train(data, out, "--seed", str(given.seed), "--max-size", given.max_size)
        cells = [
            data.name,
            f"{run['accuracy']['skim']:.1%} ({run['bytes']['skim'] / 1e6:.2f} MB)",
            f"{run['curve']['accuracy'][30]:.1%}",
            f"{run['accuracy']['cascade']:.1%} at {run['escalated']:.0%}",
            f"{run['accuracy']['reader']:.1%}",
            f"{run['calibration_error']['cascade'] * 100:.1f}",
            f"{run['seconds']:.0f} s, {run['peak_bytes'] / 1e9:.1f} GB",
        ]
        if not given.no_peers:
            fasttext, svm = peer_figures(data, given.seed, given.out)
            cells.append(f"{fasttext['accuracy']:.1%} ({fasttext['bytes'] / 1e6:.2f} MB)")
            cells.append(f"{svm['accuracy']:.1%}")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
