"""Both models' scores on some rows, beside the truth. Every policy is chosen and measured on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from keras_skim.metrics.tradeoff import Flags, Floats, TradeOff
from keras_skim.policy.answers import Answers, Scores
from keras_skim.policy.policy import UNFAMILIAR_GATE, Policy
from keras_skim.policy.task import Truth

_EXPECTED_SHARE = 0.4  # Of a gain, how much is taken from the probabilities and not from the label.


@dataclass(frozen=True)
class Outcomes:
    """Rows, both models' scores on them, and the answers that a policy makes of those.

    Attributes:
        texts: The rows' texts.
        truth: The rows' labels.
        skim: The skim model's scores, before any offsets.
        reader: The reader's own scores.
        given_gate: The gates of a decision head or of a skim file. By default the policy gives
            the gates.
        policy: What makes answers of the scores.
        given_familiar: The logit of the familiarity that a skim file gave. By default the policy
            computes it from `skim`.
        given_llm_gate: Out-of-fold gates for the LLM. By default the policy gives them.
    """

    texts: Sequence[str]
    truth: Truth
    skim: Scores
    reader: Scores
    given_gate: Floats | None = None
    policy: Policy = field(default_factory=Policy)
    given_familiar: Floats | None = None
    given_llm_gate: Floats | None = None

    def __len__(self) -> int:
        return len(self.truth)

    def under(self, policy: Policy) -> Self:
        """Return the outcomes that another policy would give."""
        moved = replace(self, policy=policy)
        if self.given_gate is None:
            return moved
        gate = policy.kept(moved.logits, moved.familiar, self.given_gate).gate
        if self.given_familiar is not None:  # No offset moves a skim file's highest gates.
            gate = np.where(self.given_gate > UNFAMILIAR_GATE, self.given_gate, gate)
        return replace(moved, given_gate=gate)

    @cached_property
    def logits(self) -> Floats:
        """The skim model's logits for the ordinary labels, before the offsets."""
        return self.policy.ordinary_logits(self.skim)

    @cached_property
    def combined(self) -> Floats:
        """An escalated answer's logits for the ordinary labels, before the offsets."""
        if self.policy.llm:
            return self.policy.escalated_logits(self.logits, self.familiar, self.reader)[0]
        return self.policy.combined(self.logits, self.reader)

    @cached_property
    def familiar(self) -> Floats:
        """The logit of the skim model's familiarity."""
        given = self.given_familiar
        return self.policy.familiar(self.skim) if given is None else given

    @cached_property
    def gate(self) -> Floats:
        """Each row's gate."""
        return self.kept.gate if self.given_gate is None else self.given_gate

    @cached_property
    def llm_gate(self) -> Floats:
        """Each row's gate for an LLM behind the reader."""
        if self.given_llm_gate is not None:
            return self.given_llm_gate
        return self.policy.llm_gate(self.logits, self.familiar, self.reader)

    @cached_property
    def wants_llm(self) -> Flags:
        """Which rows go on to that LLM if they are escalated."""
        stage = self.policy.llm
        return self.llm_gate > stage.threshold if stage else np.zeros(len(self), bool)

    @cached_property
    def kept(self) -> Answers:
        """What each row gets if it stays on the device."""
        return self.policy.kept(self.logits, self.familiar)

    @cached_property
    def escalated(self) -> Answers:
        """What each row gets if it is escalated."""
        return self.policy.escalated(self.logits, self.familiar, self.reader, self.texts)

    @cached_property
    def flags(self) -> Flags:
        """The truth, as `[rows, labels]`."""
        return self.policy.task.flags(self.truth, self.logits.shape[1] + self.policy.unknown)

    @cached_property
    def ordinary(self) -> Flags:
        """Which rows do not have the unknown label."""
        return self.flags[:, self.logits.shape[1] :].sum(1) == 0

    @cached_property
    def trade_off(self) -> TradeOff:
        """Accuracy against the share escalated."""
        return TradeOff(self.gate, self.correct(self.kept), self.correct(self.escalated))

    @cached_property
    def gains(self) -> list[Floats]:
        """What escalating each row is estimated to gain, by each of the task's measures.

        A row's label is one noisy draw. The escalated answer's calibrated probabilities have less
        variance but may be biased, so the estimate is a mix of the two.
        """
        task, truth = self.policy.task, self.flags.astype(float)
        likely = np.pad(task.probabilities(self.combined), ((0, 0), (0, +self.policy.unknown)))
        likely = np.where(self.ordinary[:, None], likely, truth)
        expected, observed = (
            np.array(task.gains(self.kept.chosen, self.escalated.chosen, x))
            for x in (likely, truth)
        )
        return list(_EXPECTED_SHARE * expected + (1 - _EXPECTED_SHARE) * observed)

    def correct(self, answers: Answers) -> Flags:
        """Tell which rows got exactly their own labels."""
        return (answers.chosen == self.flags).all(1)

    def cascade(self, sent: Flags) -> Answers:
        """Return what each row gets if these are escalated."""
        return self.kept.with_escalated(sent, self.escalated)

    def hardest(self, share: float) -> Flags:
        """Mark this share of the rows, by their gates."""
        return np.argsort(np.argsort(-self.gate, kind="stable")) < round(share * len(self))
