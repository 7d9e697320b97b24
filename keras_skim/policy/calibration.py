"""Setting a model's policy and threshold. `train`, `calibrate` and Python all end up here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from keras_skim.arguments import check_names, checked_number
from keras_skim.data.labels.matching import match_labels
from keras_skim.data.rows import Rows
from keras_skim.data.sampling import distinct, hold_out
from keras_skim.errors import SkimError
from keras_skim.metrics.classes import measure_name
from keras_skim.metrics.tradeoff import ESCALATE_EVERYTHING, ESCALATE_NOTHING
from keras_skim.options import Options, Target
from keras_skim.policy import chain
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import UNFAMILIAR_GATE, Policy
from keras_skim.policy.rules import (
    Fixed,
    Kept,
    MaxDisagreement,
    MaxLoss,
    NoSample,
    Share,
    ThresholdRecord,
    ThresholdRule,
    Within,
)
from keras_skim.policy.targets import check_rows, shortfalls, spelled_targets, with_targets

_OPTIONS = ("threshold", "no_labels", "escalate", "max_loss", "recall", "precision", "llm_share")


@dataclass(frozen=True)
class Rule:
    """What the user asks of a model.

    Attributes:
        threshold: How to set the threshold.
        targets: The least recall or precision of some labels. They replace any earlier ones.
        llm_share: The share of all texts that should reach an LLM behind the reader.
        measure: What messages call the share of answers that match the rows' labels.
    """

    threshold: ThresholdRule
    targets: Sequence[Target] = ()
    llm_share: float | None = None
    measure: str = "accuracy"

    @classmethod
    def of(cls, options: Options, otherwise: ThresholdRule | None = None) -> Self:
        """Return the rule of `train`'s options. `otherwise` serves if they name no threshold."""
        threshold = otherwise or Within()
        if options.escalate is not None:
            threshold = Share(options.escalate)
        if options.max_loss is not None:
            threshold = MaxLoss(options.max_loss)
        return cls(
            threshold, options.targets, options.llm_share, measure_name(options.model_labelled)
        )

    @classmethod
    def for_saved_model(
        cls, own: ThresholdRule, current: float, has_data: bool, given: Mapping[str, Any]
    ) -> Self:
        """Check the options of `calibrate`.

        Args:
            own: The rule that set the model's threshold. It is kept if only targets are given.
            current: The model's threshold. It is kept if only `llm_share` is given.
            has_data: Whether the user gave any texts.
            given: The user's options, by name.
        """
        check_names(given, _OPTIONS)
        threshold, no_labels = given.get("threshold"), given.get("no_labels")
        options = Options.from_keywords(**{k: v for k, v in given.items() if k not in _OPTIONS[:2]})
        rule = cls.of(options, own if isinstance(own, Share | MaxLoss) else None)
        shares = options.escalate, options.max_loss, options.llm_share
        asked = options.targets or shares != (None, None, None)
        if options.llm_share is not None and options.escalate is None:
            rule = replace(rule, threshold=Within() if options.targets else Kept(current))
        if no_labels and (options.max_loss is None or options.targets):
            raise SkimError("--no-labels goes with --max-loss, and with no target for a label.")
        if threshold is not None and not (has_data or asked):
            value = checked_number("threshold", threshold)
            if not ESCALATE_EVERYTHING <= value <= ESCALATE_NOTHING:
                raise SkimError("--threshold is a number from -1 to 2.")
            return cls(Fixed(value))
        if threshold is not None or not (has_data and asked):
            raise SkimError(
                "Give DATA with --escalate SHARE, --max-loss SHARE, --llm-share SHARE, --recall or "
                "--precision, or give --threshold alone."
            )
        return cls(MaxDisagreement(options.max_loss)) if no_labels and options.max_loss else rule

    @property
    def needs_labels(self) -> bool:
        """Whether it looks at the rows' labels."""
        return bool(self.targets) or self.threshold.needs_labels

    @property
    def needs_reader(self) -> bool:
        """Whether it looks at the reader's answers."""
        return bool(self.targets) or self.threshold.needs_reader

    def checked_rows(
        self, rows: Rows, labels: list[str], policy: Policy
    ) -> tuple[Rows, Rows | None]:
        """Check that there are enough new rows, and return them with any that `--max-loss` needs.

        Its bound is valid only on rows that were not used for tuning. So when there are also
        targets to tune, half of the rows are set aside for it.
        """
        promise = None
        if self.llm_share is not None:
            if policy.llm is None:
                raise SkimError(
                    "--llm-share needs a model whose reader has an LLM behind it. Train one with "
                    "--reader llm:MODEL."
                )
            Share(self.llm_share).check(len(distinct(rows)), "--llm-share")
        if self.needs_labels:  # Copies of a text are no new evidence.
            rows = distinct(match_labels(rows, labels, "calibration", policy.multilabel))
        if self.targets:
            if policy.skim_familiarity is None:
                raise SkimError(
                    "This model is from before 0.4.0, and takes no target. Train it again."
                )
            if self.threshold.promises:
                rows, promise = hold_out(rows, len(rows) / 2, seed=0)
            targets = spelled_targets(self.targets, labels, policy.unknown)
            check_rows(targets, rows.counts(), "calibration")
        self.threshold.check(len(distinct(rows if promise is None else promise)))
        return rows, promise


