"""The one tokenizer: it runs in training, and inside both exported files."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_skim.models.lookup import PerfectHash
from keras_skim.models.ngram_table import NgramTable
from keras_skim.models.splitting import as_flags, characters, pack, previous
from keras_skim.models.word_table import FIRST_WORD, PADDING, Lookup, WordTable
from keras_skim.text.characters import DEFAULT_FOLDING, Folding
from keras_skim.text.encoding import packed_batches

_PAIR_BASE = 46_337  # The most ids whose pairs fit in an int32.


class Tokens(NamedTuple):
    """The ids of packed texts. Each text opens with a `PADDING` word, so none is ever empty.

    Attributes:
        words: Each word's id.
        pairs: The id of the pair that each word ends, or padding. None without pairs.
        ngrams: The ids of unknown words' n-grams, and the position of each one's word. None
            without n-grams.
    """

    words: tf.Tensor
    pairs: tf.Tensor | None
    ngrams: tuple[tf.Tensor, tf.Tensor] | None


@keras.saving.register_keras_serializable(package="keras_skim")
class Tokenizer(keras.layers.Layer):
    """Turn `[texts, characters]` code points into `[texts, tokens]` ids, with 0 as padding.

    Case and accents are folded. Punctuation, emoji and the characters of scripts without spaces
    are words by themselves. A word outside the vocabulary backs off to its longest known prefix,
    or else gets `UNKNOWN`.

    Args:
        words: Folded words, as `split_words` gives them. They are numbered in sorted order from
            `FIRST_WORD`.
        pairs: Pairs of neighbouring word ids that get an id of their own, after those of the
            words. `PADDING` stands for the start of the text. Each word's id is then followed by
            that of the pair which it ends, or by padding, so they only suit the bag of words.
        ngrams: Character n-grams from `ngrams_of`, numbered after the pairs. Those of an unknown
            word follow it, and no padding then stands between ids.
        folding: Which characters are read as the same.
        shortest_prefix: The fewest letters of a prefix to back off to.
    """

    def __init__(
        self,
        words: Iterable[str],
        pairs: Iterable[Sequence[int]] = (),
        ngrams: Iterable[str] = (),
        folding: Folding = DEFAULT_FOLDING,
        shortest_prefix: int = 4,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "tokenizer", **kwargs})
        ordered = sorted(set(words) - {""})
        self._words = " ".join(ordered)  # Keras would track each item of a list.
        self.pairs = np.array(list(pairs), np.int32).reshape(-1, 2)
        self.first_pair = FIRST_WORD + len(ordered)
        self.first_ngram = self.first_pair + len(self.pairs)
        self._ngrams, self.shortest_prefix = " ".join(ngrams), shortest_prefix
        self._version, self._look_alikes = folding
        self.size = self.first_ngram + len(self.ngrams)
        self._ngram_table = NgramTable(self.ngrams, self.first_ngram)
        if len(self.pairs) and self.first_pair > _PAIR_BASE:
            raise ValueError(f"Word pairs need a vocabulary of under {_PAIR_BASE - 1:,} words.")
        self._word_table = WordTable(ordered, folding, shortest_prefix)
        pair_keys = (self.pairs[:, 0] * _PAIR_BASE + self.pairs[:, 1]).tolist()
        self._pair_table = PerfectHash({k: i for i, k in enumerate(pair_keys, self.first_pair)})

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of its ids."""
        return self._words.split()

    @property
    def ngrams(self) -> list[str]:
        """The n-grams, in the order of their ids."""
        return self._ngrams.split()

    @property
    def folding(self) -> Folding:
        """Which characters are read as the same."""
        return Folding(self._version, self._look_alikes)

    def tokenize(self, texts: Sequence[str]) -> list[NDArray[np.int32]]:
        """Return each text's ids, without padding."""
        rows: list[NDArray[np.int32]] = []
        for packed in packed_batches(texts):
            ragged = _by_text(self.packed_ids(packed))
            rows += np.split(ragged.values.numpy(), ragged.row_splits.numpy()[1:-1])
        return rows

    def packed_ids(self, packed: tf.Tensor) -> Tokens:
        """Return the ids of packed texts."""
        lookup = self._word_table.packed(characters(packed, self.folding))
        words, pairs, ngrams = self._tokens(lookup)
        if ngrams is not None:
            known = tf.reshape(tf.where(ngrams[0]), [-1])
            ngrams = tf.gather(ngrams[0], known), tf.gather(ngrams[1], known)
        return Tokens(words, pairs, ngrams)

    def text_ids(self, text: tf.Tensor) -> Tokens:
        """Return the ids of one text's code points.

        They are padded so that texts of one length nearly always give the same shapes. Whenever a
        shape changes, LiteRT plans the rest of the graph again, which takes longer than running it
        on a sentence. It also plans a branch each time it enters one, so the steps for unknown
        words run on every text.
        """
        found = characters(tf.concat([[ord(" ")], text], 0), self.folding)
        return self._tokens(self._word_table.single(found))

    def _tokens(self, lookup: Lookup) -> Tokens:
        ids, pairs, ngrams = lookup.ids, None, None
        if len(self.pairs):
            pairs = self._pair_table(previous(ids) * _PAIR_BASE + ids)
        if self._ngrams:
            ngrams = self._ngram_table(lookup)
        return Tokens(ids, pairs, ngrams)

    def call(self, text: tf.Tensor) -> tf.Tensor:
        """Tokenize a padded batch."""
        tokens = self.packed_ids(pack(text))
        if tokens.ngrams is not None:
            ragged = _by_text(tokens)
            width = tf.maximum(tf.reduce_max(ragged.row_lengths()), 1)
            return tf.ensure_shape(ragged.to_tensor(shape=[ragged.nrows(), width]), [None, None])
        # The BiLSTM's file runs these lines, and LiteRT has no ragged tensors.
        columns = [ids for ids in tokens[:2] if ids is not None]
        owner = owners(columns[0])
        counts = tf.math.unsorted_segment_sum(tf.ones_like(owner), owner, tf.shape(text)[0])
        place = tf.expand_dims(tf.range(tf.maximum(tf.reduce_max(counts) - 1, 1)) + 1, 0)
        inside = tf.cast(place < tf.expand_dims(counts, 1), tf.int32)
        # Places past the end of a text read index 0, which holds padding.
        index = (tf.expand_dims(tf.cumsum(counts) - counts, 1) + place) * inside
        rows = [tf.gather(ids, index) for ids in columns]
        return tf.reshape(tf.stack(rows, 2), [tf.shape(text)[0], -1]) if rows[1:] else rows[0]

    def compute_output_spec(self, text: keras.KerasTensor) -> keras.KerasTensor:
        """Describe the ids."""
        return keras.KerasTensor((text.shape[0], None), "int32")

    def get_config(self) -> dict[str, Any]:
        """Store the words and the pairs as a string each, which keeps saving and loading quick."""
        pairs = " ".join(map(str, self.pairs.ravel()))
        return {
            **super().get_config(),
            "words": self._words,
            "pairs": pairs,
            "ngrams": self._ngrams,
            "folding": list(self.folding),
            "shortest_prefix": self.shortest_prefix,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Tokenizer":
        """Rebuild the layer from `get_config`. Releases before 0.3.0 stored no folding."""
        parts = {
            "words": config["words"].split(),
            "pairs": np.array(config["pairs"].split(), np.int32).reshape(-1, 2),
            "ngrams": config.get("ngrams", "").split(),
            "folding": Folding(*config.get("folding", [1])),
        }
        return cls(**config | parts)


def owners(word_ids: tf.Tensor) -> tf.Tensor:
    """Return, for each of the word ids of packed texts, the number of its text."""
    return tf.cumsum(as_flags(tf.equal(word_ids, PADDING))) - 1


def _by_text(tokens: Tokens) -> tf.RaggedTensor:
    """Return each text's ids without padding: each word, then its pair, then its n-grams."""
    positions, owner = tf.range(tf.size(tokens.words)), owners(tokens.words)
    parts = [(ids, positions) for ids in tokens[:2] if ids is not None]
    parts += [tokens.ngrams] if tokens.ngrams is not None else []
    ids, words = (tf.concat(list(column), 0) for column in zip(*parts, strict=True))
    ids, words = ids[ids > PADDING], words[ids > PADDING]
    order = tf.argsort(words, stable=True)
    texts = tf.gather(owner, tf.gather(words, order))
    return tf.RaggedTensor.from_value_rowids(tf.gather(ids, order), texts, owner[-1] + 1)
