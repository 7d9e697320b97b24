"""Measuring a cascade, from both of its models' answers to labelled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from keras_skim.data.rows import Rows
from keras_skim.evaluation.answer_key import AnswerKey
from keras_skim.evaluation.by_label import label_figures, share
from keras_skim.evaluation.costs import microseconds
from keras_skim.evaluation.llm_figures import llm_figures
from keras_skim.evaluation.model import Model
from keras_skim.evaluation.result import Evaluation, Example, Figures
from keras_skim.evaluation.scoring import outcomes_of, with_llm_answers
from keras_skim.metrics.classes import Counts
from keras_skim.metrics.confidence import calibration_error, confidence_buckets
from keras_skim.metrics.intervals import (
    accuracy_interval,
    difference_interval,
    effective_rows,
    share_interval,
)
from keras_skim.metrics.tradeoff import Flags, Floats, TradeOff, threshold_for_share
from keras_skim.options import Use
from keras_skim.policy.answers import Answers
from keras_skim.policy.familiarity import UNFAMILIAR
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import READER_ALONE, Policy
from keras_skim.readers import FunctionReader, LLMReader

_OTHER_SHARES = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 1)


def evaluate(model: Model, rows: Rows) -> Evaluation:
    """Run a model on labelled rows, and measure it."""
    key = AnswerKey(rows, model.labels, model.policy.multilabel)
    cautions = model.seen.cautions(rows.texts)
    outcomes = outcomes_of(model, rows.texts)
    if model.policy.llm and model.reader.llm:
        outcomes = with_llm_answers(outcomes, LLMReader(model.reader.llm), outcomes.wants_llm)
    return measure(
        model, key, outcomes, warnings=cautions, model_labelled=model.files.info.from_log
    )


def measure(
    model: Model,
    key: AnswerKey,
    outcomes: Outcomes,
    *,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
    out_of_fold: bool = False,
    model_labelled: bool = False,
    quote_texts: bool = True,
    label_errors: Sequence[Example] | None = None,
    extra: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Measure a cascade. In the figures, `reader` stands for the answer to an escalated text.

    Args:
        model: The cascade.
        key: The rows and their labels.
        outcomes: Both models' answers to the rows.
        notes: What else the report's page should say.
        warnings: What the summary in the terminal should say too.
        out_of_fold: The answers are those of models trained like the cascade's, without the row.
        model_labelled: A model gave the rows their labels, so accuracy is only agreement with it.
        quote_texts: False keeps the rows' texts out of the result, as for captured texts.
        label_errors: The training rows whose label is most likely wrong.
        extra: More figures, by their keys in `report.json`.
    """
    info, policy, groups = model.files.info, outcomes.policy, key.groups
    sent = outcomes.gate > info.threshold
    alone = replace(outcomes, policy=replace(policy, weights=READER_ALONE)).escalated
    answers = {
        "skim": outcomes.kept,
        "reader": outcomes.escalated,
        "cascade": outcomes.cascade(sent),
    }
    missing = (0, 0), (0, len(key.missing))
    chosen = {use: np.pad(each.chosen, missing) for use, each in answers.items()}
    right = {use: key.right(flags) for use, flags in chosen.items()}
    right["reader_alone"] = key.right(np.pad(alone.chosen, missing))
    confidence = {use: _confidence(each, key.truth) for use, each in answers.items()}
    warnings = [*warnings, *key.warnings()]
    figures = {
        "model_id": info.model_id,
        "settings": info.settings,
        "threshold": info.threshold,
        "threshold_rule": info.threshold_rule.to_json(),
        "weights": policy.weights._asdict(),
        "multilabel": policy.multilabel,
        "data": [*dict.fromkeys(origin.file for origin in key.rows.origins if origin.file)],
        "rows": len(sent),
        "different_texts": len(set(groups.tolist())),
        "effective_rows": round(effective_rows(groups)),
        "out_of_fold": out_of_fold,
        "model_labelled": model_labelled,
        "escalated": float(sent.mean()),
        "accuracy": {use: share(flags) for use, flags in right.items()},
        "interval": {use: share_interval(flags, groups) for use, flags in right.items()},
        "kept_accuracy": share(right["skim"][~sent]),
        "loss_interval": difference_interval(right["reader"], right["cascade"], groups),
        "reader_gain_interval": difference_interval(right["reader"], right["skim"], groups),
        "calibration_error": {use: calibration_error(*pair) for use, pair in confidence.items()},
        "buckets": confidence_buckets(*confidence["cascade"]),
        **_trade_off(outcomes.gate, right),
        "curve": _curve(outcomes, key, chosen, right),
        **label_figures(key, chosen, sent),
        "unfamiliar": _unfamiliar(policy, model.labels, key.truth, answers),
        "targets": policy.targets,
        **_costs(model, key.rows.texts, float(sent.mean()) if out_of_fold else None),
        "warnings": warnings,
        "notes": [*notes, *warnings],
        **(extra or {}),
    }
    if policy.llm and model.reader.llm:
        figures["llm"] = llm_figures(outcomes, key, info.threshold, model.reader.llm)
    if label_errors is not None:
        figures["label_errors"] = [*map(_without_text, label_errors)]

    def examples(rows: Flags) -> list[Example]:
        return [
            Example(
                key.rows.texts[row],
                key.rows.origins[row] if key.rows.origins else None,
                key.names(key.truth[row]),
                key.names(chosen["cascade"][row]),
                float(confidence["cascade"][0][row]),
                "reader" if sent[row] else "skim",
            )
            for row in np.flatnonzero(rows & quote_texts).tolist()
        ]

    unfamiliar = examples(outcomes.kept.familiarity < UNFAMILIAR)
    return Evaluation(figures, examples(~right["cascade"]), unfamiliar, [*(label_errors or ())])


