"""Calibrating a saved model again, on new rows."""

from dataclasses import replace

from keras_skim.data.rows import Rows
from keras_skim.errors import SkimError
from keras_skim.evaluation.model import Model
from keras_skim.evaluation.scoring import labelled_outcomes, outcomes_of, with_llm_answers
from keras_skim.metrics.classes import measure_name
from keras_skim.policy.calibration import Rule, calibrate
from keras_skim.policy.outcomes import Outcomes
from keras_skim.readers import LLMReader
from keras_skim.readers.chat_classifier import ChatClassifier
from keras_skim.readers.prompt import stated_probabilities
from keras_skim.runtime.manifest import SEEN, ModelFiles
from keras_skim.runtime.outdated import marked_reports
from keras_skim.runtime.skim_file import calibrated
from keras_skim.terminal import note


def recalibrated(model: Model, rule: Rule, rows: Rows, unseen: bool) -> ModelFiles:
    """Return the model's files with the threshold and targets that the rule sets on these rows.

    With `unseen`, the user states that the model learned from none of the rows.
    """
    seen, rule = model.seen, replace(rule, measure=measure_name(model.files.info.from_log))
    if rows:
        rows = rows.take(seen.usable(rows.texts, rule, unseen))
    rows, promise = rule.checked_rows(rows, model.labels, model.policy)
    if rule.needs_labels:
        outcomes, seen = labelled_outcomes(model, rows), seen.with_labelled(rows.texts)
    else:
        outcomes = outcomes_of(model, rows.texts, rule.needs_reader or rule.llm_share is not None)
    parts = [seen.with_fair_gates(outcomes)]
    if promise:
        parts.append(labelled_outcomes(model, promise))
    if model.policy.llm and model.reader.llm and rule.needs_reader:
        parts = _with_llm_scores(parts, model.reader.llm, rule.needs_labels)
    done = calibrate(rule, model.labels, *parts)
    if done.shortfalls:
        raise SkimError(f"{done.shortfalls[0]} Nothing was changed.")
    files = calibrated(model.files, done)
    extras = dict(files.extras) | marked_reports(files.extras, files.info)
    if rows:
        extras[SEEN] = seen.after(done).content()
    return replace(files, extras=extras)


def _with_llm_scores(parts: list[Outcomes], llm: ChatClassifier, labelled: bool) -> list[Outcomes]:
    """Add the LLM's scores on every row, since any of them may go to it from now on.

    A model that was trained on a log takes the labels for the LLM's answers, and pays nothing. If
    they are not, a promise still holds: no LLM does better than the labels.
    """
    stage = parts[0].policy.llm
    if not (labelled and stage and stage.gave_labels):
        return [with_llm_answers(part, LLMReader(llm)) for part in parts]
    note("The model was trained with --model-labelled, so the labels stand for the LLM's answers.")
    count = len(llm.prompt.descriptions)
    return [
        replace(part, reader=part.reader._replace(llm=stated_probabilities(part.flags[:, :count])))
        for part in parts
    ]
