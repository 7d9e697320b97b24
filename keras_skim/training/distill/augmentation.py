"""Variations on training texts. Most may change the label, so only a teacher can label them."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from keras_skim.text.words import TOKEN

_CHANGED = 0.2  # The share of words that are dropped, or swapped for others.
_STRETCH, _OUTSIDE_SHARE = 8, 0.4
_LONGEST_WORD = 12  # A text whose stretches between spaces average more is cut into characters.


def augmented(texts: Sequence[str], count: int, seed: int) -> list[str]:
    """Return up to `count` new, distinct texts, made in four ways in turn.

    They are a stretch of a text, a text with words dropped, one with words swapped for those of
    other texts, and the start of one text with the end of another.
    """
    rng = np.random.default_rng(seed)
    split = [words for words in map(_words, texts) if words]
    everything = list(chain.from_iterable(split))
    made = []
    for number in range(count if split else 0):
        words, other = (split[i] for i in rng.integers(len(split), size=2))
        changed = rng.random(len(words)) < _CHANGED
        changed[rng.integers(len(words))] = True
        match number % 4:
            case 0:
                length = rng.integers(len(words) // 3, len(words)) + 1
                new = words[rng.integers(len(words) - length + 1) :][:length]
            case 1:
                new = [word for word, gone in zip(words, changed, strict=True) if not gone]
            case 2:
                swaps = rng.integers(len(everything), size=len(words))
                new = [
                    everything[s] if c else w for w, s, c in zip(words, swaps, changed, strict=True)
                ]
            case _:
                cut = rng.random()
                new = words[: round(cut * len(words))] + other[round(cut * len(other)) :]
        made.append("".join(new).strip())
    known = {"", *texts}
    return [text for text in dict.fromkeys(made) if text not in known]


def with_outside_words(texts: Sequence[str], words: Sequence[str], count: int) -> list[str]:
    """Return `count` stretches of the texts, with some of their words swapped for other `words`.

    Those are ordered by frequency, and the common ones are drawn more often.
    """
    rng, split = np.random.default_rng(0), [own for own in map(_words, texts) if own]
    chances = (np.arange(len(words)) + 50) ** -0.8
    made = []
    for drawn in rng.choice(len(words), (count * bool(split), _STRETCH), p=chances / chances.sum()):
        own = split[rng.integers(len(split))]
        own = own[rng.integers(max(len(own) - _STRETCH, 0) + 1) :][:_STRETCH]
        others = (words[n] + " " * word.endswith(" ") for n, word in zip(drawn, own, strict=False))
        pairs = zip(own, others, strict=True)
        made.append("".join(pair[int(rng.random() < _OUTSIDE_SHARE)] for pair in pairs).strip())
    return made


def mistyped(texts: Sequence[str], seed: int) -> list[str]:
    """Return each text with typos, which keep its label: two neighbouring letters change places."""
    rng = np.random.default_rng(seed)

    def swapped(match: re.Match[str], chance: float) -> str:
        if len(word := match[0]) < 4 or not word.isalpha():
            return word
        at = rng.integers(1, len(word) - 1)
        typo = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        return typo if rng.random() < chance else word

    return [TOKEN.sub(partial(swapped, chance=rng.random()), text) for text in texts]


def _words(text: str) -> list[str]:
    """Split a text so that joining the parts gives it back, spacing aside."""
    words = text.split()
    unspaced = len(text) > _LONGEST_WORD * len(words) or (len(words) == 1 and not text.isascii())
    return list(text) if unspaced else [word + " " for word in words]
