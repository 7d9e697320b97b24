"""What `suggest` gains over labelling at random, and how many missing labels its groups reveal.

    python benchmarks/suggest.py DATA [--seeds 4] [--large 100000]

DATA is a folder with training and test rows. Each seed leaves out eight labels, and trains on five
rows of each of the others. The other training texts are the traffic, and their true labels stand in
for the user's. Models are kept in --out, so the benchmark resumes.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import keras_skim
from keras_skim import Cascade, Rows

MISSING, ROWS_A_LABEL, COUNT = 8, 5, 200


def trained(rows: Rows, seed: int, folder: Path) -> Cascade:
    """Train once. A teacher would change only the skim model, and take most of the time."""
    if not folder.exists():
        keras_skim.fit(rows.texts, rows.labels, seed=seed, teacher="none", synthetic=0).save(folder)
    return Cascade.load(folder)


def reader_accuracy(cascade: Cascade, test: Rows) -> float:
    """Return the percentage of test rows that are right when every text is escalated."""
    answers = [result.label for result in cascade.predict(test.texts, "reader")]
    return 100 * float(np.mean(np.array(answers) == test.labels))


def trial(train: Rows, test: Rows, seed: int, out: Path) -> list[float]:
    """Return three accuracies (no more rows, random, suggested), and the missing labels found."""
    rng, labels = np.random.default_rng(seed), np.array(train.labels)
    missing, known = np.split(rng.permutation(np.unique(labels)), [MISSING])
    first = np.concatenate(
        [rng.permutation(np.flatnonzero(labels == label))[:ROWS_A_LABEL] for label in known]
    )
    rows, traffic = train.take(first), train.take(np.setdiff1d(range(len(train)), first))
    before = trained(rows, seed, out / f"{seed}-first")
    found = before.suggest(traffic.texts, COUNT)
    row_of = {text: row for row, text in enumerate(traffic.texts)}
    choices = {
        "random": rng.permutation(len(traffic))[:COUNT].tolist(),
        "suggested": [row_of[text] for text in found.texts],
    }
    after = [trained(rows + traffic.take(c), seed, out / f"{seed}-{n}") for n, c in choices.items()]
    majorities = {
        label
        for group in found.groups
        for label, count in Counter(traffic.labels[row_of[text]] for text in group.texts).items()
        if count > group.size / 2
    }
    return [*(reader_accuracy(c, test) for c in [before, *after]), len(majorities & set(missing))]


def large_run(model: Path, texts: list[str], count: int, out: Path) -> str:
    """Run the command on `count` different texts, each made of two, and say what it took."""
    pairs = np.random.default_rng(0).integers(len(texts), size=(count, 2))
    lines = (" ".join(f"{texts[a]} and {texts[b]}".split()) + "\n" for a, b in pairs)
    (source := out / "large.txt").write_text("".join(lines), "utf-8")
    arguments = [model, source, "--output", out / "large.csv", "--overwrite"]
    # A child's peak memory counts its parent's, so a small process stands in between.
    measured = [sys.executable, "-c", MEASURE, sys.executable, "-m", "keras_skim.suggest"]
    seconds, peak = subprocess.check_output([*measured, *map(str, arguments)]).split()
    return f"{count:,} texts: {float(seconds):.0f} s of CPU time, {int(peak) / 1024:,.0f} MB."


MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def main() -> None:
    """Print a Markdown table with a row a seed, and then the cost of a large run, on Linux."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--large", type=int, default=100_000)
    parser.add_argument("--out", type=Path, default=Path("runs/suggest"))
    given = parser.parse_args()
    data, out = keras_skim.read_data(given.data), given.out / given.data.name
    assert data.test, "DATA needs test rows."
    print(f"| Seed | No more rows | Random | Suggested | Missing labels found |\n{'|---' * 5}|")
    trials = []
    for seed in range(given.seeds):
        trials.append(trial(data.train, data.test, seed, out))
        print(f"| {seed} | {' | '.join(f'{x:.1f}' for x in trials[-1])} |", flush=True)
    print(f"| Mean | {' | '.join(f'{x:.2f}' for x in np.mean(trials, 0))} |", flush=True)
    if given.large:
        print(large_run(out / "0-first", data.train.texts, given.large, out))


if __name__ == "__main__":
    main()
