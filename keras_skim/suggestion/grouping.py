"""Groups of similar texts that fit no label well. A large, tight one is often a missing label."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from keras_skim.metrics.tradeoff import Floats
from keras_skim.text.characters import UNSPACED_CLASS
from keras_skim.text.encoding import MAX_CHARS
from keras_skim.text.words import words_of

_MOST_CLUSTERED = 5_000  # Clustering holds the distance of every pair, which takes 300 MB.
_SMALLEST_GROUP = 4
_CLUSTERS_PER_ROOT = 2  # Times the square root of the texts: 40 clusters of 400, 126 of 4,000.
_SAME_SUBJECT = 0.65  # Clusters whose centres have at least this cosine are joined.
_LEAST_LIFT = 3  # A typical word is this many times as common in its group as in all the texts.
# A run of a script that has no spaces, up to the next of its punctuation marks.
_UNSPACED_RUN = re.compile(rf"(?:(?![\u3000-\u3004\u3008-\u303f])[{UNSPACED_CLASS}])+")


def poorly_fitting_groups(vectors: Floats, fit: Floats) -> list[NDArray[np.int_]]:
    """Cluster the half of the texts that fit worst, and return each cluster's positions.

    The clusters that fit worst, are tightest and are largest come first. Within each, the texts
    nearest to its centre come first.

    Args:
        vectors: A unit vector for each text.
        fit: How well each text fits the labelled rows, on any scale.
    """
    worst = np.argsort(fit, kind="stable")[: min(len(fit) // 2, _MOST_CLUSTERED)]
    if len(worst) < _SMALLEST_GROUP:
        return []
    cluster_of = _cluster_numbers(vectors[worst])
    clusters = [worst[cluster_of == number] for number in np.unique(cluster_of)]
    groups = [_central_first(vectors, own) for own in clusters if len(own) >= _SMALLEST_GROUP]
    if not groups:
        return []
    measures = [(-fit[own].mean(), _tightness(vectors[own]), math.log(len(own))) for own in groups]
    scores = standardized(np.array(measures)).sum(1)
    return [groups[index] for index in np.argsort(-scores, kind="stable")]


def typical_words(
    groups: Iterable[Sequence[str]], texts: Sequence[str], count: int
) -> list[list[str]]:
    """Return for each group the words that many of its texts have, and few of all the `texts`."""
    in_groups = [
        (len(group), Counter(t for text in group for t in _terms(text))) for group in groups
    ]
    shared = {term for _, own in in_groups for term, found in own.items() if found > 1}
    overall = Counter(term for text in texts for term in _terms(text) & shared)
    typical = []
    for size, own in in_groups:
        weights = {
            term: found * math.log(found / size * len(texts) / overall[term] / _LEAST_LIFT)
            for term, found in own.items()
            if found > 1 and len(term) > 1
        }
        words: list[str] = []
        for term in sorted(weights, key=lambda term: (-weights[term], -len(term), term)):
            if len(words) == count or weights[term] <= 0:
                break
            if not any(_overlap(term, word) for word in words):
                words.append(term)
        typical.append(words)
    return typical


def standardized(columns: Floats) -> Floats:
    """Give each column a mean of 0 and a standard deviation of 1, so that they can be added."""
    return (columns - columns.mean(0)) / (columns.std(0) + 1e-9)


def _cluster_numbers(vectors: Floats) -> NDArray[np.int_]:
    """Cut Ward's tree into small clusters, and join those that are parts of one subject."""
    cosines = squareform(vectors @ vectors.T, checks=False)
    wanted = min(_CLUSTERS_PER_ROOT * math.sqrt(len(vectors)), len(vectors) / 2 / _SMALLEST_GROUP)
    small = fcluster(_tree(cosines, "ward"), math.ceil(wanted), "maxclust") - 1
    if not small.any():
        return small
    centres = np.array([vectors[small == number].mean(0) for number in range(small.max() + 1)])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    tree = _tree(squareform(centres @ centres.T, checks=False), "average")
    return fcluster(tree, math.sqrt(2 - 2 * _SAME_SUBJECT), "distance")[small]


def _tree(cosines: Floats, method: str) -> Floats:
    return linkage(np.sqrt(np.maximum(2 - 2 * cosines, 0)), method)


def _central_first(vectors: Floats, members: NDArray[np.int_]) -> NDArray[np.int_]:
    return members[np.argsort(-(vectors[members] @ vectors[members].mean(0)), kind="stable")]


def _tightness(vectors: Floats) -> float:
    """Return the mean cosine between two different vectors."""
    count = len(vectors)
    return float((vectors.sum(0) ** 2).sum() - (vectors**2).sum()) / (count * (count - 1))


def _terms(text: str) -> set[str]:
    """Return a text's words. In scripts without spaces, these are runs of 2 to 4 characters."""
    text = text[:MAX_CHARS]
    runs = _UNSPACED_RUN.findall(text)
    pieces = (run[i : i + n] for run in runs for n in (2, 3, 4) for i in range(len(run) - n + 1))
    return {*words_of(_UNSPACED_RUN.sub(" ", text)), *pieces}


def _overlap(first: str, second: str) -> bool:
    """Tell whether two runs of a script without spaces are likely parts of one word."""
    pairs = (first[start : start + 2] for start in range(len(first) - 1))
    return bool(_UNSPACED_RUN.match(first)) and any(pair in second for pair in pairs)
