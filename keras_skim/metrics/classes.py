"""Precision, recall, F1 and confusions, from `[rows, labels]` flags."""

from typing import Any, NamedTuple, Self

import numpy as np

from keras_skim.metrics.tradeoff import Flags, Floats


class Counts(NamedTuple):
    """For each label, the rows that have it, those that are given it, and those that are both."""

    actual: Floats
    given: Floats
    hits: Floats

    @classmethod
    def of(cls, chosen: Flags, truth: Any) -> Self:
        """Count flags. The truth may be probabilities too, which gives expected counts."""
        return cls(truth.sum(0), chosen.sum(0), (chosen * truth).sum(0))

    @property
    def f1(self) -> Floats:
        """Each label's F1."""
        return 2 * self.hits / np.maximum(self.actual + self.given, 1e-9)

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that have rows."""
        return float(self.f1[self.actual > 0].sum() / max((self.actual > 0).sum(), 1))

    @property
    def micro_f1(self) -> float:
        """The F1 of all the labels' counts together."""
        return float(2 * self.hits.sum() / max(self.actual.sum() + self.given.sum(), 1e-9))


def confusions(chosen: Flags, truth: Flags, most: int) -> list[tuple[int, int, int]]:
    """Return the commonest mistakes: a label that was missed, one given in its place, how often."""
    counts = (truth & ~chosen).T.astype(np.float32) @ (chosen & ~truth).astype(np.float32)
    order = np.argsort(-counts, axis=None, kind="stable")[:most]
    pairs = zip(*np.unravel_index(order, counts.shape), strict=True)
    return [(int(a), int(b), int(counts[a, b])) for a, b in pairs if counts[a, b]]


def measure_name(model_labelled: bool) -> str:
    """Name the share of answers that match the labels. A model's labels may be wrong."""
    return "agreement" if model_labelled else "accuracy"
