"""The vocabulary as a graph: from the characters of words to their ids."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_skim.models.lookup import PerfectHash
from keras_skim.models.splitting import LONGEST_WORD, Characters, as_flags, previous
from keras_skim.text.characters import KIND, SOLO, Folding, code

PADDING, UNKNOWN, FIRST_WORD = range(3)
_LOWEST_KEY = -(2**31) + 2**17  # A lower one would overflow in `PerfectHash`.
_MOST_TRIES = 200


class Lookup(NamedTuple):
    """The words' ids, and the spelling of those that are unknown.

    Attributes:
        ids: Each word's id, or that of its longest known prefix.
        spelled: The codes of the unknown words' letters, with one or more zeros after each word.
        words: The position in `ids` of the word that each of those letters belongs to.
    """

    ids: tf.Tensor
    spelled: tf.Tensor
    words: tf.Tensor


class WordTable:
    """Numbers sorted words from `FIRST_WORD`. Its two ways to look up a text give the same ids.

    A word's key is the sum of each letter's code times a factor for its place, in int32 arithmetic
    that wraps around. A space belongs to the word before it, and adds nothing. Saved models
    store words, not keys.
    """

    def __init__(self, words: list[str], folding: Folding, shortest_prefix: int) -> None:
        self._shortest_prefix = shortest_prefix
        self._seeds, keys = _keys(words, folding, shortest_prefix)
        # Item n is the factor of a word's nth letter. Item 0 serves all letters past the limit.
        self._factors = _factors(np.arange(-1, LONGEST_WORD, dtype=np.int32), self._seeds)
        marker = (self._factors[1:2] * np.int32(SOLO * KIND)).item()
        ids = {key: number for number, key in enumerate(keys, FIRST_WORD)}
        self._table = PerfectHash(ids | {marker: PADDING, 0: PADDING}, miss=UNKNOWN)

    def packed(self, found: Characters) -> Lookup:
        """Look up each word of packed texts, and then the prefixes of the few that are unknown."""
        first = tf.cast(tf.reshape(tf.where(found.starts), [-1]), tf.int32)
        size = tf.shape(found.codes)
        # A gather takes as long as twenty sums or products, so none runs on every character.
        restarts = tf.math.unsorted_segment_sum(first - previous(first), first, size[0])
        depth = tf.range(size[0]) - tf.cumsum(restarts)  # Each character's position in its word
        totals = tf.cumsum(found.codes * found.inside * _factors(depth, self._seeds))
        ends = tf.concat([first[1:], size], 0)
        after = tf.gather(totals, ends - 1)
        before = previous(after)
        ids = self._table(after - before)

        # An unknown word gets a slot for each character, and one for the zero after it. So does the
        # first marker, so that no tensor is empty.
        lengths = tf.minimum(ends - first, LONGEST_WORD)
        slots = (lengths + 1) * as_flags(tf.equal(ids, UNKNOWN) | tf.equal(first, 0))
        until = tf.cumsum(slots)
        moves = tf.math.unsorted_segment_sum(tf.minimum(until, 1), until, until[-1] + 1)
        word = tf.cumsum(moves)[:-1]  # The word of each slot
        depth = tf.range(until[-1]) - tf.gather(until - slots, word)
        within = as_flags(depth < tf.gather(lengths, word))
        places = tf.gather(first, word) + depth * within
        read = within * tf.gather(found.letters, places)
        prefixes = self._table(tf.gather(totals, places) - tf.gather(before, word))
        ids = self._backed_off(ids, prefixes, (depth + 1) * read, word)
        return Lookup(ids, tf.gather(found.codes, places) * read, word)

    def single(self, found: Characters) -> Lookup:
        """Look up one text that starts with a space, in shapes that mostly follow from its length.

        On a sentence, LiteRT's time depends more on the number of ops than on their sizes. So one
        lookup covers the prefix that ends at each character, and the whole word is the last of
        these. The ids start with padding, and may end with it.
        """
        size, word = tf.shape(found.codes)[0], tf.cumsum(found.starts)
        places = tf.range(size)
        usual = tf.shape(places[::3])[0] + 4  # Unlike `size // 3`, LiteRT computes this only once.
        room = tf.where(word[-1] < usual, usual, size)  # In Chinese, each character is a word.
        last = tf.maximum(tf.math.unsorted_segment_max(places, word, room), 0)
        before = tf.gather(tf.concat([[0], last], 0), word)  # The last place of the word before
        lengths = places - before
        within = as_flags(lengths <= LONGEST_WORD)
        factors = tf.gather(self._factors, lengths * within)
        totals = tf.cumsum(found.codes * found.inside * factors)
        prefixes = self._table(totals - tf.gather(totals, before))
        ids = tf.gather(prefixes, last)

        read = tf.gather(as_flags(tf.equal(ids, UNKNOWN)), word) * found.letters * within
        return Lookup(self._backed_off(ids, prefixes, lengths, word), found.codes * read, word)

    def _backed_off(
        self, ids: tf.Tensor, prefixes: tf.Tensor, lengths: tf.Tensor, word: tf.Tensor
    ) -> tf.Tensor:
        """Give each word its longest known prefix. Words are sorted, so that has the largest id."""
        prefixes *= as_flags(lengths >= self._shortest_prefix)
        return tf.maximum(ids, tf.math.unsorted_segment_max(prefixes, word, tf.shape(ids)[0]))


def _factors(depth: Any, seeds: list[int]) -> Any:
    """Scramble an array or a tensor of places, by a polynomial of degree eight."""
    mixed = depth * seeds[0] + seeds[1]
    for seed in seeds[2:]:
        mixed = mixed * (mixed + seed) + depth
    return mixed + mixed + 1


def _keys(words: list[str], folding: Folding, shortest_prefix: int) -> tuple[list[int], list[int]]:
    """Return the first seeds under which no word passes for another, and the words' keys."""
    prefixes = {word[:end] for word in words for end in range(shortest_prefix, len(word))}
    spelled = [word[:LONGEST_WORD] for word in (*words, *prefixes.difference(words))]
    points = np.array(spelled, f"U{LONGEST_WORD}").view(np.int32).reshape(-1, LONGEST_WORD)
    distinct = sorted(set("".join(words)))
    table = np.zeros(max(map(ord, distinct), default=0) + 1, np.int32)
    table[[*map(ord, distinct)]] = [code(char, folding) for char in distinct]
    codes = table[points]
    for attempt in range(_MOST_TRIES):
        seeds = (np.random.RandomState(attempt).randint(2**31, size=5, dtype=np.int32) | 1).tolist()
        keys = codes @ _factors(np.arange(LONGEST_WORD, dtype=np.int32), seeds)
        own = set(keys[: len(words)].tolist())
        apart = len(own) == len(words) and own.isdisjoint([0, *keys[len(words) :].tolist()])
        if apart and min(own, default=0) >= _LOWEST_KEY:
            break
    return seeds, keys[: len(words)].tolist()
