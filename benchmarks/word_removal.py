"""How often the skim model's answer changes without `explain`'s top words, and without others.

    python benchmarks/word_removal.py MODEL DATA

Only texts with at least twice as many different words as are removed count.
"""

import random
import re

import numpy as np
from arguments import model_and_rows

from keras_skim import Cascade
from keras_skim.runtime.explanation import explain


def without(text: str, words: list[str]) -> str:
    """Take every copy of these words out of a text."""
    whole = (rf"\b{word}\b" if word.isalnum() else re.escape(word) for word in words)
    return re.sub("|".join(whole), " ", text, flags=re.IGNORECASE)


def main() -> None:
    """Print a Markdown table with a row for each number of words."""
    model, rows = model_and_rows(__doc__)
    cascade, rng = Cascade.load(model), random.Random(0)
    explained = [explain(cascade.skim, text) for text in rows.texts]
    print("| Words removed | The top ones | Others, at random |\n|---|---|---|")
    for count in (1, 2, 3):
        changed = []
        for found in (each for each in explained if len(each.words) >= 2 * count):
            words = [word.word for word in found.words]
            texts = [
                without(found.text, x) for x in (words[:count], rng.sample(words[count:], count))
            ]
            changed.append(
                [result.label != found.label for result in cascade.predict(texts, "skim")]
            )
        print("| {} | {:.1%} | {:.1%} |".format(count, *np.mean(changed, 0)))


if __name__ == "__main__":
    main()
