"""The interface of a task, and the arithmetic that both tasks share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.tradeoff import Flags, Floats

# A label id for each row or, with several labels a text, `[rows, labels]` flags.
Truth = NDArray[Any]
RIDGE_SCALE = 10  # Ridge regression's scores lie near 0 and 1, and make logits at about this scale.
_FLOOR = 1e-12


class Task(ABC):
    """The arithmetic that depends on how many labels a text may have.

    Attributes:
        activation: Keras's name for `probabilities`.
        loss: Keras's name for `log_loss`.
        needs_offsets: Whether its answers are poor without `default_offsets`.
        skim_version: The format version of its skim files.
        outputs: The outputs of its skim files. Some bindings go by position, so a new one goes at
            the end.
    """

    multilabel: bool
    activation: str
    loss: str
    needs_offsets: bool
    skim_version: int
    outputs: tuple[str, ...] = ("gate", "scores", "escalate", "familiarity")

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
    def truth(self, flags: Flags | Floats) -> Truth:
        """Undo `flags`. Soft targets are rounded."""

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

    @abstractmethod
    def default_offsets(self, models: list[Floats], truth: Flags) -> list[Floats]:
        """Return what to add to each model's logits, so that it does not miss the rare labels."""

    @abstractmethod
    def disputes(self, scores: Floats, flags: Flags) -> tuple[Flags, Floats]:
        """Return the labels that held-out scores suggest, and how much they doubt each row's own.

        A doubt runs from 0, where the scores agree with the row, to 1.
        """

    @abstractmethod
    def ridge_terms(self, prior: Floats) -> tuple[Floats, Floats]:
        """Return `[terms, labels]` scales and biases, given each label's share of the rows.

        Each term is ridge regression's scores times a scale, plus a bias. A weighted sum of the
        terms makes good logits.
        """

    @abstractmethod
    def choices(self, flags: Flags) -> list[tuple[NDArray[np.int_], NDArray[np.int_]]]:
        """Split the task into plain classifications: the labels of each, and each row's class."""

    @abstractmethod
    def completed(self, row: Floats, missing: Flags) -> Floats:
        """Fill in one text's probabilities, which are 0 for the `missing` labels."""

    @abstractmethod
    def normalized(self, scores: Floats) -> Floats:
        """Return a user's scores as probabilities, or raise a `ValueError` that states the rule."""

    def correct(self, chosen: Flags, truth: Truth) -> Flags:
        """Tell which rows got exactly their own labels."""
        return (chosen == self.flags(truth, chosen.shape[1])).all(1)

    def denoised(self, logits: Floats, truth: Flags) -> Floats:
        """Average the labels with the calibrated probabilities, which halves their noise."""
        return (truth + self.probabilities(logits)) / 2

    @staticmethod
    def smoothed(targets: Any, amount: float) -> Any:
        """Spread a share of `[..., labels]` targets evenly. They may be an array or a tensor."""
        return (1 - amount) * targets + amount / targets.shape[-1]


def sigmoid(logits: Any) -> Floats:
    """Return the logistic function. SciPy's would slow the start of `predict`."""
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))


def logit(probabilities: Any) -> Floats:
    """Undo `sigmoid`, with finite results. Float32 holds no chance nearer to 1 than about 1e-7."""
    return safe_log(probabilities) - np.log(np.maximum(1 - np.asarray(probabilities, float), 6e-8))


def safe_log(values: Any) -> Floats:
    """Return the logarithm, which stays finite at zero."""
    return np.log(np.maximum(values, _FLOOR), dtype=np.float64)
