"""Accuracy on text as people type it: with a greeting and a sign-off, with emoji, and negated.

    python benchmarks/as_typed.py DATA_FOLDER [--negated FILE]

DATA_FOLDER is that of small_data.py. FILE has negated and contrasting sentences with SST's labels.
"""

import argparse
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
from small_data import small_set

import keras_skim

GREETINGS = [
    "Hello team, {} Best regards, Alex",
    "Hi there! {} Thanks in advance.",
    "Good morning, {} Kind regards, Sam Taylor",
    "Dear support, {} Have a nice day",
]
RNG = random.Random(0)
FORMS: dict[str, Callable[[str], str]] = {
    "As it is": str,
    "With a greeting and a sign-off": lambda text: RNG.choice(GREETINGS).format(text),
    "With emoji": lambda text: f"{text} {''.join(RNG.choices('🙏😢😡😊', k=RNG.randint(2, 3)))}",
}


def wrapped(folder: Path) -> None:
    """Print how Banking77's model with an unknown label answers every sixth test row."""
    train, test = small_set(folder, "banking77")
    cascade = keras_skim.fit(train.texts, train.labels, unknown="other")
    print("| The text | Skim | Cascade | Answered `other` |\n|---|---|---|---|")
    for name, form in FORMS.items():
        texts = list(map(form, test.texts[::6]))
        skim, both = ([r.label for r in cascade.predict(texts, use)] for use in ("skim", "cascade"))
        right = [np.mean(np.equal(answers, test.labels[::6])) for answers in (skim, both)]
        other = both.count("other") / len(texts)
        print(f"| {name} | {100 * right[0]:.1f} | {100 * right[1]:.1f} | {other:.1%} |", flush=True)


def negated(folder: Path, path: Path) -> None:
    """Print SST's model's accuracy on the file, at the threshold that escalates 30% of SST."""
    (train, test), rows = small_set(folder, "sst"), keras_skim.read_data(path).train
    cascade = keras_skim.fit(train.texts, train.labels).calibrate(test.texts, escalate=0.3)
    print(cascade.evaluate(rows.texts, rows.labels))


def main() -> None:
    """Print both results."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--negated", type=Path)
    given = parser.parse_args()
    wrapped(given.folder)
    if given.negated:
        negated(given.folder, given.negated)


if __name__ == "__main__":
    main()
