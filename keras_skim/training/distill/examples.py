"""What the skim model learns from: texts, each with target probabilities for every fit."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.data.sampling import copies
from keras_skim.readers.kernel import Matrix
from keras_skim.training import settings
from keras_skim.training.prepare.data import TrainingData


class Examples(NamedTuple):
    """Texts and their targets.

    Attributes:
        folds: The fold of the rows that each text was made from. The fit without it skips the text.
        weights: How often each text is drawn.
        targets: `[texts, fits, labels]` probabilities. A teacher gives each fit its own.
        size: How many real texts these are worth, which sets the number of training steps.
    """

    texts: list[str]
    folds: NDArray[np.int_]
    weights: NDArray[np.float64]
    targets: Matrix
    size: float = 0

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> Self:
        """Put several parts in one."""
        texts, folds, weights, targets, sizes = zip(*parts, strict=True)
        arrays = np.concatenate(folds), np.concatenate(weights), np.concatenate(targets)
        return cls([text for part in texts for text in part], *arrays, sum(sizes))


def merged(rows: Rows, data: TrainingData) -> tuple[list[str], Matrix]:
    """Return each different text, and the mean of its copies' labels."""
    groups, flags = copies(rows), rows.flags(data.labels)
    shares = [flags[group].mean(0) if group[1:] else flags[group[0]] for group in groups]
    return [rows.texts[group[0]] for group in groups], np.array(shares, np.float32)


def name_boosts(data: TrainingData) -> Matrix:
    """Return how much each label's name and description count: the more, the fewer its rows."""
    counts = data.train.counts()
    rows = np.array([counts[label] for label in data.labels], np.float32)
    return (1 + settings.EXAMPLES.name_boost * np.exp(-rows / 2)).astype(np.float32)


def labelled(data: TrainingData) -> Examples:
    """Return the rows and the given descriptions, with their own labels as targets."""
    how, described = settings.EXAMPLES, set(data.descriptions_only())
    texts, shares = merged(data.examples(), data)
    weights = np.where([text in described for text in texts], shares @ name_boosts(data), 1.0)
    targets = np.repeat(data.task.smoothed(shares, how.label_smoothing)[:, None], data.fits, 1)
    return Examples(texts, data.folds(texts), how.row_weight * weights, targets, len(texts))
