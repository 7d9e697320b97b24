"""Recall of one label when its texts are disguised.

    python benchmarks/disguises.py DATA LABEL

It trains on 1,500 rows of DATA with the defaults, and disguises the label's other rows.
"""

import argparse
import re
from collections.abc import Callable

import numpy as np

import keras_skim

_LATIN = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_BOLD = {ord(letter): 0x1D400 + n for n, letter in enumerate(_LATIN)}


def _words(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: re.sub("[A-Za-z]{4,}", lambda word: change(word[0]), text)


DISGUISES: dict[str, Callable[[str], str]] = {
    "Clean": str,
    "Zero-width spaces": _words(lambda word: word[:2] + "\u200b" + word[2:]),
    "Mathematical bold": lambda text: text.translate(_BOLD),
    "Cyrillic look-alikes": lambda text: text.translate(str.maketrans("aceopACEOP", "асеорАСЕОР")),
    "Two letters swapped": _words(
        lambda w: w[: (n := (len(w) - 1) // 2)] + w[n + 1] + w[n] + w[n + 2 :]
    ),
    "Digits for letters": lambda text: text.translate(str.maketrans("aeioAEIO", "43104310")),
    "Spaces between letters": _words(" ".join),
}


def main() -> None:
    """Print a Markdown table with a row a disguise."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("label")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    others, train = keras_skim.hold_out(keras_skim.read_data(given.data).train, 1_500, given.seed)
    cascade = keras_skim.fit(train.texts, train.labels, seed=given.seed)
    texts = [
        t for t, label in zip(others.texts, others.labels, strict=True) if label == given.label
    ]
    print("| Disguise | Skim | Cascade | Escalated |\n|---|---|---|---|")
    for name, disguise in DISGUISES.items():
        disguised = list(map(disguise, texts))
        skim, both = cascade.predict(disguised, "skim"), cascade.predict(disguised)
        shares = [np.mean([r.label == given.label for r in results]) for results in (skim, both)]
        shares.append(np.mean([result.source == "reader" for result in both]))
        print(f"| {name} | {' | '.join(f'{share:.2f}' for share in shares)} |")


if __name__ == "__main__":
    main()
