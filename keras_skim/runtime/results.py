"""A text's result, as `Cascade.predict` gives it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from keras_skim.policy.answers import Answers
from keras_skim.policy.task import Task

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
    """

    label: str
    confidence: float
    gate: float
    source: Source
    familiarity: float | None
    labels: list[str]
    scores: dict[str, float] | None = None


def results_of(
    answers: Answers, sources: NDArray[np.int8], labels: list[str], task: Task, with_scores: bool
) -> list[Result]:
    """Return a result for each text. `sources` holds `SKIM`, `READER` or `FALLBACK` for each."""
    familiarity = answers.familiarity.tolist()
    if np.isnan(answers.familiarity).any():
        familiarity = [None if np.isnan(value) else value for value in familiarity]
    label, confidence, chosen = task.named(labels, answers.scores, answers.chosen)
    source = map(_SOURCES.__getitem__, sources.tolist())
    results = [*map(Result, label, confidence, answers.gate.tolist(), source, familiarity, chosen)]
    if with_scores:
        for result, row in zip(results, answers.scores.tolist(), strict=True):
            result.scores = dict(zip(labels, row, strict=True))
    return results
