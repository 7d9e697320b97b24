"""The skim model's typicality: the mean of a weight that each word, pair and n-gram has.

A word weighs more the more often the training texts have it, against how common it is in its
language. Beside it goes the share of known words, which random letters and other scripts lack. The
file holds two bytes for each id, and nothing for any text.
"""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.tradeoff import Floats
from keras_skim.models import Tokenizer
from keras_skim.models.word_table import FIRST_WORD, PADDING, UNKNOWN
from keras_skim.policy.familiarity import KNOWN_WORD
from keras_skim.text.characters import LETTER, describe
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.privacy import FEWEST_TEXTS
from keras_skim.training.prepare.vocabulary import Vocabulary

_LEVELS = 12  # Steps of int8 to a unit.
_ZIPF_OFFSET, _RAREST, _RATIO_SHARE = 50, 30_000, 0.8
_PAIR, _NGRAM = 2.5, 0.2
# Random letters often start with a short word of the vocabulary, so only a common one is known.
_LONGEST_SHORT, _COMMON_RANK, _COMMON_SHARE = 3, 3_000, 0.002
_MOST_CHARS = 3_000_000
_SAMPLE_TEXTS, _SAMPLE_CHARS = 500, 200_000  # Either is enough to estimate the mean typicality.


class Typicality(NamedTuple):
    """Each id's weight and whether it is a known word, and whether it counts toward a length."""

    weights: NDArray[np.int8]
    counted: NDArray[np.bool_]

    @classmethod
    def fit(
        cls, vocabulary: Vocabulary, tokenizer: Tokenizer, data: TrainingData, fit: int
    ) -> Self:
        """Weigh the ids by the ordinary rows of one fit.

        In a fit without a fold, a pair that needed that fold's texts counts as having no id.
        """
        rows = data.train.take(np.flatnonzero(data.folds(data.train.texts) != fit))
        texts, fold = (
            rows.ordinary(data.unknown).texts + data.descriptions_only(),
            fit < data.fits - 1,
        )
        texts = texts[:: 1 + sum(map(len, texts)) // _MOST_CHARS]
        frequency = vocabulary.corpus.usage(texts)
        counts = np.array([frequency[word] for word in tokenizer.words], float)
        ranks = np.array([vocabulary.ranks.get(word, _RAREST) for word in tokenizer.words])
        usual = 1 / (np.minimum(ranks, _RAREST) + _ZIPF_OFFSET) / np.log(_RAREST / _ZIPF_OFFSET)
        ratio = np.log1p(counts / max(frequency.total(), 1) / usual)
        share = _RATIO_SHARE * bool(vocabulary.ranks)

        ids = np.arange(tokenizer.size)
        common = vocabulary.document_frequency(tokenizer, texts) >= FEWEST_TEXTS if fold else True
        weights = np.where(ids < tokenizer.first_ngram, _PAIR, _NGRAM) * common * _LEVELS
        words = _LEVELS * (share * ratio + (1 - share) * np.log1p(counts))
        weights[FIRST_WORD : tokenizer.first_pair] = np.maximum(words, 1)
        weights[[PADDING, UNKNOWN]] = 0
        weights[tokenizer.first_pair : tokenizer.first_ngram] *= (tokenizer.pairs != UNKNOWN).all(1)

        known = np.zeros(tokenizer.size, bool)
        frequent = (counts > _COMMON_SHARE * len(texts)) | (ranks < _COMMON_RANK)
        known[FIRST_WORD : tokenizer.first_pair] = [*map(_is_known, tokenizer.words, frequent)]
        known[tokenizer.first_pair : tokenizer.first_ngram] = known[tokenizer.pairs].any(1)
        counted = (ids > PADDING) & (ids < tokenizer.first_ngram)
        counted &= (ids < tokenizer.first_pair) | common
        evidence = np.where(ids < tokenizer.first_ngram, KNOWN_WORD * known, 1) * (counted | common)
        columns = np.column_stack([np.rint(weights).clip(0, 127), evidence])
        fitted = cls(columns.astype(np.int8), counted)

        # A greeting or an emoji that training lacks should not make a text atypical. A greeting
        # stops being a known word instead, so that it is still unfamiliar by itself.
        step = 1 + max(len(texts) // _SAMPLE_TEXTS, sum(map(len, texts)) // _SAMPLE_CHARS)
        mean = fitted.of(tokenizer.tokenize(texts[::step]))[:, 0].mean()
        rare = counts < FEWEST_TEXTS
        greetings, emoji = (
            FIRST_WORD + np.flatnonzero(rare & [*map(set(some).__contains__, tokenizer.words)])
            for some in vocabulary.pleasantries
        )
        fitted.weights[greetings], fitted.weights[emoji, 0] = (mean, 0), mean
        return fitted

    def of(self, texts: Iterable[NDArray[np.int32]]) -> Floats:
        """Return the `[texts, 2]` typicality of texts, from each one's ids."""
        return np.array([self.weights[x].sum(0) / max(self.counted[x].sum(), 1) for x in texts])


def _is_known(word: str, frequent: bool) -> bool:
    """Tell whether an id shows that a text is in the model's language. Punctuation does not."""
    if describe(word[0])[0] != LETTER:
        return word.isalpha() or unicodedata.category(word[0]) in ("So", "Mn", "Mc")
    return frequent or len(word) > _LONGEST_SHORT
