"""Running a model's parts on rows, to get the `Outcomes` that measure or calibrate it."""

from dataclasses import replace
from itertools import compress

import numpy as np

from keras_skim.data.labels.matching import match_labels
from keras_skim.data.rows import Rows
from keras_skim.evaluation.model import Model
from keras_skim.metrics.tradeoff import Flags
from keras_skim.policy.answers import Scores
from keras_skim.policy.outcomes import Outcomes
from keras_skim.readers import Reader
from keras_skim.readers.cached import CachedReader


def outcomes_of(model: Model, texts: list[str], run_reader: bool = True) -> Outcomes:
    """Run the skim file and the reader on texts. The truth is left as zeros, and no LLM is asked.

    Without `run_reader`, the reader's scores are left empty.
    """
    policy, truth, read = model.policy, np.zeros(len(texts), int), Scores(np.zeros((0, 0)))
    if not texts:
        return Outcomes(texts, truth, read, read, np.zeros(0), policy)
    if run_reader:
        read = _cached(model.reader).assess(texts)
    skimmed = model.skim(texts)
    logits, familiar = policy.recovered(skimmed.scores, skimmed.familiarity)
    return Outcomes(texts, truth, policy.as_scores(logits), read, skimmed.gate, policy, familiar)


def labelled_outcomes(model: Model, rows: Rows) -> Outcomes:
    """Do the same for labelled rows, whose labels become the truth."""
    matched = match_labels(rows, model.labels, "calibration", model.policy.multilabel)
    return replace(outcomes_of(model, rows.texts), truth=matched.truth(model.labels))


def with_llm_answers(outcomes: Outcomes, llm: Reader, rows: Flags | None = None) -> Outcomes:
    """Add the LLM's scores on these rows, or on all. Too many without an answer are an error."""
    rows = np.ones(len(outcomes), bool) if rows is None else rows
    cached = _cached(llm)
    scores = np.full((len(outcomes), len(llm.labels)), np.nan)
    scores[rows] = cached([*compress(outcomes.texts, rows)])
    scores[[text in cached.unanswered for text in outcomes.texts]] = np.nan
    return replace(outcomes, reader=outcomes.reader._replace(llm=scores))


def _cached(reader: Reader) -> CachedReader:
    return reader if isinstance(reader, CachedReader) else CachedReader(reader)
