"""Several labels a text, or none: a sigmoid for each label."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.classes import Counts
from keras_skim.metrics.tradeoff import Flags, Floats
from keras_skim.policy.task.base import RIDGE_SCALE, Task, Truth, logit, sigmoid

_OFFSETS = np.linspace(-1.5, 3.5, 51)  # Thresholds from 0.82 down to 0.03.
_HALF_TRUST_ROWS = 30  # A label with this many rows leans half on the shared threshold.


class MultiLabel(Task):
    """The scores stay each label's own probability, and an offset moves that label's threshold."""

    multilabel, activation, loss = True, "sigmoid", "binary_crossentropy"
    needs_offsets, outputs = True, (*Task.outputs, "chosen")
    skim_version = 2  # Clients that take the highest score for the answer must refuse the file.

    def probabilities(self, logits: Floats) -> Floats:
        return sigmoid(logits)

    def logits(self, probabilities: Floats) -> Floats:
        return logit(probabilities)

    def log_loss(self, logits: Floats, truth: Truth) -> float:
        return float(np.logaddexp(0, np.where(truth, -logits, logits)).sum())

    def flags(self, truth: Truth, labels: int) -> Flags:
        return np.pad(truth, ((0, 0), (0, labels)))[:, :labels]

    def truth(self, flags: Flags | Floats) -> Truth:
        return flags >= 0.5

    def named(self, labels: list[str], scores: Floats, chosen: Flags) -> Sequence[Iterable[Any]]:
        rows = zip(scores.tolist(), chosen.tolist(), strict=True)
        return [*zip(*(several(labels, *row) for row in rows), strict=True)]

    def gains(self, before: Flags, after: Flags, truth: Floats) -> list[Floats]:
        """Exact match, and macro-F1 to first order, since exact match hides the rare labels."""
        exact = [np.where(chosen, truth, 1 - truth).prod(1) for chosen in (before, after)]
        counts = Counts.of(after, truth)
        present = counts.actual > 0
        slope = present / np.maximum(counts.actual + counts.given, 1) / max(present.sum(), 1)
        macro_f1 = ((after * 1.0 - before) * (2 * truth - counts.f1)) @ slope * len(truth)
        return [exact[1] - exact[0], macro_f1]

    def margins(self, logits: Floats) -> Floats:
        return logits

    def strength(self, logits: Floats) -> Floats:
        return logits.max(1)

    def decide(
        self, logits: Floats, offsets: Any = 0, familiar: Floats | None = None
    ) -> tuple[Floats, Flags, Floats]:
        margins = logits + offsets
        chosen, doubt = margins > 0, sigmoid(-np.abs(margins).min(1))
        if familiar is not None:
            logits = np.column_stack([logits, -familiar])
            chosen = np.column_stack([chosen & (familiar >= 0)[:, None], familiar < 0])
        return sigmoid(logits), chosen, doubt

    def logits_from_scores(self, scores: Floats, offsets: Any) -> Floats:
        return logit(scores)

    def smallest_margin(self, probabilities: Floats) -> Floats:
        return np.abs(2 * probabilities - 1).min(1)

    def log_odds(self, scores: Floats, label: int, unknown: bool) -> Floats:
        return logit(scores[:, label])

    def initial_bias(self, targets: Floats) -> Floats:
        """Start each label at its share of the rows, or the first steps would only learn that."""
        return logit((targets.sum(0) + 1) / (len(targets) + 2))

    def default_offsets(self, models: list[Floats], truth: Flags) -> list[Floats]:
        return [self._thresholds(logits, truth) for logits in models]

    def disputes(self, scores: Floats, flags: Flags) -> tuple[Flags, Floats]:
        """A rare label's score seldom reaches a half, so each is held against its own threshold."""
        margins = (logits := logit(scores)) + self._thresholds(logits, flags)
        suggested = margins > 0
        if flags.any(1).all():  # Where every row has a label, having none is no suggestion.
            suggested[np.arange(len(flags)), margins.argmax(1)] = True
        disputed = np.where(suggested != flags, np.abs(margins), 0)
        missed, added = ((disputed * side).max(1) for side in (flags, ~flags))
        return suggested, np.tanh((missed + added) / 4)  # A swapped label shows as both.

    def ridge_terms(self, prior: Floats) -> tuple[Floats, Floats]:
        """A logit starts from its label's prior, and a rare label's score moves it further."""
        scale = RIDGE_SCALE / 2 / np.sqrt(prior)
        return np.array([scale, 0 * scale]), np.array([-scale * prior, 2 * logit(prior)])

    def choices(self, flags: Flags) -> list[tuple[NDArray[np.int_], NDArray[np.int_]]]:
        mixed = np.flatnonzero(flags.any(0) & ~flags.all(0))
        return [(label, flags[:, label[0]].astype(int)) for label in mixed[:, None]]

    def completed(self, row: Floats, missing: Flags) -> Floats:
        return row

    def normalized(self, scores: Floats) -> Floats:
        if not np.all((scores >= 0) & (scores <= 1)):
            raise ValueError("are not from 0 to 1")
        return scores

    def _thresholds(self, logits: Floats, truth: Flags) -> Floats:
        """Return each label's offset with the best F1, drawn toward the best shared offset."""
        smoothed = self.denoised(logits, truth)
        tried = [Counts.of(logits + offset > 0, smoothed) for offset in _OFFSETS]
        shared = _OFFSETS[np.argmax([counts.macro_f1 + counts.micro_f1 for counts in tried])]
        f1 = np.array([counts.f1 for counts in tried])  # [offsets, labels]
        near_best = f1 >= f1.max(0) - 0.005  # The middle of a flat top is steadier than its peak.
        own = _OFFSETS @ near_best / near_best.sum(0)
        trust = truth.sum(0) / (truth.sum(0) + _HALF_TRUST_ROWS)
        return trust * own + (1 - trust) * shared


def several(
    labels: list[str], scores: list[float], chosen: list[int]
) -> tuple[str, float, list[str]]:
    """Return one multi-label result's `label`, `confidence` and `labels`."""
    order = sorted(compress(range(len(labels)), chosen), key=scores.__getitem__, reverse=True)
    if not order:
        return "", 1 - max(scores), []
    return labels[order[0]], scores[order[0]], [labels[index] for index in order]
