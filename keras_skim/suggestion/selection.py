"""Choosing the texts whose labels would teach the model most.

The hardest texts alone make a poor choice, because many of them are alike. So each text is chosen
for how many doubtful texts it resembles that no earlier choice does. This is greedy facility
location, weighted by doubt (Wei, Iyer and Bilmes 2015).
"""

import heapq
from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.tradeoff import Floats

_MOST_CANDIDATES = 4_000  # The similarities of every pair of them take 64 MB.
_SHARPNESS = 3  # How fast similarity falls as the cosine does.


def most_useful(vectors: Floats, doubt: Floats, copies: NDArray[np.int_], count: int) -> list[int]:
    """Return the positions of up to `count` texts, the most useful first.

    Args:
        vectors: A unit vector for each text.
        doubt: How unsure the model is of each text, from 0 to 1.
        copies: A number that near-copies share. Only the most doubtful of them can be chosen.
        count: How many texts to choose.
    """
    by_doubt = np.argsort(-doubt, kind="stable")
    by_doubt = by_doubt[np.sort(np.unique(copies[by_doubt], return_index=True)[1])]
    candidates, others = np.split(by_doubt, [_MOST_CANDIDATES])
    covering = _covering_order(vectors[candidates], np.sqrt(doubt[candidates], dtype=np.float32))
    order = chain((int(candidates[index]) for index in covering), others.tolist())
    return [position for _, position in zip(range(count), order, strict=False)]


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
