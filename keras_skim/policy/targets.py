"""Moving a label's decision until its recall or precision very likely holds on new rows.

A target must hold for the skim model alone, for escalating everything, and at shares between. So
it covers fallbacks, and outlasts a move of the threshold.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from scipy.stats import beta

from keras_skim.errors import SkimError
from keras_skim.metrics.classes import Counts
from keras_skim.metrics.tradeoff import Flags, Floats
from keras_skim.options import Target
from keras_skim.policy.familiarity import UNFAMILIAR
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import Policy
from keras_skim.text.labels import LabelIndex

# Recall only rises with the offset, so its bound is exact. Precision is tested at many offsets,
# each of which is a chance to be lucky.
_RISKS = {"recall": 0.08, "precision": 0.03}
_SHARES = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
_MOVES = np.array(sorted(np.arange(-800, 801) / 25, key=abs))  # The smallest first.
# The skim model answers every fallback, so it must keep this share of its accuracy. A target is
# lowered in these steps until it does.
_LEAST_KEPT, _LOWERED = 2 / 3, np.linspace(0.95, 0, 20)
_LABELS_SHOWN = 6
_PASSES = 4  # Moving one label can take rows from another that has a target.


def spelled_targets(targets: Sequence[Target], labels: list[str], unknown: bool) -> list[Target]:
    """Spell the targets' labels as a model does. With `unknown`, its last label takes none."""
    spelled = []
    for target in targets:
        if (position := LabelIndex(labels).find(target.label)) is None:
            close = get_close_matches(target.label, labels, 8, cutoff=0)
            raise SkimError(f"{target} names no label. There are {', '.join(map(repr, close))}.")
        if unknown and position == len(labels) - 1:
            raise SkimError(f"{target} names the unknown label, which --reject sets.")
        spelled.append(target._replace(label=labels[position]))
    return spelled


def check_rows(targets: Sequence[Target], rows: dict[str, int], role: str) -> None:
    """Refuse a target if its label has too few rows to confirm it, even with every answer right."""
    for target in targets:
        count, risk = rows.get(target.label, 0), _RISKS[target.measure]
        if (nearest := risk ** (1 / count) if count else 0) < target.share:
            needed = math.ceil(math.log(risk) / math.log(target.share))
            instead = target.at_most(nearest)
            raise SkimError(
                f"Too few rows to tell: {target} takes at least {needed:,} {role} rows of that "
                f"label, and there are {count:,}. Add rows"
                + (f", or ask for the nearest that they can show: {instead}." if count else ".")
            )


def with_targets(outcomes: Outcomes, targets: Sequence[Target], labels: list[str]) -> Policy:
    """Return the policy that meets the targets with the least change, or else comes nearest.

    They replace any earlier ones. The policy's `targets` record what was reached, and its cost.
    """
    count, (skim, reader) = outcomes.logits.shape[1], outcomes.policy.default_offsets
    zeros = [0.0] * count
    policy = replace(outcomes.policy, skim_offsets=skim or zeros, reader_offsets=reader or zeros)
    before = outcomes.under(replace(policy, head=False))
    after = _with_targets_met(before, targets, labels)
    record: dict[str, Any] = {}
    for part in _LOWERED:
        if after.trade_off.skim_right.sum() >= _LEAST_KEPT * before.trade_off.skim_right.sum():
            break
        record.setdefault("refused_cost", _cost(before, after, labels))
        after = _with_targets_met(
            before, [t._replace(share=t.share * part) for t in targets], labels
        )
    asked = [
        {**target._asdict(), "bound": _worst_bound(after, labels.index(target.label), target)}
        for target in targets
    ]
    whole = {"asked": asked, "rows": len(after), "cost": _cost(before, after, labels), **record}
    return replace(after.policy, targets=whole)


def target_lines(record: Mapping[str, Any], measure: str) -> list[str]:
    """Say what a policy's `targets` promise, and what they cost in the `measure` of answers."""
    if not record:
        return []
    lines = [
        f"{_target(asked)}: on texts like its {record['rows']:,} calibration rows, "
        f"{asked['measure']} is very likely at least {asked['bound']:.1%}, whichever model answers."
        for asked in record["asked"]
    ]
    lines.append(f"The cost on those rows: {_cost_sentence(record['cost'], measure)}.")
    changes = sorted(record["cost"]["labels"].items(), key=lambda x: -np.ptp(x[1]["recall"]))
    return lines + [
        "  {!r}, when escalated: recall {:.1%} to {:.1%}, precision {:.1%} to {:.1%}.".format(
            label, *change["recall"], *change["precision"]
        )
        for label, change in changes[:_LABELS_SHOWN]
    ]


