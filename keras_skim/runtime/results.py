"""A text's result, as `Cascade.predict` gives it."""

from dataclasses import dataclass
from math import isnan
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from keras_skim.policy.answers import Answers
from keras_skim.policy.task import Task

Source = Literal["skim", "reader", "fallback"]
SKIM, READER, FALLBACK, LLM = range(4)
_SOURCES: tuple[Source, ...] = ("skim", "reader", "fallback", "reader")


@dataclass(slots=True)
class Result:
    """One text's answer. Read its fields by name: later releases add more.

    Attributes:
        label: The answer. With several labels a text, it is the likeliest that is chosen, or "".
        confidence: Its score.
        gate: How hard the text looks, from 0 to 1.
        source: Which model answered. `fallback` is the skim model's answer to a text that the
            reader should have had, or the local reader's to one that an LLM should have had.
        familiarity: How much the text is like the training texts, from 0 to 1. Under 0.5 it is
            unfamiliar. A model of a release before 0.4.0 gives None.
        labels: The chosen labels, likeliest first.
        scores: Every label's probability, if it was asked for.
        llm: Whether an LLM answered. A model that has no LLM gives None.
        escalate: From a skim file that has no reader or server: whether the text is hard, so that
            it would have been escalated. Otherwise None, since `source` tells.
    """

    label: str
    confidence: float
    gate: float
    source: Source
    familiarity: float | None
    labels: list[str]
    scores: dict[str, float] | None = None
    llm: bool | None = None
    escalate: bool | None = None


def results_of(
    answers: Answers, sources: NDArray[np.int8], labels: list[str], task: Task, with_scores: bool
) -> list[Result]:
    """Return a result for each text. `sources` holds `SKIM`, `READER` and so on."""
    familiarity = answers.familiarity.tolist()
    if isnan(sum(familiarity)):
        familiarity = [None if isnan(value) else value for value in familiarity]
    label, confidence, chosen = task.named(labels, answers.scores, answers.chosen)
    source = map(_SOURCES.__getitem__, sources.tolist())
    results = [*map(Result, label, confidence, answers.gate.tolist(), source, familiarity, chosen)]
    if with_scores:
        for result, row in zip(results, answers.scores.tolist(), strict=True):
            result.scores = dict(zip(labels, row, strict=True))
    return results
