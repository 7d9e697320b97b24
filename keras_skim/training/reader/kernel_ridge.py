"""Kernel ridge regression on the labels, from the encoder's states and TF-IDF."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from threadpoolctl import threadpool_limits

from keras_skim.policy.task import Task
from keras_skim.policy.temperature import fit_weights
from keras_skim.readers.kernel import Anchors, Matrix
from keras_skim.readers.sentence_encoder import last_two
from keras_skim.text.near_copies import near_copy_groups

_MIDDLE_SHARES, _PENALTIES = (0.0, 0.5), (0.03, 0.1, 0.3, 1.0)
_MOST_ANCHORS, _MOST_TUNED, _BLOCK = 4_096, 2_000, 1_024
_NEAR_LOSS = 0.01  # Among settings whose losses differ by this share, the fewest errors win.
_NEAR_DEPTH = 0.03  # Among depths whose losses differ by this share, the smallest wins.
_FEWEST_FOR_DEPTH = 100  # Fewer different rows than this cannot show that a stage is of no use.


# The earlier stage's share of the kernel, the penalty, and the logits' scale and bias.
_Settings = tuple[float, float, Matrix, Matrix]


class Sample(NamedTuple):
    """Normalized texts, `[texts, stages, width]` mean states, and `[texts, labels]` targets."""

    texts: Sequence[str]
    means: Matrix
    targets: Matrix

    def take(self, rows: NDArray[np.int_]) -> "Sample":
        """Return the rows at these positions."""
        return Sample([self.texts[row] for row in rows], self.means[rows], self.targets[rows])


class KernelHead(NamedTuple):
    """Logits are a text's kernel with each anchor, times the `[anchors, ...]` dual, plus a bias."""

    anchors: Anchors
    depth: int  # How many of the encoder's stages it needs.
    middle_share: float
    dual: Matrix
    bias: Matrix

    def logits(self, texts: Sequence[str], means: Matrix) -> Matrix:
        """Return the logits of normalized texts."""
        blocks = _kernels(self.anchors, texts, means[:, : self.depth], self.middle_share)
        return np.concatenate([np.tensordot(own, self.dual, 1) for _, own in blocks]) + self.bias


def fit_head(
    rows: Sample, folds: NDArray[np.int_], fits: int, task: Task, any_depth: bool = True
) -> KernelHead:
    """Fit a head for each fit, where fit `n` leaves out fold `n`: `[anchors, fits, labels]`.

    Every row is a regression target, and a bounded sample of them are the anchors, so memory does
    not grow with the square of the rows (the subset of regressors: Rasmussen and Williams 2006,
    section 8.3.1). While every row is an anchor, this is the exact solution. Without `any_depth`,
    the head reads the encoder's last stages.
    """
    prior = _prior(rows)
    # Rare labels are drawn more often, so that none is left without anchors.
    rarest = np.where(rows.targets > 0, prior, prior.max()).min(1)
    order = np.argsort(np.random.default_rng(0).random(len(rarest)) * rarest**0.5)
    chosen = rows.take(order[:_MOST_ANCHORS])
    # NumPy and SciPy have a pool of threads each. Where they take turns, the idle one spins.
    with threadpool_limits(1):
        depth, (share, penalty, scale, bias) = _best_settings(chosen, prior, task, any_depth)
    means = last_two(chosen.means[:, :depth])
    anchors = Anchors.fit(chosen.texts, means)
    among = anchors.kernel(means, anchors.shared_terms(chosen.texts), share)

    # Whitening by the anchors' own kernel makes this a plain ridge, which is safe in float32.
    eye = np.eye(len(chosen.texts), dtype=np.float32)
    root = linalg.cholesky(among + 1e-3 * eye, lower=True)
    grams = np.zeros((fits, *root.shape), np.float32)  # Of each fold, and last of the other rows.
    moments = np.zeros((fits, *chosen.targets.shape), np.float32)
    for fold in np.unique(folds).tolist():
        own = rows.take(np.flatnonzero(folds == fold))
        for block, kernel in _kernels(anchors, own.texts, own.means[:, :depth], share):
            features = linalg.solve_triangular(root, kernel.T, lower=True)
            grams[fold] += features @ features.T
            moments[fold] += features @ own.targets[block]
    gram, moment = grams.sum(0) + penalty * eye, moments.sum(0)
    grams[-1] = moments[-1] = 0  # The last fit leaves nothing out.
    solved = (
        linalg.cho_solve(linalg.cho_factor(gram - grams[fit]), moment - moments[fit])
        for fit in range(fits)
    )
    duals = np.stack([linalg.solve_triangular(root.T, weights) for weights in solved], 1)
    return KernelHead(anchors, depth, share, duals * scale, bias)


