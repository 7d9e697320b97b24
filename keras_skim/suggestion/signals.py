"""What a model can tell about unlabelled texts without calling an LLM, a function or a server."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_skim.evaluation.model import Model
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.answers import Scores
from keras_skim.policy.task import several
from keras_skim.readers import BiLSTMReader, ChainReader, EncoderReader, TransformerReader
from keras_skim.suggestion.grouping import standardized
from keras_skim.terminal import progress
from keras_skim.text.words import words_of

_BLOCK = 256
_DIMENSIONS, _MOST_TERMS, _MOST_WORDS = 128, 50_000, 400


class Signals(NamedTuple):
    """A row for each text.

    Attributes:
        vectors: Unit vectors, which lie close together for similar texts.
        fit: How much the text is like the labelled rows. Only the order matters.
        doubt: How near the model is to giving another answer, from 0 to 1.
        answers: The label that the text gets today, or its labels joined by `|`.
    """

    vectors: Floats
    fit: Floats
    doubt: Floats
    answers: list[str]


def signals_of(texts: Sequence[str], model: Model) -> Signals:
    """Run the skim model, and the reader if it is a model file. Any other may cost money."""
    reader, policy, skim = model.reader, model.policy, model.skim(texts)
    reader = reader.first if isinstance(reader, ChainReader) else reader
    logits, familiar = policy.recovered(skim.scores, skim.familiarity)
    read = None
    if isinstance(reader, EncoderReader):
        read, vectors, closeness = reader.embed(_blocks(texts))
    else:
        # A model from before 0.4.0 has no familiarity, so its best score decides the fit alone.
        vectors, closeness = word_vectors(texts), np.nan_to_num(familiar)
        if isinstance(reader, BiLSTMReader | TransformerReader):
            read = Scores(np.concatenate([reader(block) for block in _blocks(texts)]))
    scores = read.probabilities if read else policy.task.probabilities(logits)
    answers = skim
    if read:
        answers = skim.with_escalated(
            skim.escalate, policy.escalated(logits, familiar, read, texts)
        )
    fit = standardized(closeness) + standardized(scores.max(1)) / 2
    rows = zip(answers.scores, answers.chosen, strict=True)
    names = ["|".join(several(model.labels, s.tolist(), c.tolist())[2]) for s, c in rows]
    return Signals(vectors, fit, 1 - policy.task.smallest_margin(scores), names)


def word_vectors(texts: Sequence[str]) -> Floats:
    """Return latent semantic vectors: TF-IDF of words and their parts, reduced by an SVD."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    weights = TfidfVectorizer(
        analyzer=_terms, sublinear_tf=True, max_features=_MOST_TERMS, dtype=np.float32
    ).fit_transform(texts)
    left, strengths, _ = randomized_svd(weights, _DIMENSIONS, n_iter=2, random_state=0)
    vectors = left * strengths
    return normalize(vectors - vectors.mean(0))


def _terms(text: str) -> list[str]:
    """Return a text's words, and their first letters, which the forms of one word share."""
    words = words_of(text)[:_MOST_WORDS] or list(text.strip()[:_MOST_WORDS])
    return [*words, *(f"{word[:4]}-" for word in words)]


def _blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    with progress("Reading", len(texts)) as show:
        for start in range(0, len(texts), _BLOCK):
            yield texts[start : start + _BLOCK]
            show(start + _BLOCK)
