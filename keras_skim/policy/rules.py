"""The rules by which a threshold is set, and the record that a model keeps of its own."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import (
    ESCALATE_EVERYTHING,
    TradeOff,
    threshold_for_share,
    threshold_within,
)
from keras_skim.policy.outcomes import Outcomes

_TEXTS_EACH_SIDE = 10  # Of a threshold. With fewer, the share is often off by half of itself.


@dataclass(frozen=True)
class ThresholdRule(ABC):
    """A way to set the threshold.

    Attributes:
        needs_labels: It looks at the rows' labels.
        needs_reader: It looks at the reader's answers.
        promises: It gives a bound, which is valid only on rows that were not used for tuning.
    """

    needs_labels: ClassVar[bool] = False
    needs_reader: ClassVar[bool] = False
    promises: ClassVar[bool] = False

    @abstractmethod
    def choose(self, outcomes: Outcomes) -> float:
        """Return the threshold for texts like these."""

    @abstractmethod
    def describe(self, record: "ThresholdRecord") -> str:
        """Say in a sentence or two how the threshold was set."""

    def check(self, texts: int) -> None:
        """Refuse to go on with too few different texts."""
        return

    def shortfall(self, record: "ThresholdRecord") -> str | None:
        """Say how the threshold falls short of what was asked, if it does."""
        return None


@dataclass(frozen=True)
class Within(ThresholdRule):
    """The default: escalate enough to stay about this near the accuracy of escalating all."""

    within: float = 0.01
    needs_labels = needs_reader = True

    def choose(self, outcomes: Outcomes) -> float:
        """Return the threshold, which always escalates the unfamiliar texts."""
        each = (threshold_within(outcomes.gate, gains, self.within) for gains in outcomes.gains)
        return min(*each, outcomes.policy.highest_threshold)

    def describe(self, record: "ThresholdRecord") -> str:
        """Give the share escalated, or say why the reader is hardly used."""
        if record.share and not record.only_unfamiliar:
            margin = points(self.within)
            return f"{record.escalates()} rows, to stay within {margin} of escalating everything."
        gain = points(record.reader_gain) if record.reader_gain > 0 else "nothing"
        what = "Only unfamiliar texts are" if record.only_unfamiliar else "Nothing is"
        return f"{what} escalated: the reader added {gain} on {record.rows:,} calibration rows."


@dataclass(frozen=True)
class Share(ThresholdRule):
    """`--escalate`: escalate about this share of texts."""

    escalate: float

    def choose(self, outcomes: Outcomes) -> float:
        """Return the threshold whose share is nearest."""
        return threshold_for_share(outcomes.gate, self.escalate)

    def describe(self, record: "ThresholdRecord") -> str:
        """Give the share that was reached, and the one that was asked for."""
        return f"{record.escalates()} rows (target {self.escalate:.1%})."

    def check(self, texts: int, option: str = "--escalate") -> None:
        """Ask for ten texts on each side of the threshold."""
        rarer = min(self.escalate, 1 - self.escalate)
        if texts < (needed := math.ceil(round(_TEXTS_EACH_SIDE / rarer, 6)) if rarer else 1):
            raise SkimError(
                f"{option} {self.escalate:g} takes at least {needed:,} different texts, and "
                f"there are {texts:,}. Pass more texts like those that your users type."
            )

    def shortfall(self, record: "ThresholdRecord") -> str | None:
        """Say so if equal gates keep the share far from the one that was asked for."""
        if abs((record.share or 0) - self.escalate) <= min(self.escalate, 1 - self.escalate) / 2:
            return None
        return (
            f"Too many of these texts are alike to escalate {self.escalate:.0%} of them: the "
            f"nearest share is {record.share:.0%}. Pass more different texts, or ask for that "
            "share."
        )


@dataclass(frozen=True)
class MaxLoss(ThresholdRule):
    """`--max-loss`: with 95% confidence, lose at most this much against escalating all."""

    max_loss: float
    needs_labels = needs_reader = promises = True

    def choose(self, outcomes: Outcomes) -> float:
        """Return the highest threshold that keeps the promise."""
        from keras_skim.policy.promise import threshold_for_promise  # SciPy is slow to import.

        highest = outcomes.policy.highest_threshold
        return min(threshold_for_promise(t, self.max_loss, highest) for t in self._curves(outcomes))

    def describe(self, record: "ThresholdRecord") -> str:
        """State the promise."""
        near = f"on texts like them is within {points(self.max_loss)} of"
        promise = f"the cascade {near} escalating everything"
        if record.llm:
            promise = f"the whole chain {near} sending them all to the LLM"
        return f"{record.escalates()} rows. With 95% confidence, {promise}."

    def check(self, texts: int) -> None:
        """Ask for enough rows to make the promise if none of them is lost."""
        from keras_skim.policy.promise import check_rows

        check_rows(texts, self.max_loss)

    def samples(self, outcomes: Outcomes) -> Sequence[list[int]]:
        """Return the sets of rows on each of which the promise must hold."""
        return [[*range(len(outcomes))]]

    def _curves(self, outcomes: Outcomes) -> Sequence[TradeOff]:
        return [outcomes.trade_off]


@dataclass(frozen=True)
class MaxDisagreement(MaxLoss):
    """`--max-loss --no-labels`: the same bound on the answers that differ from the reader's."""

    no_labels: bool = True
    needs_labels = False

    def describe(self, record: "ThresholdRecord") -> str:
        """State the promise."""
        return (
            f"{record.escalates()} texts. With 95% confidence, at most {self.max_loss:.1%} of "
            f"texts like them get another answer than the {'LLM' if record.llm else 'reader'}'s."
        )

    def samples(self, outcomes: Outcomes) -> Sequence[list[int]]:
        """Make the promise hold both with the copies of a text and without them.

        Copies are no new evidence, yet a common text is a larger part of the traffic.
        """
        from keras_skim.data.sampling import fingerprint

        once = [*{fingerprint(text): row for row, text in enumerate(outcomes.texts)}.values()]
        return [once, *super().samples(outcomes)]

    def _curves(self, outcomes: Outcomes) -> Sequence[TradeOff]:
        agree = (outcomes.kept.chosen == outcomes.escalated.chosen).all(1)
        return [
            TradeOff(outcomes.gate[x], agree[x], np.ones_like(agree[x]))
            for x in self.samples(outcomes)
        ]


