"""Unlabelled text for a teacher: cut to the training texts' length, and free of held-out text."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from keras_skim.data.splits import Splits, fingerprint
from keras_skim.errors import SkimError
from keras_skim.text.characters import UNSPACED_CLASS

MOST_CHARS = 40_000_000
MOST_WITH_FOLDS = 40_000  # Texts, and a tenth of the characters. Each gets a target for each fold.
SHARED_WORDS = 8  # A run this long is taken for a quotation, and not for chance.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n|<br\s*/?>")
_WORD = re.compile(rf"[^\W{UNSPACED_CLASS}]+|\w")  # A character, where there are no spaces.
_SHORTEST_LIMIT = 100


def with_unlabelled(
    data: Splits, texts: Sequence[str], seed: int, captured: Container[str] = ()
) -> Splits:
    """Add unlabelled texts to the splits, with a note on what was left out."""
    share = MOST_CHARS / (sum(map(len, texts)) + 1)
    if data.folded:
        share = min(MOST_WITH_FOLDS / max(len(texts), 1), share / 10)
    chosen = np.flatnonzero(np.random.default_rng(seed).random(len(texts)) < share)
    pieces = cut_like([texts[i] for i in chosen.tolist()], data.train.texts, captured)
    # With folds, each training row is held out in its turn.
    fresh = without_overlap(pieces, data.held_out().texts + data.train.texts * data.folded)
    if not fresh and not data.model_labelled:
        raise SkimError(
            "The unlabelled texts are all empty, or validation or test texts. Give other texts."
        )
    sample = f"a sample of {len(chosen):,} of " if share < 1 else ""
    told = (
        f"Unlabelled: {len(fresh):,} texts, cut from {sample}{len(texts):,}. Left out "
        f"{len(pieces) - len(fresh):,} more that overlap the held-out rows."
    )
    return replace(data, unlabelled=fresh, notes=(*data.notes, told))


def cut_like(
    texts: Iterable[str], examples: Sequence[str], captured: Container[str] = ()
) -> list[str]:
    """Return the distinct texts, with any that is longer than nearly all examples in sentences.

    Neighbouring sentences stay together up to the examples' median length. A captured text gives
    only its first part, or a name that it repeats would seem to be in several users' texts.
    """
    usual, longest = np.percentile([len(text) for text in examples], [50, 99])
    limit = max(int(longest * 1.5), _SHORTEST_LIMIT)
    parts = ((text, filter(None, map(str.strip, _cut(text, usual, limit)))) for text in texts)
    cut = (x for text, own in parts for x in islice(own, 1 if text in captured else None))
    return list({fingerprint(piece): piece for piece in cut if _WORD.search(piece)}.values())


def without_overlap(texts: Sequence[str], held_out: Iterable[str]) -> list[str]:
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
    words = _WORD.findall(text.casefold())
    starts = range(max(len(words) - SHARED_WORDS, 0) + 1)
    return (hash(tuple(words[start : start + SHARED_WORDS])) for start in starts)
