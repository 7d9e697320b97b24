"""How alike two texts are: an RBF kernel on the encoder's mean states, plus TF-IDF's cosine."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from keras_skim.readers.sentence_encoder import Arrays, json_array, standardizing
from keras_skim.text.ngrams import ngrams_of
from keras_skim.text.words import TOKEN

Matrix = NDArray[np.float32]

_TFIDF_SHARE, _MOST_CHARS = 0.2, 4_000


@dataclass
class Anchors:
    """The training texts that a new text is compared with.

    Attributes:
        centre: The mean of their mean states.
        scale: What standardizes their features.
        terms: The column of each word, pair and character n-gram.
        idf: Each term's inverse document frequency.
        states: The anchors' two mean states, each of unit length.
        postings: `[terms, anchors]` TF-IDF weights.
    """

    centre: Matrix
    scale: Matrix
    terms: dict[str, int]
    idf: Matrix
    states: Matrix
    postings: sparse.csr_array

    @classmethod
    def fit(cls, texts: Sequence[str], means: Matrix) -> Self:
        """Make anchors of normalized texts and their mean states."""
        counts = Counter(term for text in texts for term in dict.fromkeys(chain(*_terms(text))))
        idf = 1 + np.log((1 + len(texts)) / (1 + np.array(list(counts.values()), np.float32)))
        terms = {term: column for column, term in enumerate(counts)}
        anchors = cls(means, means, terms, idf, means, None).with_means(means)
        anchors.postings = anchors._matrix(texts).T.tocsr()
        return anchors

    def with_means(self, means: Matrix) -> Self:
        """Return anchors of the same texts with other mean states."""
        anchors = replace(self, centre=means.mean(0), scale=standardizing(means))
        anchors.states = anchors.units(means).astype(np.float16).astype(np.float32)
        return anchors

    def kernel(self, means: Matrix, shared: Matrix, middle_share: float) -> Matrix:
        """Return the `[texts, anchors]` kernel of texts' mean states and their `shared_terms`.

        `middle_share` is the earlier stage's share of the encoder's part.
        """
        units, width = self.units(means), means.shape[1] // 2
        units[:, :width] *= middle_share
        units[:, width:] *= 1 - middle_share
        first = 0 if middle_share else width  # Reading the anchors' states takes most of the time.
        cosines = units[:, first:] @ self.states[:, first:].T
        return (1 - _TFIDF_SHARE) * np.exp(cosines - 1) + _TFIDF_SHARE * shared

    def shared_terms(self, texts: Sequence[str]) -> Matrix:
        """Return the `[texts, anchors]` cosines of normalized texts' TF-IDF."""
        if len(texts) > 1:
            return (self._matrix(texts) @ self.postings).toarray()
        # For one text, SciPy takes longer to build its two matrices than NumPy to add the postings.
        (weights, terms, _), postings = self._tfidf(texts), self.postings
        ends = postings.indptr[terms + 1]
        sizes = ends - postings.indptr[terms]
        places = np.arange(sizes.sum()) + (ends - sizes.cumsum()).repeat(sizes)
        products = postings.data[places] * weights.repeat(sizes)
        sums = np.bincount(postings.indices[places], products, len(self.states))
        return sums.astype(np.float32)[None]

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return what `from_arrays` needs."""
        return {
            **{name: getattr(self, name) for name in ("centre", "scale", "idf")},
            **{name: getattr(self.postings, name) for name in ("data", "indices", "indptr")},
            "terms": json_array(list(self.terms)),
            "states": self.states.astype(np.float16),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Undo `arrays`."""
        terms = {term: column for column, term in enumerate(json.loads(arrays["terms"].tobytes()))}
        states = arrays["states"].astype(np.float32)
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        postings = sparse.csr_array(parts, (len(terms), len(states)))
        return cls(arrays["centre"], arrays["scale"], terms, arrays["idf"], states, postings)

    def units(self, means: Matrix) -> Matrix:
        """Return the two mean states of each text, centred and each of unit length."""
        halves = ((means - self.centre) * self.scale).reshape(len(means), 2, -1)
        lengths = np.linalg.norm(halves, axis=2, keepdims=True)
        return (halves / (lengths + 1e-9)).reshape(len(means), -1)

    def _matrix(self, texts: Sequence[str]) -> sparse.csr_array:
        weights, terms, sizes = self._tfidf(texts)
        ends = np.append(0, sizes.cumsum()[1::2]).astype(np.int32)
        return sparse.csr_array((weights, terms, ends), (len(texts), len(self.terms)))

    def _tfidf(self, texts: Sequence[str]) -> tuple[Matrix, NDArray[np.int32], NDArray[np.int32]]:
        """Weigh sublinear counts. A text's words and its n-grams each get half of its length.

        Returns the known terms' weights and columns, and how many of them each such half has.
        """
        halves = [Counter(map(self.terms.get, half)) for text in texts for half in _terms(text)]
        for counted in halves:
            counted.pop(None, 0)
        terms = np.fromiter(chain.from_iterable(halves), np.int32)
        counts = np.fromiter(chain.from_iterable(map(Counter.values, halves)), np.float32)
        sizes = np.array([*map(len, halves)], np.int32)
        weights, half = (1 + np.log(counts)) * self.idf[terms], np.arange(len(sizes)).repeat(sizes)
        weights /= np.sqrt(2 * np.bincount(half, weights**2))[half]
        return weights, terms, sizes


def _terms(text: str) -> tuple[list[str], Iterator[str]]:
    """Return a text's words and pairs, each with a space in it, and its n-grams, with none."""
    words = TOKEN.findall(text[:_MOST_CHARS].lower())
    pairs = [f"{first} {second}" for first, second in pairwise(["^", *words])]
    return [*(f" {word}" for word in words), *pairs], chain.from_iterable(map(_ngrams, words))


@lru_cache(maxsize=2**13)
def _ngrams(word: str) -> list[str]:
    return ngrams_of(word[:32], (3, 4, 5))
