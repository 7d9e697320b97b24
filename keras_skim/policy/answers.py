"""From the two models' probabilities to answers: weights, offsets, familiarity and the unknown."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from keras_skim.metrics.tradeoff import Flags, Floats
from keras_skim.policy.familiarity import Familiarity, signals
from keras_skim.policy.task import Decision, Task, logit, sigmoid, task_for

# An unfamiliar text's gate is above this, and the higher the less familiar the text is. It nears 1
# slowly, so that float32 can rank such texts, and a share of them can be escalated.
UNFAMILIAR_GATE = 0.99


class Weights(NamedTuple):
    """What each model's logits weigh in an escalated answer."""

    skim: float = 0.0
    reader: float = 1.0


READER_ALONE = Weights()


class Scores(NamedTuple):
    """A model's `[texts, labels]` probabilities and, if it has a measure of it, typicality."""

    probabilities: Floats
    typicality: Floats | None = None


class Answers(NamedTuple):
    """`[texts, labels]` scores, the labels that are chosen, and each text's familiarity.

    A text that got no answer has NaN scores. A model that has no familiarity gives NaN for that.
    """

    scores: Floats
    chosen: Flags
    familiarity: Floats


@dataclass(frozen=True)
class Policy:
    """What is decided after training. The skim file holds its own part of it.

    Attributes:
        unknown: The last label is the answer to an unfamiliar text.
        learned_unknown: That label had training rows, so the models give it a probability.
        weights: How an escalated answer combines the two models.
        skim_offsets: What is added to each ordinary label's logit. Empty for none.
        reader_offsets: The same for an escalated answer.
        default_offsets: Those two as they are without any target.
        skim_familiarity: None in a model of a release before 0.4.0.
        reader_familiarity: Without it, an escalated text keeps the skim model's.
        head: The gate is a decision head, and not the skim model's doubt.
        escalates_unfamiliar: An unfamiliar text gets the highest gates.
        reject: The share of ordinary texts that may be unfamiliar.
        targets: A record of the targets for recall and precision, and of what they cost.

    Example:
        answers = policy.escalated(*policy.undecided(scores, familiarity), Scores(probabilities))
    """

    multilabel: bool = False
    unknown: bool = False
    learned_unknown: bool = False
    weights: Weights = READER_ALONE
    skim_offsets: list[float] = field(default_factory=list)
    reader_offsets: list[float] = field(default_factory=list)
    default_offsets: list[list[float]] = field(default_factory=lambda: [[], []])
    skim_familiarity: Familiarity | None = None
    reader_familiarity: Familiarity | None = None
    head: bool = False
    escalates_unfamiliar: bool = False
    reject: float = 0
    targets: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], weights: Mapping[str, float]) -> Self:
        """Undo `to_json`."""
        parts = dict(stored)
        for name in ("skim_familiarity", "reader_familiarity"):
            parts[name] = parts.get(name) and Familiarity(**parts[name])
        return cls(**parts, weights=Weights(**weights))

    def to_json(self) -> dict[str, Any]:
        """Return everything but the weights, which `model.json` holds apart."""
        return {name: value for name, value in asdict(self).items() if name != "weights"}

    @property
    def task(self) -> Task:
        """One label a text, or several."""
        return task_for(self.multilabel)

    @property
    def changes_answers(self) -> bool:
        """Whether a release that knows no policy would answer wrongly."""
        return self.multilabel or self.unknown or any(self.skim_offsets + self.reader_offsets)

    def model_labels(self, labels: list[str]) -> list[str]:
        """Return those of the answers' labels that the models give a probability."""
        return labels[:-1] if self.unknown and not self.learned_unknown else labels

    def ordinary(self, probabilities: Floats) -> tuple[Floats, Floats | None]:
        """Split probabilities into the ordinary labels' logits and the unknown label's chance."""
        if self.learned_unknown:
            return self.task.logits(probabilities[:, :-1]), probabilities[:, -1]
        return self.task.logits(probabilities), None

    def undecided(self, scores: Floats, familiarity: Floats) -> tuple[Floats, Floats]:
        """Recover the ordinary logits, and the familiarity's, from the skim file's outputs."""
        ordinary = scores[:, :-1] if self.unknown else scores
        return self.task.undecided(ordinary, self.skim_offsets or 0), logit(familiarity)

    def skim_signals(self, skim: Scores) -> Floats:
        """Return what the skim model's familiarity is made of."""
        logits, unknown = self.ordinary(skim.probabilities)
        return signals(self.task, logits, np.asarray(skim.typicality), unknown)

    def familiar(self, skim: Scores) -> Floats:
        """Return the logit of the skim model's familiarity, or NaN if it has none."""
        if self.skim_familiarity is None:
            return np.full(len(skim.probabilities), np.nan)
        return self.skim_familiarity.logits(self.skim_signals(skim))

    def reader_signals(self, skim: Floats, familiar: Floats, reader: Scores) -> Floats:
        """Return the same for an escalated answer. The skim model's stands in for typicality."""
        typicality = familiar if reader.typicality is None else reader.typicality
        guarded, unknown = (
            np.column_stack([typicality, familiar]),
            self.ordinary(reader.probabilities)[1],
        )
        return signals(self.task, self.combined(skim, reader), guarded, unknown)

    def combined(self, skim: Floats, reader: Scores) -> Floats:
        """Return the ordinary logits of an escalated answer, before the offsets."""
        logits = self.weights.reader * self.ordinary(reader.probabilities)[0]
        return logits + self.weights.skim * skim

    def kept(self, skim: Floats, familiar: Floats) -> Answers:
        """Return the skim file's answers, from its ordinary logits and its familiarity's."""
        scores, chosen, _ = self._decide(skim, self.skim_offsets, familiar)
        return Answers(scores, chosen, sigmoid(familiar))

    def gate(self, skim: Floats, familiar: Floats, head: Floats | None = None) -> Floats:
        """Return the skim file's gates. `head` is what a decision head gives."""
        doubt = self._decide(skim, self.skim_offsets, familiar).doubt
        gate = head if self.head and head is not None else doubt
        unfamiliar = 1 - (1 - UNFAMILIAR_GATE) / (1 + np.abs(familiar))
        return np.where(self.escalates_unfamiliar & (familiar < 0), unfamiliar, gate)

    def escalated(self, skim: Floats, familiar: Floats, reader: Scores) -> Answers:
        """Return the answers that texts get when they are escalated."""
        if self.reader_familiarity:
            familiar = self.reader_familiarity.logits(self.reader_signals(skim, familiar, reader))
        scores, chosen, _ = self._decide(self.combined(skim, reader), self.reader_offsets, familiar)
        return Answers(scores, chosen, sigmoid(familiar))

    def _decide(self, logits: Floats, offsets: list[float], familiar: Floats) -> Decision:
        return self.task.decide(logits, offsets or 0, familiar if self.unknown else None)
