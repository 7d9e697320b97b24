"""The figures of a training run: on its test rows, or else on its out-of-fold answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from keras_skim.conversion.check import check_skim
from keras_skim.evaluation.answer_key import AnswerKey
from keras_skim.evaluation.measure import measure
from keras_skim.evaluation.result import Evaluation, Example
from keras_skim.evaluation.scoring import labelled_outcomes
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import UNFAMILIAR_GATE
from keras_skim.runtime.cascade import Cascade
from keras_skim.terminal import note
from keras_skim.training.label_errors import label_errors, out_of_fold_scores
from keras_skim.training.prepare.plan import Plan
from keras_skim.training.trained import Trained

_NOT_ASKED = (
    "The LLM was not asked, so these figures take it to repeat the labels of the log. Run evaluate "
    "on other rows to measure that."
)
_NO_SAMPLE = (
    "These texts were made up or captured, so the figures say little about what users type. Set "
    "the threshold on a sample of that, with calibrate's --max-loss 0.02 and --no-labels."
)


def measured(
    cascade: Cascade, trained: Trained, held: Outcomes, plan: Plan, warnings: Sequence[str]
) -> tuple[Cascade, Evaluation]:
    """Check the files against Keras. Return the cascade as it is shipped, and its figures."""
    data, rows = plan.data, plan.data.test or plan.data.answered()[0]
    same = {
        "skim": check_skim(
            trained.skim, trained.typicality.of, cascade.policy, cascade.skim, rows.texts
        ),
        "reader": trained.reader.agreement,
    }
    extra: dict[str, Any] = {
        "same_label_as_keras": {k: v for k, v in same.items() if v is not None}
    }
    if data.test:
        note(f"Measuring the files on {len(data.test):,} test rows")
    if data.test and data.fold_of and data.origin == "user":
        curve = held.trade_off.curve.tolist()
        extra["out_of_fold_accuracy"] = {"skim": curve[0], "reader": curve[-1]}
    if data.must_pass:
        extra["must_pass"] = len(data.must_pass)
    outcomes = held
    if data.test:  # The shipped policy recognises held-out rows, which would flatter the figures.
        outcomes = replace(labelled_outcomes(cascade, data.test), policy=held.policy)
        outcomes = plan.with_llm_answers(outcomes)
    by_teacher = data.origin != "user" and not plan.given_test
    made_up = by_teacher and data.origin == "made up"
    not_asked = bool(cascade.policy.llm and cascade.policy.llm.gave_labels)
    # Time the reader itself, not its cache.
    cascade = Cascade.from_files(cascade.files, trained.reader.shipped())
    return cascade, measure(
        cascade,
        AnswerKey(rows, cascade.labels, data.task.multilabel),
        outcomes,
        notes=[*filter(None, [trained.reader.choice]), *data.notes],
        warnings=[
            *warnings,
            *_own_rows_kept_as_unknown(cascade, plan),
            *[_NO_SAMPLE] * made_up,
            *[_NOT_ASKED] * not_asked,
        ],
        out_of_fold=not data.test,
        model_labelled=by_teacher or cascade.info.from_log,
        quote_texts=not made_up,
        label_errors=_suspects(held, plan) if plan.source else None,
        extra=extra,
    )


def _own_rows_kept_as_unknown(cascade: Cascade, plan: Plan) -> list[str]:
    """Only the server knows the training texts, so say if a high threshold keeps some from it."""
    if not (cascade.policy.known_texts and cascade.skim.threshold > UNFAMILIAR_GATE):
        return []
    answers = cascade.skim(plan.source.ordinary(plan.data.unknown).texts)
    count = (answers.chosen[:, -1] & ~answers.escalate).sum()
    return [
        f"At this threshold the device answers {plan.data.unknown!r} to {count:,} of your own "
        "rows. Raise --escalate, or make them --must-pass."
    ] * bool(count)


def _suspects(held: Outcomes, plan: Plan) -> list[Example]:
    """Rank likely label errors, by the cascade's out-of-fold answers if every row has one."""
    data, source = plan.data, plan.source.ordinary(plan.data.unknown)
    labels = data.labels[: held.logits.shape[1]]
    task = held.policy.task
    if data.fold_of and len(held) == len(data.train):
        scores = task.probabilities(held.combined)
        return label_errors(source, data.train, scores, labels, task)
    scores = out_of_fold_scores(source, labels, task)
    return label_errors(source, source, scores, labels, task)
