"""The answers of an LLM behind the reader, for rows that measure or calibrate a model."""

from dataclasses import replace
from itertools import compress

import numpy as np

from keras_skim.metrics.tradeoff import Flags
from keras_skim.policy.outcomes import Outcomes
from keras_skim.readers import LLMReader, Reader
from keras_skim.readers.cached import CachedReader
from keras_skim.readers.chat_classifier import ChatClassifier
from keras_skim.readers.prompt import stated_probabilities
from keras_skim.terminal import note


def with_answers(outcomes: Outcomes, llm: Reader, rows: Flags | None = None) -> Outcomes:
    """Add the LLM's scores on these rows, or on all. Too many without an answer are an error."""
    rows = np.ones(len(outcomes), bool) if rows is None else rows
    cached = llm if isinstance(llm, CachedReader) else CachedReader(llm)
    scores = np.full((len(outcomes), len(llm.labels)), np.nan)
    scores[rows] = cached([*compress(outcomes.texts, rows)])
    scores[[text in cached.unanswered for text in outcomes.texts]] = np.nan
    return replace(outcomes, reader=outcomes.reader._replace(llm=scores))


def for_calibration(parts: list[Outcomes], llm: ChatClassifier, labelled: bool) -> list[Outcomes]:
    """Add the LLM's scores on every row, since any of them may go to it from now on.

    A model that was trained on a log takes the labels for the LLM's answers, and pays nothing. If
    they are not, a promise still holds: no LLM does better than the labels.
    """
    stage = parts[0].policy.llm
    if not (labelled and stage and stage.gave_labels):
        return [with_answers(part, LLMReader(llm)) for part in parts]
    note("The model was trained with --model-labelled, so the labels stand for the LLM's answers.")
    count = len(llm.prompt.descriptions)
    return [
        replace(part, reader=part.reader._replace(llm=stated_probabilities(part.flags[:, :count])))
        for part in parts
    ]
