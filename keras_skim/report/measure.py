"""Measuring the exported files on labelled rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.data.splits import match_labels
from keras_skim.metrics.confidence import calibration_error, confidence_buckets
from keras_skim.metrics.intervals import accuracy_interval, difference_interval
from keras_skim.metrics.tradeoff import TradeOff
from keras_skim.options import Use
from keras_skim.runtime.local import LocalCascade

Figures = dict[str, Any]
Ids = NDArray[np.int_]

_EXAMPLES, _EXAMPLE_CHARS, _TIMED_TEXTS, _TIMED_SECONDS = 6, 400, 200, 3


@dataclass(frozen=True)
class Report:
    """The figures of `report.json`, and the example texts that only the page shows."""

    figures: Figures
    examples: dict[str, list[dict[str, Any]]]


def build_report(cascade: LocalCascade, rows: Rows, notes: Sequence[str] = ()) -> Report:
    """Run both models on every row. `reader` stands for the answer that an escalated text gets."""
    truth = match_labels(rows, cascade.labels, "test").label_ids(cascade.labels)
    skim, gate, fired = cascade.skim(rows.texts)
    alone = cascade.reader(rows.texts)
    reader, sent = cascade.escalated_scores(skim, alone), fired > 0
    scores = {
        "skim": skim,
        "reader": reader,
        "cascade": np.where(sent[:, None], reader, skim),
        "reader_alone": alone,
    }
    answers = {name: value.argmax(1) for name, value in scores.items()}
    right = {name: answer == truth for name, answer in answers.items()}
    trade_off = TradeOff(gate, right["skim"], right["reader"])
    unmixed = TradeOff(gate, right["skim"], right["reader_alone"])
    info, files = cascade.info, {"skim": cascade.files.skim, "reader": cascade.files.reader}
    figures = {
        "model_id": info.model_id,
        "settings": info.settings,
        "threshold": info.threshold,
        "threshold_rule": info.threshold_rule,
        "weights": cascade.weights,
        "rows": len(rows),
        "accuracy": {name: float(value.mean()) for name, value in right.items()},
        "interval": {
            name: [float(end) for end in accuracy_interval(value.mean(), len(rows))]
            for name, value in right.items()
        },
        "loss_interval": difference_interval(right["reader"], right["cascade"]),
        "escalated": float(sent.mean()),
        "auc": {
            "gate": trade_off.auc,
            "naive": trade_off.naive_auc,
            "oracle": trade_off.oracle.auc,
            "gate_with_reader_alone": unmixed.auc,
            "naive_with_reader_alone": unmixed.naive_auc,
        },
        "calibration_error": {
            name: calibration_error(scores[name].max(1), right[name]) for name in get_args(Use)
        },
        "curve": _curve(trade_off),
        "buckets": confidence_buckets(scores["cascade"].max(1), right["cascade"]),
        "agreement": {
            "both_right": int((right["skim"] & right["reader"]).sum()),
            "only_skim": int((trade_off.benefit < 0).sum()),
            "only_reader": int((trade_off.benefit > 0).sum()),
            "both_wrong": int((~right["skim"] & ~right["reader"]).sum()),
        },
        "classes": _classes(cascade.labels, truth, answers, sent),
        "bytes": {name: len(content) for name, content in files.items() if content},
        "microseconds": {use: _microseconds(cascade, rows.texts, use) for use in get_args(Use)},
        "notes": list(notes),
    }
    groups = {
        "kept": ~sent & right["skim"],
        "rescued": sent & (trade_off.benefit > 0),
        "missed": ~right["skim"] & ~right["reader"],
    }
    shuffled = np.random.default_rng(0).permutation(len(rows))
    examples = {
        name: [
            {
                "text": _shortened(rows.texts[i]),
                "label": cascade.labels[truth[i]],
                **{
                    m: (cascade.labels[answers[m][i]], scores[m][i].max())
                    for m in ("skim", "reader")
                },
            }
            for i in shuffled[members[shuffled]][:_EXAMPLES]
        ]
        for name, members in groups.items()
    }
    return Report(figures, examples)


def _curve(trade_off: TradeOff) -> dict[str, list[float]]:
    """Sample the curves at each whole percent."""
    shares, steps = np.arange(101) / 100, np.linspace(0, 1, len(trade_off) + 1)
    accuracy, oracle = (np.interp(shares, steps, t.curve) for t in (trade_off, trade_off.oracle))
    low, high = accuracy_interval(accuracy, len(trade_off))
    columns = {"share": shares, "accuracy": accuracy, "low": low, "high": high, "oracle": oracle}
    return {name: column.round(5).tolist() for name, column in columns.items()}


def _classes(
    labels: list[str], truth: Ids, answers: dict[str, Ids], sent: NDArray[np.bool_]
) -> list[Figures]:
    def share(values: NDArray[np.bool_]) -> float | None:
        return float(values.mean()) if len(values) else None

    classes = []
    for number, label in enumerate(labels):
        members = truth == number
        classes.append(
            {
                "label": label,
                "rows": int(members.sum()),
                "recall": {use: share(answers[use][members] == number) for use in get_args(Use)},
                "precision": share(members[answers["cascade"] == number]),
                "escalated": share(sent[members]),
            }
        )
    return classes


def _microseconds(cascade: LocalCascade, texts: list[str], use: Use) -> float:
    """Time `predict` on one text a call, as an app would use it."""
    sample = texts[:: 1 + len(texts) // _TIMED_TEXTS]
    for text in sample:  # The first text of each length starts an interpreter.
        cascade.predict([text], "skim")
    cascade.predict(sample[:1], use)
    started, count = time.perf_counter(), 0
    while count < len(sample) and time.perf_counter() - started < _TIMED_SECONDS:
        cascade.predict([sample[count]], use)
        count += 1
    return (time.perf_counter() - started) / count * 1e6


def _shortened(text: str) -> str:
    return text if len(text) <= _EXAMPLE_CHARS else text[:_EXAMPLE_CHARS] + "…"
