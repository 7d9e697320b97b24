"""The report's figures and examples, from both models' answers to labelled rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.classes import Counts
from keras_skim.metrics.confidence import calibration_error, confidence_buckets
from keras_skim.metrics.intervals import accuracy_interval, difference_interval
from keras_skim.metrics.tradeoff import TradeOff
from keras_skim.options import Use
from keras_skim.policy.answers import READER_ALONE, Answers
from keras_skim.policy.familiarity import UNFAMILIAR
from keras_skim.policy.outcomes import Outcomes
from keras_skim.report.by_label import Figures, label_figures
from keras_skim.runtime.cascade import Cascade

_EXAMPLES, _EXAMPLE_CHARS, _TIMED_TEXTS, _TIMED_SECONDS = 6, 400, 200, 0.5
_SUSPECTS = 20


@dataclass(frozen=True)
class Report:
    """The figures of `report.json`, and the example texts that only the page shows."""

    figures: Figures
    examples: dict[str, list[dict[str, Any]]]

    def suspect(self, rows: list[dict[str, Any]]) -> None:
        """Add likely label errors. Only the page has their texts."""
        self.figures["label_errors"] = [{k: v for k, v in x.items() if k != "text"} for x in rows]
        self.examples["suspects"] = [x | {"text": _cut(x["text"])} for x in rows[:_SUSPECTS]]


def build_report(
    cascade: Cascade,
    texts: list[str],
    outcomes: Outcomes,
    notes: Sequence[str] = (),
    out_of_fold: bool = False,
    model_labelled: bool = False,
) -> Report:
    """Measure a cascade by its outcomes on these texts.

    In the figures, `reader` stands for the answer that an escalated text gets. `out_of_fold`
    says that the outcomes are those of models fitted like the cascade's, and not its own. With
    `model_labelled`, the truth is a teacher's, so each accuracy is only agreement with it.

    Example:
        build_report(cascade, rows.texts, outcomes_on(cascade, rows)).figures["accuracy"]
    """
    info, sent = cascade.info, outcomes.gate > cascade.info.threshold
    answers = {
        "skim": outcomes.kept,
        "reader": outcomes.escalated,
        "cascade": outcomes.cascade(sent),
    }
    alone = replace(outcomes, policy=replace(outcomes.policy, weights=READER_ALONE))
    figures = {
        "model_id": info.model_id,
        "settings": info.settings,
        "threshold": info.threshold,
        "threshold_rule": info.threshold_rule,
        "weights": cascade.policy.weights._asdict(),
        "rows": len(outcomes),
        "out_of_fold": out_of_fold,
        "model_labelled": model_labelled,
        "escalated": float(sent.mean()),
        **_accuracies(outcomes, answers | {"reader_alone": alone.escalated}),
        **_trade_off(outcomes, alone.trade_off),
        **label_figures(cascade.labels, outcomes, answers, sent),
        **_costs(cascade, texts),
        "notes": list(notes),
    }
    if out_of_fold and "reader" in figures["microseconds"]:
        # The model has learned these texts, so it escalates too few of them.
        times = figures["microseconds"]
        times["cascade"] = times["skim"] + figures["escalated"] * (times["reader"] - times["skim"])
    return Report(figures, _examples(cascade.labels, texts, outcomes, sent))


def _accuracies(outcomes: Outcomes, answers: dict[str, Answers]) -> Figures:
    right = {name: outcomes.correct(value) for name, value in answers.items()}
    rows = np.arange(len(outcomes))
    best = {  # The highest score, and whether the row has that label.
        use: (answers[use].scores.max(1), outcomes.flags[rows, answers[use].scores.argmax(1)])
        for use in get_args(Use)
    }
    return {
        "accuracy": {name: float(value.mean()) for name, value in right.items()},
        "interval": {
            name: [float(end) for end in accuracy_interval(value.mean(), len(outcomes))]
            for name, value in right.items()
        },
        "loss_interval": difference_interval(right["reader"], right["cascade"]),
        "calibration_error": {use: calibration_error(*pair) for use, pair in best.items()},
        "buckets": confidence_buckets(*best["cascade"]),
    }


def _trade_off(outcomes: Outcomes, alone: TradeOff) -> Figures:
    curve = outcomes.trade_off
    return {
        "auc": {
            "gate": curve.auc,
            "naive": curve.naive_auc,
            "oracle": curve.oracle.auc,
            "gate_with_reader_alone": alone.auc,
            "naive_with_reader_alone": alone.naive_auc,
        },
        "curve": _curve(outcomes),
        "agreement": {
            "both_right": int((curve.skim_right & curve.reader_right).sum()),
            "only_skim": int((curve.benefit < 0).sum()),
            "only_reader": int((curve.benefit > 0).sum()),
            "both_wrong": int((~curve.skim_right & ~curve.reader_right).sum()),
        },
    }


def _curve(outcomes: Outcomes) -> dict[str, list[float]]:
    """Sample the curves at each whole percent."""
    trade_off, kept, escalated = outcomes.trade_off, outcomes.kept.chosen, outcomes.escalated.chosen
    shares, steps = np.arange(101) / 100, np.linspace(0, 1, len(trade_off) + 1)
    accuracy, oracle = (np.interp(shares, steps, t.curve) for t in (trade_off, trade_off.oracle))
    low, high = accuracy_interval(accuracy, len(trade_off))
    columns = {"share": shares, "accuracy": accuracy, "low": low, "high": high, "oracle": oracle}
    mixes = (np.where(outcomes.hardest(share)[:, None], escalated, kept) for share in shares)
    counts = [Counts.of(chosen, outcomes.flags) for chosen in mixes]
    columns |= {f1: np.array([getattr(c, f1) for c in counts]) for f1 in ("macro_f1", "micro_f1")}
    return {name: column.round(5).tolist() for name, column in columns.items()}


def _costs(cascade: Cascade, texts: list[str]) -> Figures:
    files = {"skim": cascade.files.skim, "reader": cascade.files.reader}
    # Another service would charge for being timed.
    uses = get_args(Use) if cascade.reader.concurrency == 1 else ("skim",)
    return {
        "bytes": {name: len(content) for name, content in files.items() if content},
        "microseconds": {use: _microseconds(cascade, texts, use) for use in uses},
    }


def _microseconds(cascade: Cascade, texts: list[str], use: Use) -> float:
    """Time `predict` on one text a call, as an app would use it."""
    sample = texts[:: 1 + len(texts) // _TIMED_TEXTS]
    for text in sample:  # The first text of each length starts an interpreter.
        cascade.predict([text], "skim")
    cascade.predict(sample[:1], "skim" if use == "skim" else "reader")
    started, count = time.perf_counter(), 0
    while count < len(sample) and time.perf_counter() - started < _TIMED_SECONDS:
        cascade.predict([sample[count]], use)
        count += 1
    return (time.perf_counter() - started) / count * 1e6


def _cut(text: str) -> str:
    return text if len(text) <= _EXAMPLE_CHARS else text[:_EXAMPLE_CHARS] + "…"


def _examples(
    labels: list[str], texts: list[str], outcomes: Outcomes, sent: NDArray[np.bool_]
) -> dict[str, list[dict[str, Any]]]:
    def named(flags: NDArray[np.bool_]) -> str:
        return " + ".join(compress(labels, flags)) or "(none)"

    def example(row: int) -> dict[str, Any]:
        text, models = texts[row], {"skim": outcomes.kept, "reader": outcomes.escalated}
        return {
            "text": _cut(text),
            "label": named(outcomes.flags[row]),
            **{name: (named(x.chosen[row]), x.scores[row].max()) for name, x in models.items()},
        }

    curve = outcomes.trade_off
    groups = {
        "kept": ~sent & curve.skim_right,
        "rescued": sent & (curve.benefit > 0),
        "missed": ~curve.skim_right & ~curve.reader_right,
        "unfamiliar": outcomes.kept.familiarity < UNFAMILIAR,
    }
    shuffled = np.random.default_rng(0).permutation(len(texts))
    return {
        name: [example(row) for row in shuffled[members[shuffled]][:_EXAMPLES]]
        for name, members in groups.items()
    }
