"""The cascade: skim every text, and escalate those on which the gate fires."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, get_args, overload

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Floats
from keras_skim.options import Use, check_choice
from keras_skim.runtime.skim_file import SkimFile

if TYPE_CHECKING:
    from keras_skim.runtime.function_reader import ReaderFunction
    from keras_skim.runtime.local import LocalCascade

Answer = tuple[str, float]  # A label and its confidence.
_USES = get_args(Use)


class Result(NamedTuple):
    """One text's answer.

    Attributes:
        label: The answer.
        confidence: The chance that it is right.
        gate: How hard the text looks, from 0 to 1.
        source: Which model answered. `fallback` is the skim model's answer to a text that the
            reader should have had.
    """

    label: str
    confidence: float
    gate: float
    source: Literal["skim", "reader", "fallback"]


class Cascade(ABC):
    """A trained model, running on LiteRT. Get one from `Cascade.load` or `keras_skim.fit`.

    It is safe to use from several threads.

    Attributes:
        labels: The labels, in the order of the scores.
        stale: Whether a server's last answer came from another model than this one.
    """

    skim: SkimFile
    labels: list[str]
    stale: bool = False

    @overload
    @staticmethod
    def load(path: str | Path, *, reader: "ReaderFunction | None" = ...) -> "LocalCascade": ...

    @overload
    @staticmethod
    def load(
        path: str | Path,
        server: str | None,
        *,
        token: str | None = ...,
        deadline: float | None = ...,
    ) -> "Cascade": ...

    @staticmethod
    def load(
        path: str | Path,
        server: str | None = None,
        *,
        token: str | None = None,
        deadline: float | None = None,
        reader: "ReaderFunction | None" = None,
    ) -> "Cascade":
        """Open a model.

        Args:
            path: A model folder. With a server it needs only `skim.tflite`, or may be that file.
            server: The address of `keras-skim serve`. Without one, the reader runs in this process.
            token: The server's bearer token. By default, `KERAS_SKIM_TOKEN`.
            deadline: The most seconds that one `predict` waits for the server. By default it
                waits two seconds for each request, so that a long list is not cut short.
            reader: A function from a list of texts to their probabilities, to read in place of
                the folder's reader.
        """
        path = Path(path).expanduser()
        if server is not None and reader is not None:
            raise SkimError("Give either a server or a reader function, not both.")
        if server is not None:
            from keras_skim.runtime.remote import RemoteCascade

            return RemoteCascade(path, server, token, deadline)
        if token is not None or deadline is not None:
            raise SkimError("A token and a deadline are for a server: give its address too.")
        from keras_skim.runtime.local import open_folder

        return open_folder(path, reader)

    def predict(self, texts: Iterable[str], use: Use = "cascade") -> Sequence[Result]:
        """Answer each text, in order.

        Args:
            texts: A list, an array or a pandas column of strings.
            use: `skim` escalates no text, and `reader` every one.
        """
        if use not in _USES:
            check_choice("use", use, _USES)
        texts = _checked(texts)
        if len(texts) == 1:  # Arrays would take longer to make than the answer does.
            row, hardness = self.skim.alone(texts[0])
            confidence = max(row)
            result = Result(self.labels[row.index(confidence)], confidence, hardness, "skim")
            if use == "skim" or (use == "cascade" and hardness <= self.skim.threshold):
                return [result]
            return self._escalated([result], [0], texts, np.array([row], np.float32))
        if not texts:
            return []
        scores, gate, fired = self.skim(texts)
        rows = zip(*self._best(scores), gate.tolist(), repeat("skim"))
        results = list(map(tuple.__new__, repeat(Result), rows))  # No Python call for each text.
        hard = np.flatnonzero(fired if use == "cascade" else np.full(len(texts), use == "reader"))
        return self._escalated(results, hard.tolist(), texts, scores) if len(hard) else results

    @abstractmethod
    def save(self, path: str | Path) -> None:
        """Write a model folder."""

    def close(self) -> None:  # noqa: B027
        """Close the connections to the server, if there is one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _escalate(self, texts: list[str], scores: Floats) -> list[Answer]:
        """Return the reader's answers to as many of the first texts as it can answer."""

    def _escalated(
        self, results: list[Result], hard: list[int], texts: list[str], scores: Floats
    ) -> list[Result]:
        answers = self._escalate([texts[i] for i in hard], scores[hard])
        for index, answer in zip(hard, answers, strict=False):
            results[index] = Result(*answer, results[index].gate, "reader")
        for index in hard[len(answers) :]:
            results[index] = results[index]._replace(source="fallback")
        return results

    def _best(self, scores: Floats) -> tuple[Iterable[str], list[float]]:
        best = scores.argmax(axis=1)
        confidences = scores[np.arange(len(best)), best]
        return map(self.labels.__getitem__, best.tolist()), confidences.tolist()


def _checked(texts: Iterable[str]) -> list[str]:
    if type(texts) is not list:
        if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
            raise SkimError(
                'predict takes a list of texts, or one column of them: predict(["a text"]).'
            )
        texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            index = next(index for index, other in enumerate(texts) if other is text)
            raise SkimError(f"The text at position {index} is {type(text).__name__}, not a string.")
    return texts
