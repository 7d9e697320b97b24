"""Kernel ridge regression on the labels: exact for few rows, and through anchors for many."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from keras_skim.policy.task import Task, logit
from keras_skim.policy.temperature import fit_weights
from keras_skim.readers.kernel import Anchors, Matrix, Similarities

_MIDDLE_SHARES, _PENALTIES = (0.0, 0.5), (0.03, 0.1, 0.3, 1.0)
_MOST_ANCHORS, _BLOCK = 4_096, 1_024
_START_SCALE = 10  # Ridge's scores lie near 0 and 1, and make good logits at about this scale.


class Sample(NamedTuple):
    """Normalized texts, their mean states, and their `[texts, labels]` targets."""

    texts: Sequence[str]
    means: Matrix
    targets: Matrix


class KernelHead(NamedTuple):
    """Logits are a text's kernel with each anchor, times the `[anchors, ...]` dual, plus a bias."""

    anchors: Anchors
    middle_share: float
    dual: Matrix
    bias: Matrix

    def logits(self, texts: Sequence[str], means: Matrix) -> Matrix:
        """Return the logits of normalized texts."""
        blocks = _compared(self.anchors, texts, means)
        kernels = (similarities.kernel(self.middle_share) for _, similarities in blocks)
        return (
            np.concatenate([np.tensordot(kernel, self.dual, 1) for kernel in kernels]) + self.bias
        )


def fit_with_folds(rows: Sample, folds: NDArray[np.int_], task: Task) -> KernelHead:
    """Fit a head without each fold, and then one on every row: `[anchors, folds + 1, labels]`.

    Leave-one-out answers, which cost nothing more, choose the settings and the scale.
    """
    anchors, prior = Anchors.fit(rows.texts, rows.means), _prior(rows)
    similarities, tried = anchors.compare(rows.texts, rows.means), []
    for share in _MIDDLE_SHARES:
        values, vectors = linalg.eigh(similarities.kernel(share), driver="evd")
        for penalty in _PENALTIES:
            scaled = vectors / (values + penalty)
            dual = scaled @ (vectors.T @ rows.targets)
            left_out = rows.targets - dual / (scaled * vectors).sum(1, keepdims=True)
            tried.append((*as_logits(left_out, rows.targets, prior, task), share, penalty))
    _, scale, bias, share, penalty = min(tried, key=lambda attempt: attempt[0])

    kernel = similarities.kernel(share) + penalty * np.eye(len(folds), dtype=np.float32)
    duals = np.zeros((len(folds), folds.max() + 2, rows.targets.shape[1]), np.float32)
    for fold in range(duals.shape[1]):
        kept = folds != fold
        duals[kept, fold] = linalg.solve(
            kernel[np.ix_(kept, kept)], rows.targets[kept], assume_a="pos"
        )
    return KernelHead(anchors, share, duals * scale, bias)


def fit_on_anchors(rows: Sample, valid: Sample, seed: int, task: Task) -> KernelHead:
    """Fit every row with a bounded sample as anchors, so that memory grows only with the rows.

    This is the subset of regressors (Rasmussen and Williams 2006, section 8.3.1).
    """
    prior = _prior(rows)
    # Rare labels are drawn more often, so that none is left without anchors.
    rarest = np.where(rows.targets > 0, prior, prior.max()).min(1)
    luck = np.random.default_rng(seed).random(len(rarest)) * rarest**0.5
    chosen = np.sort(np.argsort(luck)[:_MOST_ANCHORS])
    texts = [rows.texts[index] for index in chosen.tolist()]
    anchors = Anchors.fit(texts, rows.means[chosen])
    among, tried = anchors.compare(texts, rows.means[chosen]), []
    for share in _MIDDLE_SHARES:
        # Whitening by the anchors' own kernel makes this a plain ridge, and safe in float32.
        jitter = 1e-3 * np.eye(len(texts), dtype=np.float32)
        root = linalg.cholesky(among.kernel(share) + jitter, lower=True)
        gram, moment = np.zeros_like(root), np.zeros_like(rows.targets[chosen])
        for block, similarities in _compared(anchors, rows.texts, rows.means):
            features = linalg.solve_triangular(root, similarities.kernel(share).T, lower=True)
            gram += features @ features.T
            moment += features @ rows.targets[block]
        eye = np.eye(len(gram), dtype=np.float32)
        solved = [linalg.cho_solve(linalg.cho_factor(gram + p * eye), moment) for p in _PENALTIES]
        duals = np.stack([linalg.solve_triangular(root.T, weights) for weights in solved], 1)
        scores = KernelHead(anchors, share, duals, 0 * prior).logits(valid.texts, valid.means)
        for number in range(len(_PENALTIES)):
            loss, scale, bias = as_logits(scores[:, number], valid.targets, prior, task)
            tried.append((loss, KernelHead(anchors, share, duals[:, number] * scale, bias)))
    return min(tried, key=lambda attempt: attempt[0])[1]


def _compared(
    anchors: Anchors, texts: Sequence[str], means: Matrix
) -> Iterator[tuple[slice, Similarities]]:
    for start in range(0, len(texts), _BLOCK):
        block = slice(start, start + _BLOCK)
        yield block, anchors.compare(texts[block], means[block])


def _prior(rows: Sample) -> Matrix:
    return (rows.targets.sum(0) + 1) / np.float32(len(rows.targets) + 2)


def as_logits(
    scores: Matrix, targets: Matrix, prior: Matrix, task: Task
) -> tuple[float, Matrix, Matrix]:
    """Return the loss of ridge's scores as logits, and each label's scale and bias for that.

    A sigmoid's logit starts from its label's prior, and a rare label's score moves it further.
    """
    if not task.multilabel:
        (weight,), loss = fit_weights([_START_SCALE * scores], targets.argmax(1))
        return loss, np.full_like(prior, _START_SCALE * weight), np.zeros_like(prior)
    scale, base = np.float32(_START_SCALE / 2) / np.sqrt(prior), logit(prior).astype(np.float32)
    terms = [scale * (scores - prior), np.broadcast_to(2 * base, scores.shape)]
    (weight, base_weight), loss = fit_weights(terms, targets >= 0.5)
    return (
        loss,
        (weight * scale).astype(np.float32),
        2 * base_weight * base - weight * scale * prior,
    )