def _confidence(answers: Answers, truth: Flags) -> tuple[Floats, Flags]:
    """Return each `Result.confidence`, and whether the `Result.label` that it is for is right."""
    rows, first = np.arange(len(truth)), np.where(answers.chosen, answers.scores, -1).argmax(1)
    answered = answers.chosen.any(1)  # With several labels a text, the answer may be no label.
    return (
        np.where(answered, answers.scores[rows, first], 1 - answers.scores.max(1)),
        np.where(answered, truth[rows, first], ~truth.any(1)),
    )


def _trade_off(gate: Floats, right: Mapping[str, Flags]) -> Figures:
    skim, reader = right["skim"], right["reader"]
    curve, alone = TradeOff(gate, skim, reader), TradeOff(gate, skim, right["reader_alone"])
    thresholds = dict.fromkeys(threshold_for_share(gate, each) for each in _OTHER_SHARES)
    return {
        "auc": {
            "gate": curve.auc,
            "naive": curve.naive_auc,
            "oracle": curve.oracle.auc,
            "gate_with_reader_alone": alone.auc,
            "naive_with_reader_alone": alone.naive_auc,
        },
        "agreement": {
            "both_right": int((skim & reader).sum()),
            "only_skim": int((skim & ~reader).sum()),
            "only_reader": int((~skim & reader).sum()),
            "both_wrong": int((~skim & ~reader).sum()),
        },
        "other_thresholds": [
            {
                "threshold": threshold,
                "escalated": share(gate > threshold),
                "accuracy": share(np.where(gate > threshold, reader, skim)),
            }
            for threshold in thresholds
        ],
    }


def _curve(
    outcomes: Outcomes, key: AnswerKey, chosen: Mapping[str, Flags], right: Mapping[str, Flags]
) -> dict[str, list[float]]:
    """Return accuracy and F1 at each whole percent of texts escalated."""
    trade_off = TradeOff(outcomes.gate, right["skim"], right["reader"])
    shares, steps = np.arange(101) / 100, np.linspace(0, 1, len(trade_off) + 1)
    accuracy, oracle = (np.interp(shares, steps, t.curve) for t in (trade_off, trade_off.oracle))
    low, high = accuracy_interval(accuracy, effective_rows(key.groups))
    columns = {"share": shares, "accuracy": accuracy, "low": low, "high": high, "oracle": oracle}
    counts = [
        Counts.of(np.where(sent[:, None], chosen["reader"], chosen["skim"]), key.truth)
        for sent in map(outcomes.hardest, shares)
    ]
    columns |= {f1: np.array([getattr(c, f1) for c in counts]) for f1 in ("macro_f1", "micro_f1")}
    return {name: column.round(5).tolist() for name, column in columns.items()}


def _unfamiliar(
    policy: Policy, labels: list[str], truth: Flags, answers: Mapping[str, Answers]
) -> Figures | None:
    """Count unfamiliar texts: of all, and of those without and with the unknown label."""
    if policy.skim_familiarity is None:
        return None
    unfamiliar = {use: each.familiarity < UNFAMILIAR for use, each in answers.items()}
    figures: Figures = {use: share(flags) for use, flags in unfamiliar.items()}
    if not policy.unknown:
        return figures
    unknown = len(labels) - 1
    for name, rows in (("lost", ~truth[:, unknown:].any(1)), ("caught", truth[:, unknown])):
        figures[name] = {use: share(flags[rows]) for use, flags in unfamiliar.items()}
    return figures | {"label": labels[-1], "reject": policy.reject}


def _costs(model: Model, texts: list[str], escalated: float | None) -> Figures:
    """Measure sizes and times. `escalated` replaces the share that the timed texts would give."""
    files = {"skim": model.files.skim, "reader": model.files.reader}
    may_charge = model.reader.llm or isinstance(model.reader, FunctionReader)
    uses = ("skim",) if may_charge else get_args(Use)
    times = {use: microseconds(model.predict, texts, use) for use in uses}
    if escalated is not None and "reader" in times:  # A model escalates few texts that it learned.
        times["cascade"] = times["skim"] + escalated * (times["reader"] - times["skim"])
    sizes = {name: len(content) for name, content in files.items() if content}
    return {"bytes": sizes, "microseconds": times}


def _without_text(suspect: Example) -> Figures:
    return {
        "file": suspect.origin and suspect.origin.file,
        "row": suspect.origin and suspect.origin.row,
        "labels": suspect.labels,
        "suggested": suspect.answer,
        "score": round(suspect.confidence, 4),
    }
