"""What differs between one label a text and several: activation, loss, decoding and truth."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.classes import Counts
from keras_skim.metrics.tradeoff import Flags, Floats

# A label id for each row or, with several labels a text, `[rows, labels]` flags.
Truth = NDArray[Any]
_FLOOR = 1e-12


class Task(ABC):
    """The arithmetic that depends on how many labels a text may have.

    Attributes:
        activation: Keras's name for `probabilities`.
        loss: Keras's name for `log_loss`.
    """

    multilabel: bool
    activation: str
    loss: str

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats:
        """Apply the activation along the last axis."""

    @abstractmethod
    def logits(self, probabilities: Floats) -> Floats:
        """Undo `probabilities`. The logits are finite."""

    @abstractmethod
    def log_loss(self, logits: Floats, truth: Truth) -> float:
        """Return the cross-entropy, summed over the rows."""

    @abstractmethod
    def flags(self, truth: Truth, labels: int) -> Flags:
        """Return the truth as `[rows, labels]` flags."""

    @abstractmethod
    def truth(self, flags: Flags) -> Truth:
        """Undo `flags`."""

    @abstractmethod
    def named(self, labels: list[str], scores: Floats, chosen: Flags) -> Sequence[Iterable[Any]]:
        """Return three columns: the `label`, `confidence` and `labels` of each text's result."""

    @abstractmethod
    def gains(self, before: Flags, after: Flags, truth: Floats) -> list[Floats]:
        """Return what each row adds to each measure of quality if it gets other labels.

        `truth` is each label's probability. A measure changes by the mean over the rows.
        """

    @abstractmethod
    def margins(self, logits: Floats) -> Floats:
        """Return how far each label's logit is above the point at which it is chosen."""

    @abstractmethod
    def strength(self, logits: Floats) -> Floats:
        """Return how far each text's best logit stands out."""

    @abstractmethod
    def decide(
        self, logits: Floats, offsets: Any = 0, familiar: Floats | None = None
    ) -> tuple[Floats, Flags, Floats]:
        """Return the scores, the chosen labels and each text's doubt, from 0 to 1.

        `offsets` are added to the logits first.

        With `familiar`, a logit for each text, the unknown label gets one more column. It is the
        only answer where that logit is below zero.
        """

    @abstractmethod
    def logits_from_scores(self, scores: Floats, offsets: Any) -> Floats:
        """Return the logits from which `decide` made these scores of the ordinary labels."""

    @abstractmethod
    def smallest_margin(self, probabilities: Floats) -> Floats:
        """Return how far each text's answer is from being another one, from 0 to 1."""

    @abstractmethod
    def log_odds(self, scores: Floats, label: int, unknown: bool) -> Floats:
        """Return one label's log-odds. With `unknown`, the last label is no rival to it."""

    @abstractmethod
    def initial_bias(self, targets: Floats) -> Floats:
        """Return the bias with which a model's logits should start to learn these targets."""

    def correct(self, chosen: Flags, truth: Truth) -> Flags:
        """Tell which rows got exactly their own labels."""
        return (chosen == self.flags(truth, chosen.shape[1])).all(1)

    @staticmethod
    def smoothed(targets: Any, amount: float) -> Any:
        """Spread a share of `[..., labels]` targets evenly. They may be an array or a tensor."""
        return (1 - amount) * targets + amount / targets.shape[-1]


class _SingleLabel(Task):
    """The offsets are inside the scores, so the answer is always the highest of them."""

    multilabel, activation, loss = False, "softmax", "categorical_crossentropy"

    def probabilities(self, logits: Floats) -> Floats:
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def logits(self, probabilities: Floats) -> Floats:
        return _log(probabilities)

    def log_loss(self, logits: Floats, truth: Truth) -> float:
        return float(-_log(self.probabilities(logits)[np.arange(len(truth)), truth]).sum())

    def flags(self, truth: Truth, labels: int) -> Flags:
        return truth[:, None] == np.arange(labels)

    def truth(self, flags: Flags) -> Truth:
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
        return _log(scores / np.maximum(scores.max(1, keepdims=True), 1e-37)) - offsets

    def smallest_margin(self, probabilities: Floats) -> Floats:
        ranked = np.sort(np.pad(probabilities, ((0, 0), (1, 0))), 1)
        return ranked[:, -1] - ranked[:, -2]

    def log_odds(self, scores: Floats, label: int, unknown: bool) -> Floats:
        rivals = np.delete(scores, [label, -1] if unknown else label, 1).sum(1)
        return np.log(scores[:, label] + 1e-37, dtype=float) - np.log(rivals + 1e-37, dtype=float)

    def initial_bias(self, targets: Floats) -> Floats:
        return np.zeros(targets.shape[1])


class _MultiLabel(Task):
    """The scores stay each label's own probability, and an offset moves that label's threshold."""

    multilabel, activation, loss = True, "sigmoid", "binary_crossentropy"

    def probabilities(self, logits: Floats) -> Floats:
        return sigmoid(logits)

    def logits(self, probabilities: Floats) -> Floats:
        return logit(probabilities)

    def log_loss(self, logits: Floats, truth: Truth) -> float:
        return float(np.logaddexp(0, np.where(truth, -logits, logits)).sum())

    def flags(self, truth: Truth, labels: int) -> Flags:
        return np.pad(truth, ((0, 0), (0, labels)))[:, :labels]

    def truth(self, flags: Flags) -> Truth:
        return flags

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


SINGLE_LABEL: Task = _SingleLabel()
MULTI_LABEL: Task = _MultiLabel()


def task_for(multilabel: bool) -> Task:
    """Return the task of a model or a data set."""
    return MULTI_LABEL if multilabel else SINGLE_LABEL


def task_of(truth: Truth) -> Task:
    """Return the task whose truth has this shape."""
    return task_for(truth.ndim == 2)


def several(
    labels: list[str], scores: list[float], chosen: list[int]
) -> tuple[str, float, list[str]]:
    """Return one multi-label result's `label`, `confidence` and `labels`."""
    order = sorted(compress(range(len(labels)), chosen), key=scores.__getitem__, reverse=True)
    if not order:
        return "", 1 - max(scores), []
    return labels[order[0]], scores[order[0]], [labels[index] for index in order]


def sigmoid(logits: Any) -> Floats:
    """Return the logistic function. SciPy's would slow the start of `predict`."""
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))


def logit(probabilities: Any) -> Floats:
    """Undo `sigmoid`, with finite results. Float32 holds no chance nearer to 1 than about 1e-7."""
    return _log(probabilities) - np.log(np.maximum(1 - np.asarray(probabilities, float), 6e-8))


def _log(values: Any) -> Floats:
    return np.log(np.maximum(values, _FLOOR), dtype=np.float64)