class Calibration(NamedTuple):
    """What `calibrate` decided.

    Attributes:
        tuned_on: The texts that chose the offsets for the targets, if there were any targets.
        measured_on: The texts that set the threshold.
        shortfalls: What was asked and could not be met, in sentences.
    """

    policy: Policy
    threshold: float
    record: ThresholdRecord
    tuned_on: Sequence[str] = ()
    measured_on: Sequence[str] = ()
    shortfalls: Sequence[str] = ()


def calibrate(
    rule: Rule, labels: list[str], outcomes: Outcomes, promise: Outcomes | None = None
) -> Calibration:
    """Meet the rule's targets, and then set the threshold, since targets move the gates.

    Args:
        rule: What the user asks.
        labels: The model's labels.
        outcomes: Rows that the models did not learn from, under the model's policy so far.
        promise: Rows that only set the threshold. `--max-loss` needs them if `outcomes` are used
            for tuning, since its bound is not valid on those.
    """
    policy, tuned_on = outcomes.policy, outcomes.texts if rule.targets else ()
    problems: list[str | None] = []
    threshold: float | None = None
    if policy.llm:
        threshold, policy = _set_llm_threshold(rule, outcomes, promise)
        if policy.targets and not rule.targets and policy.llm != outcomes.policy.llm:
            problems.append(
                "The model's targets for recall or precision were met with the LLM's share as it "
                "is. Give them again in the same command."
            )
        outcomes = replace(outcomes, policy=policy)  # The device's gates stay as they are.
    if rule.targets:
        targets = spelled_targets(rule.targets, labels, policy.unknown)
        policy = with_targets(outcomes, targets, labels)
        problems += shortfalls(policy, rule.measure)
        outcomes = outcomes.under(policy)
    if promise is not None:
        outcomes = promise.under(policy)

    if threshold is None or rule.targets:
        threshold = rule.threshold.choose(outcomes)
    threshold = float(np.float32(max(threshold, policy.lowest_threshold)))
    record = ThresholdRecord(rule.threshold)
    if policy.llm:
        record = replace(record, llm={"threshold": policy.llm.threshold})
        if outcomes.reader.probabilities.size:
            share = np.mean((outcomes.gate > threshold) & outcomes.wants_llm).item()
            record = replace(record, llm={"threshold": policy.llm.threshold, "share": share})
    if len(outcomes):
        record = replace(
            record, rows=len(outcomes), share=np.mean(outcomes.gate > threshold).item()
        )
    if isinstance(rule.threshold, Within):
        gain, only = outcomes.trade_off.benefit.mean(), threshold == np.float32(UNFAMILIAR_GATE)
        record = replace(record, reader_gain=float(gain), only_unfamiliar=bool(only))
    problems.append(rule.threshold.shortfall(record))
    return Calibration(
        policy, threshold, record, tuned_on, outcomes.texts, [*filter(None, problems)]
    )


def _set_llm_threshold(
    rule: Rule, outcomes: Outcomes, promise: Outcomes | None
) -> tuple[float | None, Policy]:
    """Set the threshold of the LLM behind the reader, and the gate's if that comes with it."""
    threshold, asked = None, rule.threshold
    if rule.llm_share is not None and not rule.targets:
        threshold, outcomes = chain.thresholds_for_share(outcomes, asked, rule.llm_share)
    elif rule.llm_share is not None:  # Whatever the targets escalate, the share is not passed.
        outcomes = chain.with_llm_share(outcomes, ESCALATE_EVERYTHING, rule.llm_share)
    elif isinstance(asked, MaxLoss) and not rule.targets:
        own = outcomes if promise is None else promise.under(outcomes.policy)
        threshold, outcomes = chain.thresholds_for_promise(own, asked)
    elif isinstance(asked, MaxLoss | NoSample):
        # Targets are tuned for one threshold of the LLM, so a promise beside them cannot move it.
        outcomes = chain.with_llm_threshold(outcomes, ESCALATE_EVERYTHING)
    return threshold, outcomes.policy
