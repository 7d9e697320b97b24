"""Any Python function from texts to probabilities, as a reader."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from keras_skim.errors import SkimError, wrong_type
from keras_skim.options import TextFunction
from keras_skim.policy.task import SINGLE_LABEL, Task
from keras_skim.readers.protocol import Probabilities, ReaderUnavailableError, SavedReader
from keras_skim.text.labels import LabelIndex, label_order

_log = logging.getLogger("keras_skim")
_BATCH = 256
_FORMS = (
    "For each text, give a dict from label to probability, a label, or a row of probabilities in "
    "the order of the sorted labels."
)


class FunctionReader(SavedReader):
    """Checks a function's answers, and puts them in the order of the labels.

    An `OSError` from the function, such as a timeout, means that it is out of reach for now. With
    several labels a text, each probability stands by itself, and an answer may be a list of labels.

    Attributes:
        unnamed: Whether the function has answered with bare rows, whose order is taken on trust.

    Example:
        >>> reader = FunctionReader(lambda texts: [{"good": 0.75} for _ in texts], ["bad", "good"])
        >>> reader(["Love it"]).tolist()
        [[0.25, 0.75]]
    """

    kind, format_version = "function", 2

    def __init__(
        self, function: TextFunction, labels: list[str], task: Task = SINGLE_LABEL
    ) -> None:
        if not callable(function):
            raise wrong_type("reader", "a function of texts", function)
        self._function, self.labels, self.unnamed = function, labels, False
        self._index, self._task = LabelIndex(labels), task

    @classmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return a reader that says how to pass the function again, since no file holds it."""
        return cls(_not_saved, labels)

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Call the function on a batch of texts at a time."""
        answered = [self([])]
        for start in range(0, len(texts), _BATCH):
            batch = list(texts[start : start + _BATCH])
            try:
                answered.append(self._scores(self._function(batch), len(batch)))
            except OSError as error:
                _log.warning("The reader function failed (%s).", type(error).__name__)
                raise ReaderUnavailableError(np.concatenate(answered)) from error
        return np.concatenate(answered)

    def _scores(self, answers: Any, count: int) -> Probabilities:
        # pandas names its columns, and a scikit-learn model its classes.
        owner = getattr(self._function, "__self__", None)
        names = getattr(answers, "columns", getattr(owner, "classes_", None))
        order = None if names is None else label_order(names, self.labels, "The reader function")
        try:
            rows = answers.to_numpy() if hasattr(answers, "to_numpy") else answers
            scores = np.array([self._row(row, order) for row in rows], np.float64)
        except SkimError:
            raise
        except (TypeError, ValueError, KeyError, IndexError) as error:
            raise SkimError(f"The reader function's answer cannot be read. {_FORMS}") from error
        if scores.shape != (count, len(self.labels)):
            raise SkimError(
                f"The reader function answered {count:,} texts and {len(self.labels):,} labels "
                f"with the shape {scores.shape}. {_FORMS}"
            )
        try:
            return self._task.normalized(scores).astype(np.float32)
        except ValueError as error:
            raise SkimError(f"The reader function gave numbers that {error}.") from error

    def _row(self, answer: Any, order: list[int] | None) -> Any:
        if isinstance(answer, str):
            answer = {answer: 1.0}
        elif self._task.multilabel and _are_names(answer):
            answer = dict.fromkeys(answer, 1.0)
        elif isinstance(answer, Mapping) and answer.keys() == {"label", "score"}:
            answer = [answer] if isinstance(answer["label"], str) else answer
        if isinstance(answer, list) and answer and isinstance(answer[0], Mapping):
            answer = {entry["label"]: entry["score"] for entry in answer}  # A transformers pipeline
        if not isinstance(answer, Mapping):
            self.unnamed |= order is None
            return answer if order is None else np.asarray(answer)[order]
        row, missing = np.zeros(len(self.labels)), np.ones(len(self.labels), bool)
        for name, probability in answer.items():
            if (position := self._index.find(str(name))) is None:
                label_order([*self.labels, name], self.labels, "The reader function")
            row[position] += probability
            missing[position] = False
        return self._task.completed(row, missing)


def _are_names(answer: Any) -> bool:
    return isinstance(answer, list | tuple | set) and all(isinstance(x, str) for x in answer)


def _not_saved(texts: list[str]) -> None:
    raise SkimError(
        "This model's reader is a Python function, which a folder cannot hold. Open it "
        "with Cascade.load(path, reader=function), or predict with --use skim."
    )
