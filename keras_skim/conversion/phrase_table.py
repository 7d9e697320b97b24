"""The `--must-pass` phrases inside the skim file: a table from a text's hash to its answer."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_skim.metrics.tradeoff import Flags
from keras_skim.models.lookup import PerfectHash
from keras_skim.models.splitting import as_flags, characters
from keras_skim.policy.phrases import FINAL_PUNCTUATION, spellings
from keras_skim.text.characters import KIND, SOLO, Folding, code
from keras_skim.text.encoding import MARKER, packed_batches

_PRIME = 2**31 - 1
_GRAPH_BYTES, _KEY_BYTES = 40_000, 25
_PLACES = 251  # The hash has a random factor for each place in a text, and then starts again.
_TINY = 1e-9  # The least gate of any other text, so that a threshold of 0 escalates them all.


def table_bytes(phrases: int, labels: int) -> int:
    """Return about the most that a table of this many phrases adds to the file."""
    return _GRAPH_BYTES + phrases * (labels + _KEY_BYTES) if phrases else 0


class PhraseTable:
    """Replaces the model's outputs for these phrases, and for no other text.

    Args:
        phrases: The texts.
        answers: `[phrases, labels]`: the labels that each must get.
        unknown: The last label is the unknown label, which goes with a familiarity of 0.
        folding: Which characters the model's tokenizer reads as the same.
    """

    def __init__(
        self, phrases: Sequence[str], answers: Flags, unknown: bool, folding: Folding
    ) -> None:
        self._folding = folding
        self._factors = np.random.default_rng(0).integers(_PRIME, size=_PLACES, dtype=np.int32) | 1
        self._final = np.array(sorted({code(c, folding) for c in FINAL_PUNCTUATION}), np.int32)
        distinct, numbers = np.unique(answers, axis=0, return_inverse=True)
        spelled = {
            x: int(n) + 1 for p, n in zip(phrases, numbers.flat, strict=True) for x in spellings(p)
        }
        keys = np.concatenate([self._keys(packed) for packed in packed_batches(spelled)])
        self._table = PerfectHash(dict(zip(keys.tolist(), spelled.values(), strict=True)))
        # Row 0 is for every other text. The columns: keep the model's outputs, familiarity, labels.
        familiar = ~(distinct[:, -1] & unknown)
        self._rows = np.pad(np.column_stack([familiar, distinct]), ((1, 0), (1, 0))).astype(np.int8)
        self._rows[0, 0] = 1

    def one(self, text: tf.Tensor, outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Return the outputs for one text's code points, given the model's with one row."""
        return self.packed(tf.pad(tf.maximum(text, 0), [[1, 0]], constant_values=MARKER), outputs)

    def packed(self, text: tf.Tensor, outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Return the outputs for texts end to end, given the model's."""
        rows = tf.cast(tf.gather(self._rows, self._table(self._keys(text))), tf.float32)
        keep, flags = rows[:, 0], rows[:, 2:]
        replaced = {
            "scores": outputs["scores"] * rows[:, :1] + flags,
            "gate": (outputs["gate"] + _TINY) * keep,
            "familiarity": outputs["familiarity"] * keep + rows[:, 1],
        }
        if "chosen" in outputs:
            chosen = tf.cast(outputs["chosen"], tf.float32) * rows[:, :1] + flags
            replaced["chosen"] = tf.cast(chosen, tf.int32)
        return replaced

    def _keys(self, packed: tf.Tensor) -> tf.Tensor:
        """Hash each text's folded words, up to the punctuation at its end."""
        codes, starts, inside, _ = characters(packed, self._folding)
        markers = as_flags(tf.equal(codes, SOLO * KIND))
        owner, count = tf.cumsum(markers) - 1, tf.cumsum(inside)
        texts = owner[-1] + 1
        final = tf.reduce_max(as_flags(tf.equal(tf.expand_dims(codes, 1), self._final)), 1)
        first = tf.math.unsorted_segment_sum(count * markers, owner, texts)
        last = tf.math.unsorted_segment_max(count * inside * (1 - final), owner, texts)
        read = inside * as_flags(count <= tf.gather(last, owner))
        place = count - tf.gather(first, owner)
        terms = (codes + codes + starts) * (tf.gather(self._factors, place % _PLACES) + place)
        return tf.math.unsorted_segment_sum(terms * read, owner, texts) % _PRIME
