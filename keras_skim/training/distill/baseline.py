"""Ridge regression on TF-IDF: a quick stand-in for a skim model that had no teacher."""

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.metrics.tradeoff import Floats
from keras_skim.text.words import TOKEN
from keras_skim.training.prepare.data import TrainingData

_MOST_CHARS, _MOST_TERMS = 1_500, 60_000


def ridge_scores(rows: Rows, labels: list[str], folds: NDArray[np.int_]) -> Floats:
    """Score the rows of each fold by a model of all the other rows. Those in no fold get zeros."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge

    terms = TfidfVectorizer(
        token_pattern=TOKEN.pattern,
        ngram_range=(1, 2 if sum(map(len, rows.texts)) < 5_000_000 else 1),
        max_features=_MOST_TERMS,
        sublinear_tf=True,
        dtype=np.float32,
    ).fit_transform(text[:_MOST_CHARS] for text in rows.texts)
    targets = rows.flags(labels).astype(np.float32)
    scores = np.zeros_like(targets)
    for held in (folds == fold for fold in range(folds.max() + 1)):
        ridge = Ridge(solver="sparse_cg", tol=1e-2).fit(terms[~held], targets[~held])
        scores[held] = ridge.predict(terms[held])
    return scores


def lead_over_baseline(probabilities: Floats, data: TrainingData) -> float:
    """Return how much more often a model's top label is right, on the rows of `data.answered()`."""
    folds = np.append(data.folds(data.train.texts), np.zeros(len(data.valid), int))
    baseline = ridge_scores(data.train + data.valid, data.labels, folds)[folds >= 0]
    flags = data.answered()[0].flags(data.labels)
    right = [flags[np.arange(len(flags)), scores.argmax(1)] for scores in (probabilities, baseline)]
    return float(right[0].mean() - right[1].mean())
