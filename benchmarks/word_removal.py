"""How often the skim model's answer changes without `explain`'s top words, and without others.

    python benchmarks/word_removal.py MODEL DATA

Only texts with at least twice as many different words as are removed count.
"""

import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from arguments import model_and_rows

from keras_skim import Cascade

_TEXTS_A_COMMAND = 200


def explanations(model: str, texts: list[str]) -> Iterator[dict[str, Any]]:
    """Yield what `explain --json` says of each text."""
    command = [sys.executable, "-m", "keras_skim.explain", model, "--json", "--"]
    for start in range(0, len(texts), _TEXTS_A_COMMAND):
        printed = subprocess.check_output([*command, *texts[start : start + _TEXTS_A_COMMAND]])
        yield from map(json.loads, printed.splitlines())


def without(text: str, words: list[str]) -> str:
    """Take every copy of these words out of a text."""
    whole = (rf"\b{word}\b" if word.isalnum() else re.escape(word) for word in words)
    return re.sub("|".join(whole), " ", text, flags=re.IGNORECASE)


def main() -> None:
    """Print a Markdown table with a row for each number of words."""
    model, rows = model_and_rows(__doc__)
    cascade, rng = Cascade.load(model), random.Random(0)
    explained = [*explanations(model, rows.texts)]
    print("| Words removed | The top ones | Others, at random |\n|---|---|---|")
    for count in (1, 2, 3):
        changed = []
        for found in (each for each in explained if len(each["words"]) >= 2 * count):
            words = [word["word"] for word in found["words"]]
            texts = [
                without(found["text"], x) for x in (words[:count], rng.sample(words[count:], count))
            ]
            changed.append(
                [result.label != found["label"] for result in cascade.predict(texts, "skim")]
            )
        print("| {} | {:.1%} | {:.1%} |".format(count, *np.mean(changed, 0)))


if __name__ == "__main__":
    main()
