"""Character n-grams as a graph: from the letters of unknown words to the ids of their n-grams."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_skim.models.lookup import PerfectHash
from keras_skim.models.word_table import Lookup
from keras_skim.text.characters import KIND, LETTER
from keras_skim.text.ngrams import BOUNDARY

_SIZE, _NEAR, _FAR = 4, 1_103_515_245, 1_597_334_677


class NgramTable:
    """Numbers n-grams of four characters from `first_id`, in the order given."""

    def __init__(self, ngrams: list[str], first_id: int) -> None:
        if any(len(ngram) != _SIZE for ngram in ngrams):
            raise ValueError(f"A Tokenizer's n-grams have {_SIZE} characters each.")
        codes = [0 if c == BOUNDARY else LETTER * KIND + ord(c) for c in "".join(ngrams)]
        keys = _keys(np.array(codes, np.int32))[::_SIZE].tolist()
        self._table = PerfectHash({key: number for number, key in enumerate(keys, first_id)})

    def __call__(self, lookup: Lookup) -> tf.Tensor:
        """Return the id of the n-gram whose second character is each of `spelled`, or padding.

        One that runs over the end of its word has a boundary inside it, as no known n-gram has.
        """
        return self._table(_keys(tf.pad(lookup.spelled, [[1, _SIZE - 2]])))


def _keys(codes: Any) -> Any:
    """Hash each run of four codes of an array or a tensor, in int32 arithmetic that wraps."""
    twos = codes[:-1] * _NEAR + codes[1:]
    return twos[:-2] * _FAR + twos[2:]
