"""A text's result, and the arrays from which a list of them is made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.tradeoff import Floats

Source = Literal["skim", "reader", "fallback"]
SKIM, READER, FALLBACK = range(3)
_SOURCES: tuple[Source, ...] = ("skim", "reader", "fallback")


@dataclass(slots=True)
class Result:
    """One text's answer. Read its fields by name: later releases add more.

    Attributes:
        label: The answer. With several labels a text, it is the likeliest that is chosen, or "".
        confidence: Its score.
        gate: How hard the text looks, from 0 to 1.
        source: Which model answered. `fallback` is the skim model's answer to a text that the
            reader should have had.
        familiarity: How much the text is like the training texts, from 0 to 1. Under 0.5 it is
            unfamiliar. A model of a release before 0.4.0 gives None.
        labels: The chosen labels, likeliest first.
        scores: Every label's probability, if it was asked for.

    Example:
        (result,) = cascade.predict(["Love it"])
        print(result.label, result.confidence)
    """

    label: str
    confidence: float
    gate: float
    source: Source
    familiarity: float | None
    labels: list[str]
    scores: dict[str, float] | None = None


class Answered(NamedTuple):
    """The cascade's answers as arrays. Only a multi-label model has `chosen`."""

    scores: Floats
    gate: Floats
    sources: NDArray[np.int8]
    familiarity: Floats
    chosen: NDArray[np.int32] | None

    def results(self, labels: list[str], with_scores: bool) -> list[Result]:
        """Return a result for each text."""
        sources = map(_SOURCES.__getitem__, self.sources.tolist())
        familiarity = self.familiarity.tolist()
        if np.isnan(self.familiarity).any():
            familiarity = [None if np.isnan(value) else value for value in familiarity]
        answer: Sequence[Iterable[object]]
        if self.chosen is None:
            best = self.scores.argmax(1)
            names = [*map(labels.__getitem__, best.tolist())]
            answer = names, self.scores[np.arange(len(best)), best].tolist(), map(list, zip(names))
        else:
            rows = zip(self.scores.tolist(), self.chosen.tolist(), strict=True)
            answer = [*zip(*(several(labels, *row) for row in rows), strict=True)]
        columns = *answer[:2], self.gate.tolist(), sources, familiarity, answer[2]
        results = list(map(Result, *columns))
        if with_scores:
            for result, row in zip(results, self.scores.tolist(), strict=True):
                result.scores = dict(zip(labels, row, strict=True))
        return results


def several(
    labels: list[str], scores: list[float], chosen: list[int]
) -> tuple[str, float, list[str]]:
    """Return a multi-label result's `label`, `confidence` and `labels`."""
    order = sorted(compress(range(len(labels)), chosen), key=scores.__getitem__, reverse=True)
    if not order:
        return "", 1 - max(scores), []
    return labels[order[0]], scores[order[0]], [labels[index] for index in order]