@dataclass(frozen=True)
class Fixed(ThresholdRule):
    """`--threshold`: this very value."""

    threshold: float

    def choose(self, outcomes: Outcomes) -> float:
        """Return the value."""
        return self.threshold

    def describe(self, record: "ThresholdRecord") -> str:
        """Say that nothing was measured."""
        return "The threshold was given by its value, and was not measured on any rows."


@dataclass(frozen=True)
class Kept(ThresholdRule):
    """`--llm-share` by itself: keep the threshold, unless that share needs a lower one."""

    kept: float

    def choose(self, outcomes: Outcomes) -> float:
        """Return the threshold as it is."""
        return self.kept

    def describe(self, record: "ThresholdRecord") -> str:
        """Give the share that it escalates."""
        return f"{record.escalates()} rows."


@dataclass(frozen=True)
class NoSample(ThresholdRule):
    """Escalate everything, because the rows were made up and say nothing about real traffic."""

    no_sample: bool = True

    def choose(self, outcomes: Outcomes) -> float:
        """Return the threshold under every gate."""
        return ESCALATE_EVERYTHING

    def describe(self, record: "ThresholdRecord") -> str:
        """Say why every text is escalated."""
        return "Every text is escalated, since no sample of traffic has set a threshold yet."


# In JSON a rule is its own fields, as every release has written it. The first that fits is meant.
_RULES: tuple[type[ThresholdRule], ...] = (
    NoSample,
    Kept,
    Fixed,
    MaxDisagreement,
    MaxLoss,
    Share,
    Within,
)


@dataclass(frozen=True)
class ThresholdRecord:
    """How a model's threshold was set.

    Attributes:
        rule: The rule that set it.
        rows: On how many rows.
        share: The share of those rows that it escalates, if there were any.
        reader_gain: The accuracy that escalating all of them gained, if the rule measured that.
        only_unfamiliar: It escalates no texts but the unfamiliar ones.
        previous: The threshold before the last `calibrate` and its record, to go back to.
        llm: For an LLM behind the reader: its `threshold`, and its `share` of the rows.
    """

    rule: ThresholdRule
    rows: int = 0
    share: float | None = None
    reader_gain: float = 0
    only_unfamiliar: bool = False
    previous: "tuple[float, ThresholdRecord] | None" = None
    llm: dict[str, float] | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Undo `to_json`."""
        kind = next((k for k in _RULES if all(f.name in stored for f in fields(k))), Within)
        own = {f.name: stored[f.name] for f in fields(cls)[1:] if f.name in stored}
        if previous := own.get("previous"):
            own["previous"] = previous["threshold"], cls.from_json(previous["rule"])
        return cls(kind(**{f.name: stored[f.name] for f in fields(kind)}), **own)

    def to_json(self) -> dict[str, Any]:
        """Return the `threshold_rule` of `model.json` and `report.json`."""
        stored = asdict(self.rule)
        if self.rows:
            stored |= {"rows": self.rows, "share": self.share}
        if isinstance(self.rule, Within):
            stored["reader_gain"] = self.reader_gain
        if self.only_unfamiliar:
            stored["only_unfamiliar"] = True
        if self.llm:
            stored["llm"] = self.llm
        if self.previous:
            stored["previous"] = {"threshold": self.previous[0], "rule": self.previous[1].to_json()}
        return stored

    def describe(self) -> str:
        """Say how the threshold was set."""
        share = (self.llm or {}).get("share")
        llm = "" if share is None else f" {share:.1%} of all the rows go on to the LLM."
        return self.rule.describe(self) + llm

    def escalates(self) -> str:
        """Return the words with which most descriptions start."""
        return f"The threshold escalates {self.share:.1%} of its {self.rows:,} calibration"


def threshold_name(threshold: float) -> str:
    """Write a threshold, and say what one outside the gate's range does."""
    effect = " (escalating nothing)" * (threshold >= 1) + " (escalating all)" * (threshold < 0)
    return f"{threshold:.4g}{effect}"


def points(fraction: float) -> str:
    """Write a difference between accuracies, such as `1.5 points` for 0.015."""
    size = f"{fraction * 100:.1f}".removesuffix(".0")
    return "1 point" if size == "1" else f"{size} points"
