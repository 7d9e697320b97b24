"""The one tokenizer: it runs in training, and inside both exported files."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_skim.characters import KIND, LAST, LETTER, PAGE, SOLO, SPACE, character_table, code
from keras_skim.models.lookup import PerfectHash
from keras_skim.text import MARKER, MAX_CHARS, packed_batches

PADDING, UNKNOWN, FIRST_WORD = range(3)
LONGEST_WORD = 32  # Later letters of a word are not read.
SHORTEST_PREFIX = 4

# A word's key is the polynomial of its characters' codes at a root of unity, modulo a prime. The
# root's powers repeat, so one running sum over all the texts gives the key of any stretch of them.
# Saved models store words, not keys.
_PRIME, _PERIOD = 2_147_475_553, 257
_ROOTS = [pow(375_535_010, n, _PRIME) for n in range(1, 64)]
_PAIR_BASE = 46_337  # The most ids whose pairs fit in an int32.


class Characters(NamedTuple):
    """The characters of packed texts, with the ignored ones moved to the end. Flags are 1 or 0."""

    codes: tf.Tensor
    starts: tf.Tensor  # a word's first
    ends: tf.Tensor  # a word's last
    late: tf.Tensor  # a word's fourth or later


def pack(text: tf.Tensor) -> tf.Tensor:
    """Cut `[texts, characters]` to the limit, and join its rows with a marker before each."""
    text = tf.maximum(text[:, :MAX_CHARS], 0)
    return tf.reshape(tf.pad(text, [[0, 0], [1, 0]], constant_values=MARKER), [-1])


def characters(packed: tf.Tensor) -> Characters:
    """Fold packed code points and find their words.

    This runs on every character of every text. On LiteRT, sums, products, casts and comparisons
    cost a tenth of a gather, a `where` or a division, so those are kept few.
    """
    table = character_table()
    backward = tf.nn.relu(LAST - tf.cast(packed, tf.float32))
    back, page = tf.cast(backward, tf.int32), tf.cast(backward * (1 / PAGE), tf.int32)
    codes = tf.gather(table.shifts, tf.gather(table.offsets, page) + back) - back

    def closed_up() -> tf.Tensor:
        kept = _flags(codes >= SPACE * KIND)
        places = tf.cumsum(kept, exclusive=True)
        return tf.math.unsorted_segment_sum(codes * kept, places, tf.shape(packed)[0])

    codes = tf.cond(tf.reduce_min(codes) < SPACE * KIND, closed_up, lambda: codes)
    inside, letter = _flags(codes >= SOLO * KIND), _flags(codes >= LETTER * KIND)
    around = tf.pad(letter, [[SHORTEST_PREFIX - 1, 1]])
    joined = letter * around[2:-2]
    ends = inside - letter * around[SHORTEST_PREFIX:]
    return Characters(codes, inside - joined, ends, joined * around[1:-3] * around[:-4])


def split_words(texts: Sequence[str]) -> Iterator[list[str]]:
    """Yield each text's folded words, exactly as the layer finds them."""
    for packed in packed_batches(texts):
        codes, starts, _, _ = (part.numpy() for part in characters(packed))
        folded = np.where(codes >= SOLO * KIND, codes % KIND, ord(" "))
        spaced = np.insert(folded, np.flatnonzero(starts), ord(" ")).astype("<i4")
        for text in spaced.tobytes().decode("utf-32-le").split("\0")[1:]:
            yield [word[:LONGEST_WORD] for word in text.split()]


