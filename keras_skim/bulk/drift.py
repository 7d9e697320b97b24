"""Telling when a file's texts are unlike those on which the model was calibrated."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from keras_skim.errors import SkimError
from keras_skim.policy.familiarity import UNFAMILIAR
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.results import Result

# Far more is at least this many points more, three times the odds, and four standard errors.
_POINTS, _ODDS, _ERRORS, _FEWEST_TEXTS = 0.1, 3, 4, 20


def tally(cascade: Cascade, results: Sequence[Result]) -> Counter[str]:
    """Count the `rows`, and those that are `unfamiliar`, `escalated` or `fallbacks`."""
    threshold = cascade.skim.threshold
    return Counter(
        rows=len(results),
        fallbacks=sum(r.source == "fallback" for r in results),
        escalated=sum(r.gate > threshold for r in results),
        unfamiliar=sum(r.familiarity is not None and r.familiarity < UNFAMILIAR for r in results),
    )


def drift_line(cascade: Cascade, counts: Counter[str]) -> str | None:
    """Return a warning if far more texts are unfamiliar or escalated than at calibration."""
    rows = counts["rows"]
    found = [
        f"{counts[name] / rows:.0%} of the texts are {name}, against {usual:.0%}"
        for name, usual in _usual_shares(cascade).items()
        if rows >= _FEWEST_TEXTS and _far_above(counts[name] / rows, usual, rows)
    ]
    if not found:
        return None
    return f"Drift: {' and '.join(found)} at calibration. Measure the model on texts like these."


def _usual_shares(cascade: Cascade) -> dict[str, float]:
    shares = {"unfamiliar": cascade.skim.info.get("reject")}
    with suppress(SkimError):  # A skim file by itself does not say how its threshold was set.
        shares["escalated"] = cascade.info.threshold_rule.share
    return {name: share for name, share in shares.items() if share is not None}


def _far_above(share: float, usual: float, rows: int) -> bool:
    error = math.sqrt(usual * (1 - usual) / rows)
    odds = share * (1 - usual) >= _ODDS * usual * (1 - share)
    return odds and share - usual >= max(_POINTS, _ERRORS * error)
