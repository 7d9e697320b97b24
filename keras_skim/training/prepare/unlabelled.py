"""Unlabelled text for a teacher: cut to the training texts' length, and free of held-out text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from keras_skim.data.sampling import fingerprint
from keras_skim.errors import SkimError
from keras_skim.text.words import word_share, words_of
from keras_skim.training.prepare.data import TrainingData

MOST_CHARS = 40_000_000
MOST_ENCODED = 40_000  # Texts, with a tenth of the characters.
SHARED_WORDS = 8  # A run this long is taken for a quotation, and not for chance.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n|<br\s*/?>")
_SHORTEST_LIMIT = 100


def with_unlabelled(
    data: TrainingData, texts: Sequence[str], seed: int, encoded: bool = False
) -> TrainingData:
    """Add unlabelled texts to the splits, with a note on what was left out.

    Fewer are kept if they will be `encoded`, which takes milliseconds a text.
    """
    share = MOST_CHARS / (sum(map(len, texts)) + 1)
    if encoded:
        share = min(MOST_ENCODED / max(len(texts), 1), share / 10)
    chosen = np.flatnonzero(np.random.default_rng(seed).random(len(texts)) < share)
    openings, excerpts = cut_like([texts[i] for i in chosen.tolist()], data.train.texts)
    fresh = set(without_overlap(openings + excerpts, [*data.held_out().texts, *data.fold_of]))
    if not fresh and data.origin == "user":
        raise SkimError(
            "The unlabelled texts are all empty, or copies of labelled ones. Give other texts."
        )
    sample = f"a sample of {len(chosen):,} of " if share < 1 else ""
    told = (
        f"Unlabelled: {len(fresh):,} texts, cut from {sample}{len(texts):,}. Left out "
        f"{len(openings + excerpts) - len(fresh):,} more that overlap the held-out rows."
    )
    openings, excerpts = ([text for text in part if text in fresh] for part in (openings, excerpts))
    return replace(data, unlabelled=openings, excerpts=excerpts, notes=(*data.notes, told))


def cut_like(texts: Iterable[str], examples: Sequence[str]) -> tuple[list[str], list[str]]:
    """Cut long texts into sentences, and return the distinct first parts and the later parts.

    Neighbouring sentences stay together up to the examples' median length. Only first parts may
    add words to the vocabulary, or a name that one text repeats would seem to be in several.
    """
    usual, longest = np.percentile([len(text) for text in examples], [50, 99])
    limit = max(int(longest * 1.5), _SHORTEST_LIMIT)
    first: dict[str, str] = {}
    later: dict[str, str] = {}
    for text in texts:
        for place, piece in enumerate(filter(words_of, _cut(text, usual, limit))):
            (later if place else first)[fingerprint(piece)] = piece.strip()
    return list(first.values()), [piece for key, piece in later.items() if key not in first]


def without_overlap(texts: Sequence[str], held_out: Sequence[str]) -> list[str]:
    """Drop the texts that have the words of a held-out text, or share a long run with one."""
    taken = {run for text in held_out for run in _runs(text)}
    return [text for text in texts if taken.isdisjoint(_runs(text))]


def _cut(text: str, usual: float, limit: int) -> Iterator[str]:
    if len(text) <= limit:
        yield text
        return
    piece = ""
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        if len(piece) + len(sentence) > usual:
            yield piece
            piece = ""
        while len(sentence) > limit:
            end = max(sentence.rfind(" ", limit // 2, limit), 0) or limit
            yield sentence[:end]
            sentence = sentence[end:]
        piece += " " + sentence
    yield piece


def _runs(text: str) -> Iterator[int]:
    """Yield a hash of all the text's words, and of each run that is worth `SHARED_WORDS`."""
    words = words_of(text)
    yield hash(tuple(words))
    totals = [0, *accumulate(map(word_share, words))]
    for start, before in enumerate(totals):
        if (end := bisect_left(totals, before + SHARED_WORDS, start)) == len(totals):
            return
        yield hash(tuple(words[start:end]))
