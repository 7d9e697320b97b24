"""Choosing the rows that a generator is shown.

A prompt holds rows of one label and one fold, so the model that is fitted without a fold can leave
out the texts that were written from it. Rows are chosen by their hashes, so adding a few rows to
the data changes few prompts, and the others' texts come from the cache.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from keras_skim.data.rows import Rows
from keras_skim.data.splits import NO_FOLD, Splits
from keras_skim.text.encoding import without_surrogates

TEXTS_A_PROMPT = 16
_EXAMPLES, _EXAMPLE_CHARS, _PROMPT_CHARS = 3, 240, 260


class Prompt(NamedTuple):
    """What a generator needs to write `TEXTS_A_PROMPT` texts.

    Attributes:
        topic: A label's name and its description.
        examples: A few rows of that label. There are none if the label has no rows.
        round: Tells apart prompts that are otherwise the same, so that each gets other texts.
    """

    topic: str
    examples: tuple[str, ...]
    round: int


def prompts_for(
    rows: Rows, data: Splits, descriptions: Mapping[str, str], count: int
) -> tuple[list[Prompt], list[int]]:
    """Return `count` prompts and the fold of each. Each row opens one before any opens a second.

    A described label that has no rows gets as many prompts as an average label.
    """
    cells: dict[tuple[str, int], set[str]] = defaultdict(set)
    for text, label, fold in zip(rows.texts, rows.strata(), data.folds(rows.texts), strict=True):
        cells[label, int(fold)].add(_one_line(text))
    rowless = sorted(set(descriptions) - set(rows.counts()))
    turns = max(len(rows) // max(len(rows.counts()), 1), 1)
    found: list[tuple[Prompt, int]] = []
    for number in range(count if cells or rowless else 0):
        prompts = [
            (Prompt(_topic(label, descriptions), examples, number), fold)
            for (label, fold), texts in cells.items()
            for examples in _windows(texts, number)
        ]
        prompts += [
            (Prompt(_topic(label, descriptions), (), number * turns + turn), NO_FOLD)
            for label in rowless
            for turn in range(turns)
        ]
        found += sorted(prompts, key=lambda pair: digest(pair[0].examples[-1:] or pair[0], number))
        if len(found) >= count:
            break
    return [prompt for prompt, _ in found[:count]], [fold for _, fold in found[:count]]


def digest(*parts: object) -> str:
    """Return a hash of strings, numbers and tuples of them, which is the same in every run."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def _windows(texts: set[str], number: int) -> list[tuple[str, ...]]:
    """Return each text after a few of those before it, in an order that differs for each round."""
    ring, windows = sorted(texts, key=lambda text: digest(text, "ring", number)), []
    for end in range(len(ring)):
        window = [ring[end - back] for back in reversed(range(min(_EXAMPLES, len(ring))))]
        while len(window) > 2 and sum(map(len, window)) > _PROMPT_CHARS:
            del window[0]
        windows.append(tuple(window))
    return windows


def _topic(label: str, descriptions: Mapping[str, str]) -> str:
    parts = label.replace("_", " "), descriptions.get(label, "")
    return _one_line(": ".join(filter(None, parts)))


def _one_line(text: str) -> str:
    return " ".join(without_surrogates(text[:_EXAMPLE_CHARS]).split())
