"""`skim.tflite`: raw text in; scores, gate, escalate and familiarity out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_skim.conversion.converter import constants, convert, dense, info_outputs, int8_columns
from keras_skim.conversion.metadata import add_metadata, with_labels
from keras_skim.conversion.phrase_table import PhraseTable
from keras_skim.conversion.skim_outputs import SkimOutputs
from keras_skim.data.rows import Rows
from keras_skim.models.tokenizer import owners
from keras_skim.models.word_table import PADDING
from keras_skim.policy.policy import Policy
from keras_skim.runtime.manifest import DEFAULT_LENGTH
from keras_skim.runtime.skim_file import with_decisions
from keras_skim.text.encoding import MAX_CHARS

# Takes `[tokens, features]` vectors. Gives each text's sums, side by side if it has two halves,
# and its maximum.
_Pool = Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


def convert_skim(
    model: keras.Model,
    typicality: NDArray[np.int8],
    policy: Policy,
    threshold: float,
    info: Mapping[str, Any],
    must_pass: Rows | None = None,
) -> bytes:
    """Convert a model from `add_gate` whose embeddings are folded.

    Args:
        model: The skim model and its gate.
        typicality: `[ids, 2]`: each id's part in a text's typicality, and in its share of known
            words.
        policy: It must have the skim model's familiarity. Its numbers can be changed later.
        threshold: A text is escalated when its gate is above this.
        info: What `serving_info` gives.
        must_pass: Phrases that the file answers from a table.
    """
    ordinary = model.get_layer("logits").units - policy.learned_unknown
    phrases = None
    if must_pass:
        answers, folding = must_pass.flags(info["labels"]), model.get_layer("tokenizer").folding
        phrases = PhraseTable(must_pass.texts, answers, policy.unknown, folding)
    graph = _Graph(model, typicality, SkimOutputs(policy, ordinary), phrases)
    text = tf.TensorSpec([None], tf.int32, name="text")

    # Signatures are sorted by name, and bindings without signatures run the first.
    @tf.function(input_signature=[text], autograph=False)
    def serving_default(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return graph.one(text[:MAX_CHARS])

    fixed = [tf.TensorSpec([MAX_CHARS], tf.int32, "text"), tf.TensorSpec([1], tf.int32, "length")]

    @tf.function(input_signature=fixed, autograph=False)
    def serving_fixed(text: tf.Tensor, length: tf.Tensor) -> dict[str, tf.Tensor]:
        # For runtimes that cannot resize an input. Cutting first makes a short text as quick.
        return graph.one(tf.slice(text, [0], tf.minimum(tf.maximum(length, 1), MAX_CHARS)))

    @tf.function(input_signature=[tf.TensorSpec([1], tf.int32, name="zero")], autograph=False)
    def serving_info(zero: tf.Tensor) -> dict[str, tf.Tensor]:
        threshold = tf.gather(graph.outputs.placeholders["threshold"], zero)
        return {**info_outputs(info, zero), "threshold": threshold}

    @tf.function(input_signature=[text], autograph=False)
    def serving_packed(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return graph.packed(text)

    signatures = {
        f.__name__: f for f in (serving_default, serving_fixed, serving_info, serving_packed)
    }
    finish = partial(_for_bindings, policy.task.outputs)
    content = convert(signatures, names=graph.outputs.names, finish=finish)
    return with_labels(with_decisions(content, policy, threshold), info["labels"])


def lengths(model: keras.Model, texts: Sequence[str]) -> NDArray[np.int_]:
    """Return each text's length as the file counts it: its words, and its pairs that have an id."""
    tokenizer = model.get_layer("tokenizer")
    return np.array([np.sum(ids < tokenizer.first_ngram) for ids in tokenizer.tokenize(texts)])


def round_tables(model: keras.Model) -> None:
    """Round a model's folded embeddings as its file will hold them, so that both score alike."""
    for trunk in (layer for layer in model.layers if layer.name.endswith("trunk")):
        table = constants(embedding := trunk.get_layer("embedding"))[0]
        table[PADDING] = 0
        embedding.set_weights([np.multiply(*int8_columns(table))])


def _for_bindings(outputs: Sequence[str], file: Any) -> None:
    """Suit bindings that go by position, and that can neither name a signature nor resize."""
    order = [name.encode() for name in outputs]
    for signature in file.signatureDefs:
        if all(entry.name in order for entry in signature.outputs):
            signature.outputs.sort(key=lambda entry: order.index(entry.name))
            positions = [entry.tensorIndex for entry in signature.outputs]
            file.subgraphs[signature.subgraphIndex].outputs = positions
    default = file.subgraphs[0]
    default.tensors[default.inputs[0]].shape = [DEFAULT_LENGTH]  # Its signature stays -1.
    add_metadata(file)


