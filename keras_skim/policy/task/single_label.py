"""One label a text: a softmax over the labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.classes import Counts
from keras_skim.metrics.tradeoff import Flags, Floats
from keras_skim.policy.task.base import RIDGE_SCALE, Task, Truth, safe_log

_STRENGTHS = np.linspace(0, 1, 21)
_LEAST_GAIN, _MOST_LOSS = 0.01, 0.02


class SingleLabel(Task):
    """The offsets are inside the scores, so the answer is always the highest of them."""

    multilabel, activation, loss = False, "softmax", "categorical_crossentropy"
    needs_offsets, skim_version = False, 1

    def probabilities(self, logits: Floats) -> Floats:
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def logits(self, probabilities: Floats) -> Floats:
        return safe_log(probabilities)

    def log_loss(self, logits: Floats, truth: Truth) -> float:
        return float(-safe_log(self.probabilities(logits)[np.arange(len(truth)), truth]).sum())

    def flags(self, truth: Truth, labels: int) -> Flags:
        return truth[:, None] == np.arange(labels)

    def truth(self, flags: Flags | Floats) -> Truth:
        return flags.argmax(1)

    def named(self, labels: list[str], scores: Floats, chosen: Flags) -> Sequence[Iterable[Any]]:
        best = scores.argmax(1)
        names = [*map(labels.__getitem__, best.tolist())]
        return names, scores[np.arange(len(best)), best].tolist(), [[name] for name in names]

    def gains(self, before: Flags, after: Flags, truth: Floats) -> list[Floats]:
        return [(truth * after - truth * before).sum(1)]  # Accuracy.

    def margins(self, logits: Floats) -> Floats:
        ranked = np.sort(np.pad(logits, ((0, 0), (1, 0)), constant_values=-np.inf), 1)
        best, second = ranked[:, -1:], ranked[:, -2:-1]
        return logits - np.where(logits == best, second, best)

    def strength(self, logits: Floats) -> Floats:
        return logits.max(1) - logits.mean(1)

    def decide(
        self, logits: Floats, offsets: Any = 0, familiar: Floats | None = None
    ) -> tuple[Floats, Flags, Floats]:
        logits = logits + offsets
        if familiar is not None:
            logits = np.column_stack([logits, logits.max(1) - familiar])
        scores = self.probabilities(logits)
        return scores, self.flags(scores.argmax(1), scores.shape[1]), 1 - scores.max(1)

    def logits_from_scores(self, scores: Floats, offsets: Any) -> Floats:
        return safe_log(scores / np.maximum(scores.max(1, keepdims=True), 1e-37)) - offsets

    def smallest_margin(self, probabilities: Floats) -> Floats:
        ranked = np.sort(np.pad(probabilities, ((0, 0), (1, 0))), 1)
        return ranked[:, -1] - ranked[:, -2]

    def log_odds(self, scores: Floats, label: int, unknown: bool) -> Floats:
        rivals = np.delete(scores, [label, -1] if unknown else label, 1).sum(1)
        return np.log(scores[:, label] + 1e-37, dtype=float) - np.log(rivals + 1e-37, dtype=float)

    def initial_bias(self, targets: Floats) -> Floats:
        return np.zeros(targets.shape[1])

    def default_offsets(self, models: list[Floats], truth: Flags) -> list[Floats]:
        """Subtract a share of each label's log prior (Menon et al. 2021), if that clearly pays.

        The share gives the best sum of macro-F1 and accuracy, and costs at most two points of
        accuracy. All the models get the same offsets.
        """
        rarity = -np.log(truth.sum(0) + 1)
        rarity -= rarity.min()

        def measured(strength: float, truths: list[Any]) -> Floats:
            chosen = (self.decide(logits, strength * rarity)[1] for logits in models)
            return np.mean([(c.macro_f1, c.micro_f1) for c in map(Counts.of, chosen, truths)], 0)

        smooth, plain = [self.denoised(logits, truth) for logits in models], [truth] * len(models)
        changes = np.array([measured(each, smooth) for each in _STRENGTHS]) - measured(0, smooth)
        best = _STRENGTHS[np.where(changes[:, 1] >= -_MOST_LOSS, changes.sum(1), -1).argmax()]
        pays = (measured(best, plain) - measured(0, plain)).sum() >= _LEAST_GAIN
        return [best * rarity * pays] * len(models)

    def disputes(self, scores: Floats, flags: Flags) -> tuple[Flags, Floats]:
        """A confusion that the model makes on many rows is likelier its mistake than the row's."""
        given = flags.T @ scores / scores.sum(0)  # [the label given, the label predicted]
        own, usual = scores[flags], (scores @ given.T)[flags]
        doubt = (1 - np.sqrt(own * usual)) * (own < scores.max(1))
        return self.flags(scores.argmax(1), scores.shape[1]), doubt

    def ridge_terms(self, prior: Floats) -> tuple[Floats, Floats]:
        return np.full((1, len(prior)), RIDGE_SCALE), np.zeros((1, len(prior)))

    def choices(self, flags: Flags) -> list[tuple[NDArray[np.int_], NDArray[np.int_]]]:
        return [(np.flatnonzero(flags.any(0)), flags.argmax(1))]

    def completed(self, row: Floats, missing: Flags) -> Floats:
        """The labels that were left out share what is left."""
        return row + missing * max(1 - row.sum(), 0) / max(missing.sum(), 1)

    def normalized(self, scores: Floats) -> Floats:
        totals = scores.sum(axis=1, keepdims=True)
        if not (np.all(scores >= 0) and np.all((totals > 0) & (totals < 1.05))):
            raise ValueError(
                "are no probabilities: for each text, none may be negative, and their sum must be "
                "above 0 and at most 1"
            )
        return scores / totals