def _best_settings(
    rows: Sample, prior: Matrix, task: Task, any_depth: bool
) -> tuple[int, _Settings]:
    """Choose how many of the encoder's stages to use, and the settings, by leave-one-out error.

    Only one of a group of near-copies takes part, or the others would give its label away.
    """
    groups = np.unique(near_copy_groups(rows.texts), return_index=True)[1]
    rows, stages = rows.take(np.sort(groups)[:_MOST_TUNED]), rows.means.shape[1]
    anchors, tried = Anchors.fit(rows.texts, last_two(rows.means)), {}
    shared = anchors.shared_terms(rows.texts)
    for depth in range(2 if any_depth and len(groups) >= _FEWEST_FOR_DEPTH else stages, stages + 1):
        means = last_two(rows.means[:, :depth])
        kernel = partial(anchors.with_means(means).kernel, means, shared)
        tried[depth] = _best_at_depth(kernel, rows.targets, prior, task)
    near = min(loss for loss, _ in tried.values()) * (1 + _NEAR_DEPTH)
    return next((depth, own) for depth, (loss, own) in tried.items() if loss <= near)


def _best_at_depth(
    kernel: Callable[[float], Matrix], targets: Matrix, prior: Matrix, task: Task
) -> tuple[float, _Settings]:
    """Return the lowest leave-one-out loss, and the best settings."""
    tried = []
    for share in _MIDDLE_SHARES:
        values, vectors = linalg.eigh(kernel(share), driver="evd")
        for penalty in _PENALTIES:
            scaled = vectors / (values + penalty)
            dual = scaled @ (vectors.T @ targets)
            left_out = targets - dual / (scaled * vectors).sum(1, keepdims=True)
            loss, scale, bias = as_logits(left_out, targets, prior, task)
            chosen = task.decide(left_out * scale + bias)[1]
            errors = np.abs(chosen - targets).sum()
            tried.append((loss, errors, (share, penalty, scale, bias)))
    # With noisy labels, the loss barely tells a penalty that costs accuracy from one that does not.
    lowest = min(loss for loss, _, _ in tried)
    near = (each for each in tried if each[0] <= lowest * (1 + _NEAR_LOSS))
    return lowest, min(near, key=lambda each: (each[1], each[0]))[2]


def _kernels(
    anchors: Anchors, texts: Sequence[str], means: Matrix, share: float
) -> Iterator[tuple[slice, Matrix]]:
    for start in range(0, len(texts), _BLOCK):
        block = slice(start, start + _BLOCK)
        shared = anchors.shared_terms(texts[block])
        yield block, anchors.kernel(last_two(means[block]), shared, share)


def _prior(rows: Sample) -> Matrix:
    return (rows.targets.sum(0) + 1) / np.float32(len(rows.targets) + 2)


def as_logits(
    scores: Matrix, targets: Matrix, prior: Matrix, task: Task
) -> tuple[float, Matrix, Matrix]:
    """Return the loss of ridge's scores as logits, and each label's scale and bias for that."""
    scales, biases = task.ridge_terms(prior)
    terms = [scale * scores + bias for scale, bias in zip(scales, biases, strict=True)]
    weights, loss = fit_weights(terms, task.truth(targets))
    return loss, (weights @ scales).astype(np.float32), (weights @ biases).astype(np.float32)
