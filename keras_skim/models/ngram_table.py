"""Character n-grams as a graph: from the letters of unknown words to the ids of their n-grams."""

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
        keys = _keys(np.array(codes, np.int32)).numpy()[_SIZE - 1 :: _SIZE].tolist()
        self._table = PerfectHash({key: number for number, key in enumerate(keys, first_id)})

    def __call__(self, lookup: Lookup) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the id of each run of four codes in `spelled`, or padding, and the run's word.

        A run that crosses the end of a word has a boundary inside it, which no known n-gram has.
        """
        of_second_code = tf.concat([[0, 0], lookup.words, [0]], 0)
        return self._table(_keys(lookup.spelled)), of_second_code


def _keys(codes: tf.Tensor) -> tf.Tensor:
    """Hash each run of four codes, with three zeros at each end, in int32 arithmetic that wraps."""
    twos = tf.concat([[0], codes], 0) * _NEAR + tf.concat([codes, [0]], 0)
    return tf.concat([[0, 0], twos], 0) * _FAR + tf.concat([twos, [0, 0]], 0)
