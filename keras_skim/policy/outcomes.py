"""The one place where the two models' answers are scored against the truth."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from keras_skim.metrics.tradeoff import Flags, Floats, TradeOff
from keras_skim.policy.answers import Answers, Policy, Scores
from keras_skim.policy.task import Truth


@dataclass(frozen=True)
class Outcomes:
    """Both models' answers to labelled rows.

    Attributes:
        truth: The rows' labels.
        gate: Each row's gate.
        skim: The skim model's logits for the ordinary labels, before the offsets.
        reader: The reader's own reading.
        policy: What makes answers of them.
        familiar: The logit of the skim model's familiarity, if it has one.

    Example:
        Outcomes(truth, gate, skim_logits, Scores(reader_scores)).trade_off.auc
    """

    truth: Truth
    gate: Floats
    skim: Floats
    reader: Scores
    policy: Policy = field(default_factory=Policy)
    familiar: Floats | None = None

    def __len__(self) -> int:
        return len(self.truth)

    def under(self, policy: Policy) -> Self:
        """Return the outcomes that other weights or offsets would give."""
        return replace(self, policy=policy, gate=policy.gate(self.skim, self._familiar, self.gate))

    @cached_property
    def kept(self) -> Answers:
        """What each row gets if it stays on the device."""
        return self.policy.kept(self.skim, self._familiar)

    @cached_property
    def escalated(self) -> Answers:
        """What each row gets if it is escalated."""
        return self.policy.escalated(self.skim, self._familiar, self.reader)

    @cached_property
    def flags(self) -> Flags:
        """The truth, as `[rows, labels]`."""
        return self.policy.task.flags(self.truth, self.skim.shape[1] + self.policy.unknown)

    @cached_property
    def trade_off(self) -> TradeOff:
        """Accuracy against the share escalated."""
        return TradeOff(self.gate, self.correct(self.kept), self.correct(self.escalated))

    def correct(self, answers: Answers) -> Flags:
        """Tell which rows got exactly their own labels."""
        return (answers.chosen == self.flags).all(1)

    def cascade(self, sent: Flags) -> Answers:
        """Return what each row gets if these are escalated."""
        pairs = zip(self.escalated, self.kept, strict=True)
        return Answers(*(np.where(sent, first.T, second.T).T for first, second in pairs))

    def hardest(self, share: float) -> Flags:
        """Mark this share of the rows, by their gates."""
        return np.argsort(np.argsort(-self.gate, kind="stable")) < round(share * len(self))

    @property
    def _familiar(self) -> Floats:
        return np.full(len(self), np.nan) if self.familiar is None else self.familiar


class HeldOut(NamedTuple):
    """Both models' readings of rows that they did not learn from, before there is a policy."""

    truth: Truth
    skim: Scores
    reader: Scores

    def outcomes(self, policy: Policy) -> Outcomes:
        """Return the outcomes under a policy whose gate is the skim model's doubt."""
        logits, familiar = policy.ordinary(self.skim.probabilities)[0], policy.familiar(self.skim)
        gate = policy.gate(logits, familiar)
        return Outcomes(self.truth, gate, logits, self.reader, policy, familiar)
