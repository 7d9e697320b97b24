"""Fitting heads on the frozen encoder, and writing them with it as one reader."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.backend import CORES
from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, hold_out
from keras_skim.metrics.intervals import mean_and_error
from keras_skim.policy.task import task_for
from keras_skim.policy.temperature import fit_weights
from keras_skim.readers import EncoderReader
from keras_skim.readers.cached import CachedReader
from keras_skim.readers.kernel import Matrix
from keras_skim.readers.sentence_encoder import archive, json_array
from keras_skim.readers.typicality import Centroids
from keras_skim.terminal import note
from keras_skim.text.normalization import Normalizer
from keras_skim.training import settings
from keras_skim.training.loop.classifier import Classifier, correct, validate
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.reader.bilstm_head import BiLSTMHead
from keras_skim.training.reader.kernel_ridge import KernelHead, Sample, fit_on_anchors
from keras_skim.training.reader.trained import TrainedReader
from keras_skim.training.skim.vocabulary import Vocabulary


class ReaderBuilder:
    """What every head shares: the encoder, and how texts are normalized for it."""

    def __init__(self, encoder: Encoder, vocabulary: Vocabulary, data: Splits) -> None:
        self.encoder, self.labels, self.task = encoder, data.labels, task_for(data.train.multilabel)
        self._ordinary = len(data.answers) - bool(data.unknown)
        self._spelling: dict[str, Any] = {
            "look_alikes": vocabulary.folding.look_alikes,
            "emoji": encoder.emoji,
            "words": list(dict.fromkeys([*vocabulary.words, *encoder.source.words])),
        }
        self.normalize = Normalizer(**self._spelling)

    def sample(self, rows: Rows, steps: bool = False) -> tuple[Sample, list[NDArray[np.float16]]]:
        """Encode labelled rows. With `steps`, also return their token states."""
        texts = list(map(self.normalize, rows.texts))
        means, states = self.encoder.encode(texts, steps)
        return Sample(texts, means, rows.flags(self.labels).astype(np.float32)), states

    def centroids(self, means: Matrix, targets: Matrix) -> Centroids:
        """Fit typicality to encoded rows, without those of the unknown label."""
        kept = ~targets[:, self._ordinary :].any(1)
        return Centroids.fit(means[kept], targets[kept, : self._ordinary])

    def reader(
        self, head: KernelHead, rows: Sample, choice: str, bilstm: bytes | None = None
    ) -> TrainedReader:
        """Write the file. `choice` says which heads it has, and why."""
        arrays = {
            **self.encoder.frozen.arrays,
            **head.anchors.arrays(),
            "normalizer": json_array(self._spelling),
            "middle_share": np.array(head.middle_share),
            **self.centroids(rows.means, rows.targets).arrays(),
            "dual": head.dual,
            "bias": head.bias,
            "multilabel": np.array(self.task.multilabel),
            **({"bilstm": np.frombuffer(bilstm, np.uint8)} if bilstm else {}),
        }
        reader = EncoderReader(archive(self.encoder.frozen.graph, arrays), self.labels, CORES)
        source = self.encoder.source
        told = f"Reader: the {source.language} encoder {source.name}, under {choice}."
        return TrainedReader(CachedReader(reader), choice=told)


def reason_against_encoder(
    builder: ReaderBuilder, skim: Classifier, data: Splits, seed: int
) -> str | None:
    """Return None to use the encoder, or else the reason for the plain BiLSTM.

    On data too large to encode whole, the encoder must clearly beat the skim model from a sample.
    """
    how, pieces = settings.ENCODER_READER, builder.encoder.pieces_per_text(data.train.texts)
    if pieces * len(data.train) <= how.most_pieces:
        return None
    train = _at_most(data.train, how.probe_pieces / pieces, seed)
    valid = _at_most(data.valid, how.probe_pieces / pieces / 2, seed)
    (rows, _), (checked, _) = builder.sample(train), builder.sample(valid)
    logits = fit_on_anchors(rows, checked, seed, builder.task).logits(checked.texts, checked.means)
    right, skim_right = (
        correct(z, skim.targets(valid)) for z in (logits, skim.logits(valid.texts))
    )
    gain, error = mean_and_error(right.astype(int) - skim_right)
    if gain > error:
        return None
    return (
        f"Reader: the plain BiLSTM. The texts are too many or too long to encode them all, and an "
        f"encoder's head on {len(train):,} of them was no clear gain on validation: "
        f"{right.mean():.1%} against the skim model's {skim_right.mean():.1%}."
    )


def fit_encoder_reader(builder: ReaderBuilder, data: Splits, seed: int) -> TrainedReader:
    """Fit the kernel head and a BiLSTM over the states, and keep the BiLSTM if it helps."""
    how = settings.ENCODER_READER
    affordable = how.most_pieces / builder.encoder.pieces_per_text(data.train.texts)
    train, valid = (
        _at_most(data.train, affordable, seed),
        _at_most(data.valid, affordable / 5, seed),
    )
    note(f"Reader: encoding {len(train) + len(valid):,} texts")
    (rows, steps), (checked, valid_steps) = (builder.sample(part, True) for part in (train, valid))
    head = fit_on_anchors(rows, checked, seed, builder.task)
    truth, kernel_logits = valid.truth(data.labels), head.logits(checked.texts, checked.means)
    accuracy, loss = validate(kernel_logits, truth)
    note(f"Reader: the kernel head's validation accuracy is {accuracy:.1%}, loss {loss:.3f}")

    texts = [*train.texts, *valid.texts]
    bilstm = BiLSTMHead(texts, steps + valid_steps, data.labels, seed, builder.task)
    del steps  # The head has them as int8.
    bilstm.fit(train, valid, "loss")
    weights, both = fit_weights([kernel_logits, bilstm.logits(valid.texts)], truth)
    losses = f"a validation loss of {both:.3f} with it and {loss:.3f} without"
    if both > loss * (1 - how.least_relative_gain):
        return builder.reader(head, rows, f"a kernel head. A BiLSTM added too little: {losses}")
    head = head._replace(dual=head.dual * weights[0], bias=head.bias * weights[0])
    graph = bilstm.converted(weights[1], valid.texts, valid_steps)
    return builder.reader(head, rows, f"a kernel head and a BiLSTM, for {losses}", graph)


def _at_most(rows: Rows, count: float, seed: int) -> Rows:
    """Return a stratified sample. Each label stays in it."""
    return rows if len(rows) <= count else hold_out(rows, len(rows) - count, seed)[0]
