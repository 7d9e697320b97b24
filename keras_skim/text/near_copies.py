"""Finding near-copies: texts that differ only by punctuation, a greeting, a typo or a filled slot.

Two texts are compared by their runs of four characters, each weighted by how rare it is among the
texts. MinHash (Broder 1997) proposes the pairs to compare, so the time grows with the number of
texts and not with its square.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from keras_skim.text.encoding import MAX_CHARS, code_points
from keras_skim.text.words import words_of

_SIMILAR = 0.65  # Near-copies share at least this much of their weight: the Dice coefficient.
_RELATED = 0.5  # Two groups merge only if their first texts share this much, which stops chains.
_ROUNDS = 20  # A pair at `_SIMILAR` meets in one round in four, so under 1% of them are missed.
_MOST_RUNS = 128  # A longer text is compared by a sample of its runs.
_BLOCK = 50_000


def near_copy_groups(texts: Sequence[str]) -> NDArray[np.int_]:
    """Return a group number for each text, from 0 up. The texts' order does not change them.

    >>> near_copy_groups(["Where is my card?", "Top up", "Hi, where is my card"]).tolist()
    [1, 0, 1]
    """
    spellings = [plain_spelling(text) for text in texts]
    distinct = sorted(set(spellings), key=lambda text: (len(text), text))
    if not distinct:
        return np.zeros(0, int)
    runs, hashes = _weighted_runs(distinct)
    first = list(range(len(distinct)))  # A union-find forest, whose roots are the shortest texts.

    def root(text: int) -> int:
        while first[text] != text:
            text = first[text]
        return text

    pairs = _candidates(runs, hashes)
    similarity = _similarity(runs, pairs)
    order = np.argsort(-similarity, kind="stable")
    for pair in pairs[order[similarity[order] >= _SIMILAR]].tolist():
        roots = sorted(map(root, pair))
        if roots[0] != roots[1] and (roots == pair or _related(runs, *roots)):
            first[roots[1]] = roots[0]
    group = {text: root(number) for number, text in enumerate(distinct)}
    return np.unique([group[text] for text in spellings], return_inverse=True)[1]


def plain_spelling(text: str) -> str:
    """Return a text without case or punctuation, unless it has nothing else."""
    text = unicodedata.normalize("NFKC", text[:MAX_CHARS])
    return " ".join(words_of(text) or text.split())


def _weighted_runs(texts: list[str]) -> tuple[sparse.csr_array, NDArray[np.uint64]]:
    """Return `[texts, runs]` inverse document frequencies, and each run's hash."""
    rows = []
    for text in texts:
        points = code_points(f" {text:2} ").astype(np.uint64)
        twos = _mixed(points[:-1]) + points[1:]
        rows.append(np.unique(_mixed(_mixed(twos[:-2]) + twos[2:]))[:_MOST_RUNS].copy())
    hashes, columns, counts = np.unique(
        np.concatenate(rows), return_inverse=True, return_counts=True
    )
    weights = np.log((len(texts) + 10) / counts, dtype=np.float32)
    ends = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((weights[columns], columns, ends)), hashes


def _candidates(runs: sparse.csr_array, hashes: NDArray[np.uint64]) -> NDArray[np.int_]:
    """Return the pairs of texts that draw the same two runs in some round."""
    weights = np.zeros(len(hashes))
    weights[runs.indices] = runs.data
    pairs = []
    for number in range(_ROUNDS):
        draws = []
        for salt in (2 * number, 2 * number + 1):
            # The lowest of exponential variables falls on each run in proportion to its weight.
            luck = -np.log((_mixed(hashes + np.uint64(salt)) + 1.0) / 2.0**64) / weights
            draws.append(np.minimum.reduceat(luck[runs.indices], runs.indptr[:-1]))
        order = np.lexsort(draws)
        same = np.all([np.diff(draw[order]) == 0 for draw in draws], 0)
        pairs.append(order[:-1][same] * runs.shape[0] + order[1:][same])
    return np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), runs.shape[0]))


def _similarity(runs: sparse.csr_array, pairs: NDArray[np.int_]) -> NDArray[np.float32]:
    blocks = np.array_split(pairs, 1 + len(pairs) // _BLOCK)
    shared = np.concatenate([runs[b[:, 0]].minimum(runs[b[:, 1]]).sum(1) for b in blocks])
    return 2 * shared / runs.sum(1)[pairs].sum(1)


def _related(runs: sparse.csr_array, first: int, second: int) -> bool:
    ours, theirs = (slice(*runs.indptr[row : row + 2]) for row in (first, second))
    shared = runs.data[ours][np.isin(runs.indices[ours], runs.indices[theirs], True)].sum()
    return bool(2 * shared >= _RELATED * (runs.data[ours].sum() + runs.data[theirs].sum()))


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scramble integers, in arithmetic that wraps around."""
    values = values * np.uint64(0x9E3779B97F4A7C15)
    return (values ^ values >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
