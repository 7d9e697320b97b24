"""Making a `Reader` of what the user names: a Hugging Face model, a function or an LLM."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from keras_skim.backend import keras
from keras_skim.conversion.check import check_transformer
from keras_skim.conversion.transformer_file import convert_transformer
from keras_skim.cores import CORES
from keras_skim.errors import SkimError
from keras_skim.models.encoder import build_encoder
from keras_skim.options import TextFunction
from keras_skim.pretrained.checkpoint import Checkpoint
from keras_skim.readers import (
    KINDS,
    ChainReader,
    FunctionReader,
    Reader,
    SavedReader,
    TransformerReader,
)
from keras_skim.readers.cached import CachedReader
from keras_skim.readers.chat_classifier import ChatClassifier, connect
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.reader.finetuning import fine_tune


@dataclass(frozen=True)
class TrainedReader:
    """A reader as it will be shipped.

    Attributes:
        reader: It runs the exported file, so that everything is calibrated on int8 scores.
        agreement: The share of a sample on which that file gives Keras's label.
        keras_model: What to save as `reader.keras`, if anything.
        choice: One line on why this is the reader, if the recipe chose it.
        distilled: Whether it learned from a teacher.
    """

    reader: CachedReader
    agreement: float | None = None
    keras_model: keras.Model | None = None
    choice: str | None = None
    distilled: bool = False

    def before(self, llm: ChatClassifier) -> "TrainedReader":
        """Return this reader with an LLM behind it."""
        first = cast("SavedReader", self.reader.uncached)
        self.reader.close()
        return replace(self, reader=CachedReader(ChainReader(first, llm)))

    def shipped(self) -> Reader:
        """Return the reader as users will run it, with no cache."""
        reader = self.reader
        reader.close()
        if not reader.content:
            return reader.uncached
        shipped = KINDS[reader.kind].load(reader.content, reader.labels)
        if shipped.llm and (client := reader.llm and reader.llm.client):
            shipped.llm.client = connect(client.url, client.limit)
        return shipped


def external_reader(
    model: Checkpoint | TextFunction | CachedReader, data: TrainingData, seed: int
) -> TrainedReader:
    """Wrap the user's function or an LLM, or export a Hugging Face checkpoint."""
    if isinstance(model, CachedReader):
        return TrainedReader(model)
    if isinstance(model, Checkpoint):
        return _transformer(model, data, seed)
    reader = CachedReader(checked := FunctionReader(model, data.labels, data.task))
    answers = reader(data.valid.texts).argmax(1)
    if checked.unnamed and not data.task.multilabel:
        _check_order(answers, data)
    return TrainedReader(reader)


def _transformer(checkpoint: Checkpoint, data: TrainingData, seed: int) -> TrainedReader:
    model, task = build_encoder(checkpoint, len(data.labels)), data.task
    if checkpoint.columns is None:
        fine_tune(model, checkpoint.pieces, data, settings.DEFAULT_ENCODER, seed)
    note(f"Exporting {checkpoint.name} to int8, and comparing the file with Keras")
    columns = checkpoint.columns or list(range(len(data.labels)))
    content = convert_transformer(model, checkpoint.pieces, columns, data.train.texts, task)
    reader = TransformerReader(content, data.labels, CORES)
    agreement = check_transformer(model, columns, reader, data.test.texts, task)
    return TrainedReader(CachedReader(reader, persistent=True), agreement)


def _check_order(answers: NDArray[np.intp], data: TrainingData) -> None:
    """Refuse unnamed columns that would be right far more often in another order."""
    counts = np.zeros((len(data.labels),) * 2)
    np.add.at(counts, (answers, data.valid.truth(data.labels)), 1)
    columns, best = linear_sum_assignment(counts, maximize=True)
    right, reordered = np.trace(counts), counts[columns, best].sum()
    if reordered - right > max(3 * np.sqrt(reordered + right), counts.sum() / 5):
        raise SkimError(
            f"The function's columns do not seem to be in the order of the sorted labels: it gets "
            f"{right:.0f} of {counts.sum():.0f} validation rows right, and {reordered:.0f} with "
            "them in another order. Return a dict from label to probability for each text."
        )
