"""How much a text is like the training texts, from signals that need no example of other texts.

Confidence finds near misses among many labels, and typicality finds other topics. Each signal is
standardized on held-out texts, so the same weights suit any data.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from keras_skim.metrics.tradeoff import Flags, Floats
from keras_skim.policy.task import Task

UNFAMILIAR = 0.5  # A text whose familiarity is below this is unfamiliar.
_SMALLEST_SPREADS = np.array([0.02, 0.1, 0.02])
_TYPICALITY_BONUS, _KNEE, _UNKNOWN_WEIGHT, _STEEPNESS = 0.15, -1.5, 6, 2.5
# A text is strange if less of it is made of known words than nearly any ordinary text is.
KNOWN_WORD = 8  # What one counts for in that share. A known n-gram of another word counts for 1.
_KNOWN_SHARES, _NO_KNOWN_WORD = (0.05 * KNOWN_WORD, 0.25 * KNOWN_WORD), 30
_FAR_BELOW, _READER_PENALTY = -12, 3  # The reader follows a skim model that is this sure.
_NEARLY_ALL = 0.9
_FEWEST_CAUGHT = 3  # Fewer rows than this are too few to move the cutoff for.
_RISK = 0.15  # How often a sample may lead to a cutoff that loses more than was asked.


def signals(task: Task, logits: Floats, typicality: Floats, unknown: Floats | None) -> Floats:
    """Return a column for each of a model's signals. `logits` are those of the ordinary labels.

    They are the best probability, the best logit's strength, the two columns of `typicality` and,
    where the unknown label has training rows, its probability. The second column of `typicality`
    is called the guard, because a very low value makes a text unfamiliar whatever the other
    signals say. For the skim model it is the share of known words, so that empty text and random
    letters are always unfamiliar. For the reader it is the skim model's familiarity.
    """
    columns = [task.probabilities(logits).max(1), task.strength(logits), typicality]
    return np.column_stack(columns + ([] if unknown is None else [unknown]))


@dataclass(frozen=True)
class Familiarity:
    """The logit of a text's familiarity: a weighted sum of `signals`, minus two penalties.

    Attributes:
        knees: The typicality, and the value of the guard, below which each penalty starts.
        slopes: How much each penalty grows for a unit below its knee.
    """

    weights: list[float]
    bias: float
    knees: list[float]
    slopes: list[float]

    @classmethod
    def fit(cls, ordinary: Floats, labels: int, reject: float, of_skim: bool) -> Self:
        """Fit on ordinary texts' signals, so that at most `reject` of such texts are unfamiliar."""
        centre, spread = ordinary.mean(0)[:3], np.maximum(ordinary.std(0)[:3], _SMALLEST_SPREADS)
        confidence = max(1 - 2 / labels, 0)  # Between two labels it tells nothing of other topics.
        shares = np.array([confidence / 2, confidence / 2, 1 - confidence + _TYPICALITY_BONUS])
        weights = np.append(shares / spread, [0, -_UNKNOWN_WEIGHT])[: ordinary.shape[1]]
        guard, penalty = float(_FAR_BELOW), float(_READER_PENALTY)
        if of_skim:
            guard = float(np.clip(0.9 * np.quantile(ordinary[:, 3], 0.005), *_KNOWN_SHARES))
            penalty = _NO_KNOWN_WORD / guard
        knees = [float(centre[2] + _KNEE * spread[2]), guard]
        scores = cls(weights.tolist(), 0, knees, [1 / spread[2], 0]).logits(ordinary)
        scale = float(_STEEPNESS / max(scores.std(), 0.5))
        bias = -_cutoff(scores, ordinary[:, 3] < guard, reject) * scale
        return cls((weights * scale).tolist(), bias, knees, [float(scale / spread[2]), penalty])

    def with_raised_cutoff(self, signals: Floats, ordinary: Flags, most_lost: float) -> Self:
        """Raise the cutoff for being familiar, if rows that were chosen for being hard lowered it.

        `fit` assumes that the ordinary rows are a fair sample. If the user has added the hardest
        texts of all traffic, those pull the cutoff far down. This is taken to be the case when a
        higher cutoff catches nearly every unknown row, and newly catches more of them than of the
        ordinary rows. At most the share `most_lost` of the ordinary rows may become unfamiliar.
        """
        scores = self.logits(signals)
        order = np.argsort(scores)
        ranked, lost, caught = scores[order], ordinary[order].cumsum(), (~ordinary[order]).cumsum()
        net = np.cumsum(np.where(ordinary[order], -1, 1) * (ranked >= 0))
        net *= (lost <= most_lost * lost[-1]) & (caught >= _NEARLY_ALL * caught[-1])
        if net[best := net.argmax()] < _FEWEST_CAUGHT:
            return self
        return replace(self, bias=self.bias - float(ranked[best : best + 2].mean()))

    def below_guard(self, signals: Floats) -> Flags:
        """Tell which texts fall below the guard: for the skim model, too few known words."""
        return signals[:, 3] < self.knees[1]

    @cached_property
    def layers(self) -> tuple[Floats, Floats, Floats]:
        """This function as a ReLU layer's kernel and bias, and the weights of its units."""
        weights = np.array(self.weights)
        kernel = np.column_stack([weights, -weights, -np.eye(len(weights))[:, 2:4]])
        bias = np.array([self.bias, -self.bias, *self.knees])
        return kernel, bias, -np.array([-1, 1, *self.slopes])

    def logits(self, signals: Floats) -> Floats:
        """Return the logit of each text's familiarity."""
        kernel, bias, weights = self.layers
        return np.maximum(signals @ kernel + bias, 0) @ weights


def _cutoff(scores: Floats, lost: Flags, reject: float) -> float:
    """Return a tolerance limit: the highest score that very likely loses at most `reject`.

    The rows that are `lost` to the guard count toward that.
    """
    from scipy.stats import binom

    allowed = int(binom.ppf(_RISK, len(scores), reject)) - 1 - int(lost.sum())
    ranked = np.sort(scores[~lost] if not lost.all() else scores)
    if allowed < 0:  # Even the lowest may be too high.
        return float(ranked[0] - max(scores.std(), 0.5) / 2)
    return float(ranked[min(allowed, len(ranked) - 1)] - 1e-3)