def shortfalls(policy: Policy, measure: str) -> list[str]:
    """Name each of the policy's targets that was not met, with the nearest that was, and why."""
    lines = []
    for asked in policy.targets.get("asked", ()):
        if asked["bound"] >= (target := _target(asked)).share:
            continue
        why = "on these rows. More rows may show more."
        if cost := policy.targets.get("refused_cost"):
            why = (
                "without wrecking the skim model, which answers whenever the server cannot: "
                f"{_cost_sentence(cost, measure)}. Train with more rows of {target.label!r}."
            )
        elif policy.unknown and target.measure == "recall":
            why += " Some of its texts get the unknown label, so a lower --reject may help."
        nearest = target.at_most(asked["bound"])
        lines.append(f"{target} cannot be met {why} The nearest that can is {nearest}.")
    return lines


def _target(asked: Mapping[str, Any]) -> Target:
    return Target(asked["measure"], asked["label"], asked["share"])


def _cost_sentence(cost: Mapping[str, Any], measure: str) -> str:
    models = {"skim_accuracy": "on the device", "accuracy": "with every text escalated"}
    return f"{measure} goes " + ", and ".join(
        f"from {cost[key][0]:.1%} to {cost[key][1]:.1%} {where}"
        for key, where in models.items()
        if key in cost  # 0.4.0 recorded only the second.
    )


def _with_targets_met(outcomes: Outcomes, targets: Sequence[Target], labels: list[str]) -> Outcomes:
    wanted = {labels.index(t.label): [x for x in targets if x.label == t.label] for t in targets}
    for _ in range(_PASSES if len(wanted) > 1 else 1):
        for label, own in wanted.items():
            for model in ("skim_offsets", "reader_offsets"):
                outcomes = _with_offset_moved(outcomes, model, label, own)
    return outcomes


def _with_offset_moved(
    outcomes: Outcomes, model: str, label: int, targets: list[Target]
) -> Outcomes:
    """Make the smallest move of one model's offset that leaves the least shortfall."""
    policy, has = outcomes.policy, outcomes.flags[:, label]
    offsets, of_skim = np.array(getattr(policy, model)), model == "skim_offsets"
    logits = outcomes.logits if of_skim else outcomes.combined
    margins = policy.task.margins(logits + offsets)[:, label]
    if policy.unknown:
        familiarity = (outcomes.kept if of_skim else outcomes.escalated).familiarity
        margins[familiarity < UNFAMILIAR] = -np.inf

    def above(rows: Flags) -> Floats:
        return rows.sum() - np.searchsorted(np.sort(margins[rows]), -_MOVES, "right")

    shortfall = np.zeros(len(_MOVES))
    for moving in map(outcomes.hardest, (1,) if of_skim else _SHARES[1:]):
        fixed = outcomes.kept.chosen[:, label] & ~moving
        given, hits = fixed.sum() + above(moving), (fixed & has).sum() + above(moving & has)
        for target in targets:
            bound = _lower_bound(target, hits, given, has.sum())
            shortfall = np.maximum(shortfall, target.share - bound)
    offsets[label] += _MOVES[shortfall.argmin()]
    changed: dict[str, Any] = {model: offsets.tolist()}
    return outcomes.under(replace(policy, **changed))


def _worst_bound(outcomes: Outcomes, label: int, target: Target) -> float:
    """Return the target's lowest confidence bound over all the shares that may be escalated."""
    each = (outcomes.cascade(outcomes.hardest(share)).chosen for share in _SHARES)
    counts = (Counts.of(chosen[:, label], outcomes.flags[:, label]) for chosen in each)
    return float(min(_lower_bound(target, c.hits, c.given, c.actual) for c in counts))


def _lower_bound(target: Target, hits: Any, given: Any, actual: Any) -> Floats:
    """Return the one-sided Clopper-Pearson bound."""
    trials = actual if target.measure == "recall" else given
    return beta.ppf(_RISKS[target.measure], np.maximum(hits, 1), trials - hits + 1) * (hits > 0)


def _cost(before: Outcomes, after: Outcomes, labels: list[str]) -> dict[str, Any]:
    """Compare each model's accuracy, and each label's figures with every text escalated."""
    counts = [Counts.of(each.escalated.chosen, each.flags) for each in (before, after)]
    changed = (np.array(counts[0]) != np.array(counts[1])).any(0) & (counts[0].actual > 0)
    return {
        "accuracy": [float(each.trade_off.reader_right.mean()) for each in (before, after)],
        "skim_accuracy": [float(each.trade_off.skim_right.mean()) for each in (before, after)],
        "labels": {
            labels[n]: {
                "recall": [float(c.hits[n] / c.actual[n]) for c in counts],
                "precision": [float(c.hits[n] / max(c.given[n], 1)) for c in counts],
            }
            for n in np.flatnonzero(changed).tolist()
        },
    }
