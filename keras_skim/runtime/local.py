"""A cascade that has its whole folder, and runs the reader in this process."""

import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.metrics.confidence import combine, log_scores
from keras_skim.metrics.tradeoff import Floats
from keras_skim.runtime import folder
from keras_skim.runtime.cascade import Answer, Cascade
from keras_skim.runtime.encoder_file import EncoderFile
from keras_skim.runtime.function_reader import FunctionReader, Reader, ReaderFunction
from keras_skim.runtime.reader_file import ReaderFile
from keras_skim.runtime.skim_file import SkimFile

_log = logging.getLogger("keras_skim")


def open_folder(path: Path, function: ReaderFunction | None = None) -> "LocalCascade":
    """Open a model folder, and check that its files belong together."""
    cascade = LocalCascade(folder.read_model(path), path.absolute())
    inside, info = cascade.skim, cascade.info
    if (inside.info["labels"], inside.threshold) != (info.labels, info.threshold):
        cause = "model.json and skim.tflite differ in labels or threshold (use calibrate)"
        raise folder.damaged(path, cause)
    if function is not None:
        cascade.reader = FunctionReader(function, cascade.labels)
        if info.reader != "function":  # The folder's weights were fitted to its own reader.
            cascade.weights = {"skim": 0.0, "reader": 1.0}
    return cascade


class LocalCascade(Cascade):
    """Both models, with the folder's description of them in `info`.

    Attributes:
        weights: What each model's log scores weigh in an escalated answer.
    """

    def __init__(self, files: folder.ModelFiles, origin: Path | None = None) -> None:
        self.files, self.info, self.origin = files, files.info, origin
        self.skim, self.labels = SkimFile(files.skim), files.info.labels
        self.weights = files.info.weights

    def changed(self, **parts: Any) -> "LocalCascade":
        """Return the cascade with other parts of its `ModelFiles`, and the same running reader."""
        cascade = LocalCascade(replace(self.files, **parts), self.origin)
        if "reader" in vars(self):
            cascade.reader = self.reader
        return cascade

    def save(self, path: str | Path) -> None:
        """Write a model folder. A loaded model's report, which quotes texts, is not copied."""
        extras = {**self._stored(folder.TRAINING_FILES), **self.files.extras}
        folder.write_model(Path(path).expanduser(), replace(self.files, extras=extras))

    @cached_property
    def reader(self) -> Reader:
        """The reader, which is started when a text first needs it."""
        if self.info.reader == "function":
            raise SkimError(
                "This model's reader is a Python function, which a folder cannot hold. Open it "
                "with Cascade.load(path, reader=function), or predict with --use skim."
            )
        return (ReaderFile if self.info.reader == "bilstm" else EncoderFile)(self.files.reader)

    def escalated_scores(self, skim: Floats, reader: Floats) -> Floats:
        """Combine the two models' probabilities, with the weights that validation supported."""
        weights = [self.weights["skim"], self.weights["reader"]]
        return combine([log_scores(skim), log_scores(reader)], weights).astype(np.float32)

    def extra(self, name: str) -> bytes | None:
        """Return one of the folder's optional files, if the model has it."""
        return self.files.extras.get(name) or self._stored((name,)).get(name)

    def _escalate(self, texts: list[str], scores: Floats) -> list[Answer]:
        try:
            read = self.reader(texts)
        except OSError as error:  # Only a function can be out of reach.
            _log.warning("The reader failed (%s), so the skim model answers.", type(error).__name__)
            return []
        return list(zip(*self._best(self.escalated_scores(scores, read)), strict=True))

    def _stored(self, names: tuple[str, ...]) -> dict[str, bytes]:
        if self.origin is None or folder.saved_model_id(self.origin) != self.info.model_id:
            return {}
        return folder.read_files(self.origin, names)
