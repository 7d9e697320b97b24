"""Setting a model's threshold and policy, on the scores of its own quantized files."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from keras_skim.data.rows import Rows
from keras_skim.data.splits import copies, distinct, fingerprint, match_labels
from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import (
    ESCALATE_NOTHING,
    Floats,
    TradeOff,
    threshold_for_share,
    threshold_within,
)
from keras_skim.policy.answers import UNFAMILIAR_GATE, Policy
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.task import Truth
from keras_skim.readers.cached import CachedReader
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.skim_file import policy_constants, with_constants

DEFAULT_TOLERANCE = 0.01
_TEXTS_EACH_SIDE = 10  # Of a threshold. With fewer, the share is often off by half of itself.


def outcomes_on(cascade: Cascade, rows: Rows, role: str = "calibration") -> Outcomes:
    """Run both models on labelled rows. `role` names the rows in an error."""
    policy = cascade.policy
    truth = match_labels(rows, cascade.labels, role, policy.multilabel).truth(cascade.labels)
    return _outcomes(cascade, rows.texts, truth)


def with_policy(cascade: Cascade, policy: Policy) -> Cascade:
    """Put a policy in the model, and its part of it in the skim file."""
    constants = policy_constants(policy, len(cascade.labels) - policy.unknown)
    settings = cascade.info.settings | {"gate": "decision" if policy.head else "threshold"}
    info = replace(cascade.info, policy=policy, settings=settings)
    return cascade.changed(info=info, skim=with_constants(cascade.files.skim, constants))


def at_default_point(cascade: Cascade, trade_off: TradeOff) -> Cascade:
    """Escalate the unfamiliar texts, and enough that accuracy is very likely within a point."""
    threshold = threshold_within(trade_off, DEFAULT_TOLERANCE)
    rule = {"within": DEFAULT_TOLERANCE, "reader_gain": float(trade_off.benefit.mean())}
    if threshold > _highest(cascade):
        threshold, rule["only_unfamiliar"] = UNFAMILIAR_GATE, True
    return _set_on(cascade, threshold, trade_off.gate, **rule)


def at_share(cascade: Cascade, gate: Floats, share: float) -> Cascade:
    """Escalate about this share of texts whose gates are like these.

    Example:
        at_share(cascade, cascade.skim(texts).gate, 0.2).save("runs/reviews")
    """
    return _set_on(cascade, threshold_for_share(gate, share), gate, escalate=share)


def at_share_of_texts(cascade: Cascade, texts: list[str], gate: Floats, share: float) -> Cascade:
    """Escalate about this share of texts like these, by their gates, if they are enough to tell."""
    rarer = min(share, 1 - share)
    needed = math.ceil(round(_TEXTS_EACH_SIDE / rarer, 6)) if rarer else 1
    if (count := len(set(map(fingerprint, texts)))) < needed:
        raise SkimError(
            f"--escalate {share:g} takes at least {needed:,} different texts, and there are "
            f"{count:,}. Pass more texts like those that your users type."
        )
    moved = at_share(cascade, gate, share)
    if abs((nearest := moved.info.threshold_rule["share"]) - share) > rarer / 2:
        raise SkimError(
            f"Too many of these texts are alike to escalate {share:.0%} of them: the nearest share "
            f"is {nearest:.0%}. Pass more different texts, or ask for that share."
        )
    return moved


def at_promise(cascade: Cascade, rows: Rows, max_loss: float) -> Cascade:
    """Escalate as little as keeps the promise. The model must not have learned from the rows.

    Copies of a text are no new evidence, so each text counts once.
    """
    from keras_skim.policy.promise import threshold_for_promise

    trade_off = outcomes_on(cascade, distinct(rows)).trade_off
    threshold = threshold_for_promise(trade_off, max_loss, _highest(cascade))
    return _set_on(cascade, threshold, trade_off.gate, max_loss=max_loss)


def at_agreement(cascade: Cascade, texts: list[str], max_loss: float) -> Cascade:
    """Escalate as little as keeps the share of answers that differ from the reader's in bounds.

    Copies of a text are no new evidence, yet a common text is a larger part of the traffic. So the
    promise must hold both with them and without them.
    """
    from keras_skim.policy.promise import check_rows, threshold_for_promise

    firsts = [group[0] for group in copies(Rows(texts, texts))]
    check_rows(len(firsts), max_loss)
    outcomes = _outcomes(cascade, texts, np.zeros(len(texts), int))  # No truth is looked at.
    agree = (outcomes.kept.chosen == outcomes.escalated.chosen).all(1)
    curves = (TradeOff(outcomes.gate[x], agree[x], np.ones_like(agree[x])) for x in (firsts, ...))
    threshold = min(threshold_for_promise(curve, max_loss, _highest(cascade)) for curve in curves)
    return _set_on(cascade, threshold, outcomes.gate, max_loss=max_loss, no_labels=True)


def at_threshold(cascade: Cascade, threshold: float, rule: dict[str, Any]) -> Cascade:
    """Put a threshold in the skim file, and record how it was chosen."""
    threshold = float(np.float32(threshold))
    info = replace(cascade.info, threshold=threshold, threshold_rule=rule)
    return cascade.changed(
        info=info, skim=with_constants(cascade.files.skim, {"threshold": threshold})
    )


def _highest(cascade: Cascade) -> float:
    """Return the highest threshold that escalates the texts that always should be."""
    return UNFAMILIAR_GATE if cascade.policy.escalates_unfamiliar else ESCALATE_NOTHING


def _outcomes(cascade: Cascade, texts: list[str], truth: Truth) -> Outcomes:
    reader, skimmed = cascade.reader, cascade.skim(texts)
    reading = (reader if isinstance(reader, CachedReader) else CachedReader(reader)).assess(texts)
    logits, familiar = cascade.policy.undecided(skimmed.scores, skimmed.familiarity)
    return Outcomes(truth, skimmed.gate, logits, reading, cascade.policy, familiar)


def _set_on(cascade: Cascade, threshold: float, gate: Floats, **rule: float) -> Cascade:
    rule |= {"rows": len(gate), "share": float(np.mean(gate > threshold))}
    return at_threshold(cascade, threshold, rule)