class _Graph:
    """Follows the Keras model's layers, without padding.

    The table has three more columns, which are pooled with the rest: 1 for each id that counts
    toward the text's length, and its two of typicality. Every text has a `PADDING` id, whose
    zeros keep the maximum from being negative.
    """

    def __init__(
        self,
        model: keras.Model,
        typicality: NDArray[np.int8],
        outputs: SkimOutputs,
        phrases: PhraseTable | None,
    ) -> None:
        self._phrases = phrases
        self._model, self._tokenizer, self.outputs = model, model.get_layer("tokenizer"), outputs
        self._pooling = model.get_layer("trunk").get_layer("pooling")
        self._halves = self._pooling.first_pair is not None
        counted = self._pooling.counted(tf.range(len(typicality))).numpy()
        self._columns = np.column_stack([counted, typicality]).astype(np.int8)

    def one(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        """Return the outputs for one text."""
        tokens = self._tokenizer.text_ids(text)
        columns = [ids for ids in tokens[:2] if ids is not None]
        ngrams = [] if tokens.ngrams is None else [tokens.ngrams]

        def pool(vectors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            peak = tf.reduce_max(vectors, 0, True)
            if not self._halves:
                return tf.reduce_sum(vectors, 0, True), peak
            place = tf.cumsum(tf.minimum(tokens.words, 1))
            places = tf.concat([place] * len(columns) + [at for _, at in ngrams], 0)
            half = tf.cast(places > place[-1] // 2, tf.int32)
            total = tf.math.unsorted_segment_sum(vectors, half, 2)
            return tf.reshape(total, [1, 2 * vectors.shape[1]]), peak

        outputs = self._outputs(tf.concat([*columns, *(ids for ids, _ in ngrams)], 0), pool)
        outputs = self._phrases.one(text, outputs) if self._phrases else outputs
        return {
            name: tf.reshape(value, [value.shape[-1] or 1])
            for name, value in self.outputs.with_escalate(outputs).items()
        }

    def packed(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        """Return the outputs for texts end to end."""
        words, pairs, ngrams = self._tokenizer.packed_ids(text)
        owner = owners(words)
        texts = owner[-1] + 1
        parts = [] if ngrams is None else [ngrams]  # Ids, and the position of each one's word.
        if pairs is not None:  # Most neighbours are no known pair, and pooling those would be slow.
            known = tf.reshape(tf.where(pairs), [-1])
            parts.append((tf.gather(pairs, known), known))

        def of_tokens(of_words: tf.Tensor) -> tf.Tensor:
            return tf.concat([of_words, *(tf.gather(of_words, at) for _, at in parts)], 0)

        def pool(vectors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            peak = tf.math.unsorted_segment_max(vectors, of_tokens(owner), texts)
            if not self._halves:
                return tf.math.unsorted_segment_sum(vectors, of_tokens(owner), texts), peak
            lengths = tf.math.unsorted_segment_sum(tf.minimum(owner + 1, 1), owner, texts)
            middles = tf.cumsum(lengths, exclusive=True) + (lengths - 1) // 2
            late = tf.cast(tf.range(tf.shape(words)[0]) > tf.gather(middles, owner), tf.int32)
            total = tf.math.unsorted_segment_sum(
                vectors, of_tokens(owner + owner + late), 2 * texts
            )
            return tf.reshape(total, [-1, 2 * vectors.shape[1]]), peak

        outputs = self._outputs(tf.concat([words, *(ids for ids, _ in parts)], 0), pool)
        outputs = self._phrases.packed(text, outputs) if self._phrases else outputs
        return self.outputs.with_escalate(outputs)

    def _outputs(self, ids: tf.Tensor, pool: _Pool) -> dict[str, tf.Tensor]:
        layers = (layer for layer in self._model.layers if layer.name.endswith("trunk"))
        trunks = {layer.name: self._trunk(layer, ids, pool) for layer in layers}
        features, typicality, length = trunks["trunk"]
        kernel, bias = self.outputs.last_layer(*constants(self._model.get_layer("logits")))
        head = None
        if isinstance(gate := self._model.get_layer("gate"), keras.Model):
            head = trunks.get("gate_trunk", trunks["trunk"])[0]
            for layer in gate.layers:
                head = dense(layer, head) if isinstance(layer, keras.layers.Dense) else head
        return self.outputs(features @ kernel + bias, typicality, length, head)

    def _trunk(
        self, trunk: keras.Model, ids: tf.Tensor, pool: _Pool
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Return the last hidden layer, the typicality, and the length in words and pairs."""
        # With a scale a column, pooling can run on the integers, and the kernel takes the scales.
        table = constants(trunk.get_layer("embedding"))[0].copy()
        table[PADDING] = 0
        rounded, scales = int8_columns(table)
        total, peak = pool(tf.cast(tf.gather(np.hstack([rounded, self._columns]), ids), tf.float32))

        column = np.tile(np.eye(len(scales) + 3, dtype=np.float32), (1 + self._halves, 1))
        count = total @ column[:, -3:-2] + 1e-6  # Where it is zero, so is every sum.
        hidden = trunk.get_layer("hidden")
        kernel, bias = constants(hidden)
        blocks = kernel.reshape(-1, len(scales), len(bias)) * scales[:, None]
        kernel = np.pad(blocks, ((0, 0), (0, 3), (0, 0))).reshape(-1, len(bias))
        features = hidden.activation(self._pooling.join(total, count, peak) @ kernel + bias)
        return features, total @ column[:, -2:] / count, count
