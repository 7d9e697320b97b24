"""What `train` and `calibrate` decided, in words: the threshold and the targets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from keras_skim.options import Target

_NAMED = 3


def threshold_sentence(rule: Mapping[str, float]) -> str:
    """Say how the threshold was set."""
    if "no_sample" in rule:
        return "Every text is escalated, since no sample of traffic has set a threshold yet."
    if "threshold" in rule:
        return "The threshold was given by its value, and was not measured on any rows."
    share = f"{rule['share']:.1%} of its {rule['rows']:,}"
    if "no_labels" in rule:
        return (
            f"The threshold escalates {share} calibration texts. With 95% confidence, at most "
            f"{rule['max_loss']:.1%} of texts like them get another answer than the reader's."
        )
    if "max_loss" in rule:
        return (
            f"The threshold escalates {share} calibration rows. With 95% confidence, accuracy on "
            f"texts like them is within {points(rule['max_loss'])} of escalating everything."
        )
    part = "calibration" if "escalate" in rule else "validation"
    rows = "out-of-fold answers" if rule.get("out_of_fold") else f"{part} rows"
    if "escalate" in rule:
        return f"The threshold escalates {share} {rows} (target {rule['escalate']:.1%})."
    if rule["share"] == 0 or rule.get("only_unfamiliar"):
        gain = points(rule["reader_gain"]) if rule["reader_gain"] > 0 else "nothing"
        what = "Only unfamiliar texts are" if rule.get("only_unfamiliar") else "Nothing is"
        return f"{what} escalated: the reader added {gain} on {rule['rows']:,} {rows}."
    return (
        f"The threshold escalates {share} {rows}, to stay within "
        f"{points(rule['within'])} of escalating everything."
    )


def threshold_name(threshold: float) -> str:
    """Write a threshold, and say what one outside the gate's range does."""
    effect = " (escalating nothing)" * (threshold >= 1) + " (escalating all)" * (threshold < 0)
    return f"{threshold:.4g}{effect}"


def target_lines(targets: Mapping[str, Any]) -> list[str]:
    """Say what the targets promise, and what they cost. `targets` is a policy's record."""
    if not targets:
        return []
    lines = [
        f"{_target(asked)}: on texts like its {targets['rows']:,} calibration rows, "
        f"{asked['measure']} is very likely at least {asked['bound']:.1%}, whichever model answers."
        for asked in targets["asked"]
    ]
    cost = targets["cost"]
    if not cost["labels"]:
        return [*lines, "With every text escalated, that changes no answer on those rows."]
    lines.append(
        "The cost on those rows, with every text escalated: accuracy goes from "
        "{:.1%} to {:.1%}.".format(*cost["accuracy"])
    )
    changes = sorted(cost["labels"].items(), key=lambda pair: -abs(np.diff(pair[1]["recall"])[0]))
    return lines + [
        "  {!r}: recall {:.1%} to {:.1%}, precision {:.1%} to {:.1%}.".format(
            label, *change["recall"], *change["precision"]
        )
        for label, change in changes[: 2 * _NAMED]
    ]


def unmet(targets: Mapping[str, Any]) -> list[tuple[Target, Target]]:
    """Return each target of a policy's record that could not be met, with the nearest that was."""
    records = (asked for asked in targets.get("asked", ()) if asked["bound"] < asked["share"])
    return [(_target(asked), _target(asked).at_most(asked["bound"])) for asked in records]


def points(fraction: float) -> str:
    """Write a difference between accuracies."""
    size = f"{fraction * 100:.1f}".removesuffix(".0")
    return "1 point" if size == "1" else f"{size} points"


def _target(asked: Mapping[str, Any]) -> Target:
    return Target(asked["measure"], asked["label"], asked["share"])