@keras.saving.register_keras_serializable(package="keras_skim")
class Tokenizer(keras.layers.Layer):
    """Turn `[texts, characters]` code points into `[texts, tokens]` ids, with 0 as padding.

    Case and accents are folded. Punctuation, emoji and the characters of scripts without spaces
    are words by themselves. A word outside the vocabulary backs off to its longest known prefix
    of at least four letters, or else gets `UNKNOWN`.

    Args:
        words: Folded words, as `split_words` gives them. They are numbered in sorted order from
            `FIRST_WORD`.
        pairs: Pairs of neighbouring word ids that get an id of their own, after those of the
            words. `PADDING` stands for the start of the text. Each word's id is then followed by
            that of the pair which it ends, or by padding, so they only suit the bag of words.
    """

    def __init__(
        self, words: Iterable[str], pairs: Iterable[Sequence[int]] = (), **kwargs: Any
    ) -> None:
        super().__init__(**{"name": "tokenizer", **kwargs})
        ordered = sorted(set(words) - {""})
        self._words = " ".join(
            ordered
        )  # One string, because Keras would track each item of a list.
        self.pairs = np.array(list(pairs), np.int32).reshape(-1, 2)
        self.first_pair = FIRST_WORD + len(ordered)
        self.size = self.first_pair + len(self.pairs)
        if len(self.pairs) and self.first_pair > _PAIR_BASE:
            raise ValueError(f"Word pairs need a vocabulary of under {_PAIR_BASE - 1:,} words.")
        root, keys = _keys(ordered)
        self._rising, falling = (
            np.array([pow(root, sign * n, _PRIME) for n in range(_PERIOD)], np.int64)
            for sign in (1, -1)
        )
        self._falling = falling - _PRIME * (falling > _PRIME // 2)  # Both signs keep sums small.
        # Ids are stored less `UNKNOWN`, so that a miss is that id. The marker gets `PADDING`.
        ids = {key: number - UNKNOWN for number, key in enumerate(keys, FIRST_WORD)}
        self._word_table = PerfectHash(ids | {SOLO * KIND: PADDING - UNKNOWN})
        pair_keys = (self.pairs[:, 0] * _PAIR_BASE + self.pairs[:, 1]).tolist()
        self._pair_table = PerfectHash({k: i for i, k in enumerate(pair_keys, self.first_pair)})

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of its ids."""
        return self._words.split()

    def tokenize(self, texts: Sequence[str]) -> list[NDArray[np.int32]]:
        """Return each text's ids, without padding."""
        rows: list[NDArray[np.int32]] = []
        for packed in packed_batches(texts):
            columns = self.packed_ids(packed)
            ids, owner = np.stack(columns, axis=1), owners(columns[0])
            ends = np.cumsum(np.bincount(owner, (ids > PADDING).sum(axis=1)).astype(int))
            rows += np.split(ids[ids > PADDING], ends[:-1])
        return rows

    def packed_ids(self, packed: tf.Tensor, steady: bool = False) -> list[tf.Tensor]:
        """Return the word ids of packed texts and, if there are any pairs, the pair ids.

        Each text opens with a `PADDING` id, so that no tensor is ever empty. With `steady`, more
        of them follow the last text, so that texts of one length nearly always give one shape.
        LiteRT plans the rest of a graph again whenever a shape changes, which takes longer than
        running it on a sentence.
        """
        found = characters(packed)
        ids = self._at_every_letter(found) if steady else self._at_word_ends(found)
        if not len(self.pairs):
            return [ids]
        return [ids, self._pair_table(tf.pad(ids, [[1, 0]])[:-1] * _PAIR_BASE + ids)]

    def _at_word_ends(self, found: Characters) -> tf.Tensor:
        """Look up each word, and then the long prefixes of the few that are unknown."""
        first, last = (
            tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)
            for flags in (found.starts, found.ends)
        )
        earlier, totals, rising = self._sums(found.codes)
        before = tf.gather(earlier, first)

        def look_up(before: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
            return self._ids(tf.gather(totals, ends) - before, tf.gather(rising, ends))

        ids = look_up(before, last)
        # Markers are tried again too, so that no tensor is empty.
        tries = tf.maximum(last - first - (SHORTEST_PREFIX - 2), 1) * _flags(ids <= UNKNOWN)
        after = tf.cumsum(tries)
        word = tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(after), after, after[-1] + 1))[
            :-1
        ]
        ends = tf.gather(last - after, word) + tf.range(1, after[-1] + 1)
        prefixes = look_up(tf.gather(before, word), ends)
        return tf.maximum(ids, tf.math.unsorted_segment_max(prefixes, word, tf.shape(ids)[0]))

    def _at_every_letter(self, found: Characters) -> tf.Tensor:
        """Look up every prefix, which takes more work but no shape that depends on the words."""
        size, word = tf.shape(found.codes), tf.cumsum(found.ends, exclusive=True)
        step = size[0] // 3 + 1
        words = (word[-1] // step + 1) * step
        first = tf.math.unsorted_segment_sum(tf.range(size[0]) * found.starts, word, words)
        earlier, totals, rising = self._sums(found.codes)
        before = tf.gather(tf.gather(earlier, first), word)
        ids = self._ids(totals - before, tf.slice(rising, [0], size))
        ids *= tf.maximum(found.ends, found.late)
        return tf.maximum(tf.math.unsorted_segment_max(ids, word, words), PADDING)

    def _sums(self, codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Return the running sum before and after each character, and the root's power there."""
        size = tf.shape(codes)
        periods = size // _PERIOD + 1
        terms = tf.cast(codes, tf.int64) * tf.slice(tf.tile(self._falling, periods), [0], size)
        totals = tf.cumsum(terms)
        return totals - terms, totals, tf.tile(self._rising, periods)

    def _ids(self, sums: tf.Tensor, rising: tf.Tensor) -> tf.Tensor:
        """Return stretches' ids. Words are sorted, so the longest prefix has the largest."""
        return self._word_table(tf.cast(sums % _PRIME * rising % _PRIME, tf.int32)) + UNKNOWN

    def call(self, text: tf.Tensor) -> tf.Tensor:
        """Tokenize a padded batch."""
        columns = self.packed_ids(pack(text))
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
        return {**super().get_config(), "words": self._words, "pairs": pairs}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Tokenizer":
        """Rebuild the layer from `get_config`."""
        pairs = np.array(config["pairs"].split(), np.int32).reshape(-1, 2)
        return cls(**{**config, "words": config["words"].split(), "pairs": pairs})


def owners(word_ids: tf.Tensor) -> tf.Tensor:
    """Return, for each of the word ids of packed texts, the number of its text."""
    return tf.cumsum(_flags(tf.equal(word_ids, PADDING))) - 1


def _flags(condition: tf.Tensor) -> tf.Tensor:
    return tf.cast(condition, tf.int32)


def _keys(words: list[str]) -> tuple[int, list[int]]:
    """Return a root, and the words' keys. It is the first under which no word passes for another."""
    prefixes = {word[:end] for word in words for end in range(SHORTEST_PREFIX, len(word))}
    spelled = [word[:LONGEST_WORD] for word in (*words, *prefixes.difference(words))]
    points = np.array([word.rjust(LONGEST_WORD, "\0") for word in spelled], f"U{LONGEST_WORD}")
    distinct = sorted(set("".join(words)))
    table = np.zeros(max(map(ord, distinct), default=0) + 1, np.int32)
    table[[*map(ord, distinct)]] = [*map(code, distinct)]
    codes = table[points.view(np.int32).reshape(-1, LONGEST_WORD).T]  # [places, spellings]
    for root in _ROOTS:
        keys = np.zeros(len(spelled), np.int64)
        for column in filter(np.any, codes):
            keys = (keys * root + column) % _PRIME
        own = set(keys[: len(words)].tolist())
        if len(own) == len(words) and own.isdisjoint(keys[len(words) :].tolist()):
            break
    return root, keys[: len(words)].tolist()
