"""Choosing the texts whose labels would teach the model most.

The hardest texts alone make a poor choice, because many of them are alike. So each text is chosen
for how many doubtful texts it resembles that no earlier choice does. This is greedy facility
location, weighted by doubt (Wei, Iyer and Bilmes 2015).
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.tradeoff import Floats
from keras_skim.text.near_copies import near_copy_groups

_MOST_CANDIDATES = 4_000  # The similarities of every pair of them take 64 MB.
_SHARPNESS = 3  # How fast similarity falls as the cosine does.


def by_usefulness(vectors: Floats, doubt: Floats, copies: NDArray[np.int_]) -> Iterator[int]:
    """Yield the positions of the texts, the most useful first.

    Args:
        vectors: A unit vector for each text.
        doubt: How unsure the model is of each text, from 0 to 1.
        copies: A number that near-copies share. Only the most doubtful of them is yielded.
    """
    by_doubt = np.argsort(-doubt, kind="stable")
    candidates, others = np.split(by_doubt[first_of_each(copies[by_doubt])], [_MOST_CANDIDATES])
    weights = np.sqrt(doubt[candidates], dtype=np.float32)
    yield from (int(candidates[index]) for index in _covering_order(vectors[candidates], weights))
    yield from others.tolist()


def first_distinct(order: Iterator[int], texts: Sequence[str], count: int) -> list[int]:
    """Take up to `count` positions, replacing any whose text is a near-copy of an earlier one.

    Texts that were told apart in all the traffic can still be near-copies among the few chosen,
    because what they share is rarer there.
    """
    chosen: list[int] = []
    while more := [*islice(order, count - len(chosen))]:
        chosen += more
        chosen = [chosen[i] for i in first_of_each(near_copy_groups([texts[c] for c in chosen]))]
    return chosen


def first_of_each(groups: NDArray[np.int_]) -> NDArray[np.int_]:
    """Return the position at which each group number first appears, in order."""
    return np.sort(np.unique(groups, return_index=True)[1])


def _covering_order(vectors: Floats, weights: Floats) -> Iterator[int]:
    """Yield every text, each time the one that most raises the weighted coverage of them all.

    A text's coverage is its similarity to the nearest chosen text. A gain can only shrink as more
    texts are chosen, so only the text at the head of the queue has to be scored again.
    """
    similarity = np.exp(_SHARPNESS * (vectors @ vectors.T - 1))
    coverage = np.zeros_like(weights)
    queue = sorted((-gain, index) for index, gain in enumerate((similarity @ weights).tolist()))
    while queue:
        _, index = heapq.heappop(queue)
        gain = float(np.maximum(similarity[index] - coverage, 0) @ weights)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, index))
        else:
            coverage = np.maximum(coverage, similarity[index])
            yield index
