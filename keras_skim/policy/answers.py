"""What goes into a policy, a model's `Scores`, and what comes out of it, `Answers`."""

from typing import Any, NamedTuple

import numpy as np

from keras_skim.metrics.tradeoff import Flags, Floats


class Scores(NamedTuple):
    """What a model makes of some texts.

    Attributes:
        probabilities: `[texts, labels]`.
        typicality: Each text's, if the model measures that.
        llm: The probabilities of an LLM behind the reader, with NaN where it has given none.
    """

    probabilities: Floats
    typicality: Floats | None = None
    llm: Floats | None = None

    def take(self, rows: Any) -> "Scores":
        """Return the scores of some of the texts."""
        return Scores(self.probabilities[rows], *(x if x is None else x[rows] for x in self[1:]))


class Answers(NamedTuple):
    """Finished answers, with a row for each text.

    Attributes:
        scores: `[texts, labels]`. A text that got no answer has NaN.
        chosen: `[texts, labels]`: the labels that each text gets.
        familiarity: From 0 to 1. It is NaN from a model of a release before 0.4.0.
        gate: How hard each text looks, from 0 to 1. A server's answers have none.
        escalate: Whether the gate is above the threshold. Only a skim file's answers have it.
        by_llm: Whether an LLM answered. Only a server's answers have it.
    """

    scores: Floats
    chosen: Flags
    familiarity: Floats
    gate: Floats = np.zeros(0)
    escalate: Flags = np.zeros(0, bool)
    by_llm: Flags = np.zeros(0, bool)

    def with_escalated(self, sent: Flags, escalated: "Answers") -> "Answers":
        """Return these answers, with the escalated ones in place of those that were `sent`."""
        return Answers(
            np.where(sent[:, None], escalated.scores, self.scores),
            np.where(sent[:, None], escalated.chosen, self.chosen),
            np.where(sent, escalated.familiarity, self.familiarity),
        )
