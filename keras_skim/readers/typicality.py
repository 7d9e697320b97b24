"""How typical a text's mean state is: its Mahalanobis distance to the nearest label's centroid.

After Lee et al. 2018, with a covariance that is shrunk far enough to suit a few hundred rows.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.readers.sentence_encoder import Arrays, standardizing

_SHRINKAGE, _DIRECTIONS, _NUISANCE_WEIGHT = 4, 128, 3
_PREFIX = "typicality_"


@dataclass
class Centroids:
    """The labels' centroids, and the metric in which a text's distance to them is measured.

    Attributes:
        scale: Standardizes the features.
        axes: The directions in which a label's texts vary most.
        damping: The share of each of them that the metric takes away.
        centroids: A row for each label, in that metric.
    """

    scale: NDArray[Any]
    axes: NDArray[Any]
    damping: NDArray[Any]
    centroids: NDArray[Any]

    @classmethod
    def fit(cls, means: NDArray[Any], targets: NDArray[Any], nuisance: NDArray[Any]) -> Self:
        """Fit to mean states and their `[texts, labels]` targets. Having none counts as a label.

        `nuisance` holds changes of a state that should not make it atypical.
        """
        members = np.column_stack([targets, targets.sum(1) == 0]).astype(np.float32)
        members = members[:, members.any(0)] / members.sum(1, keepdims=True)
        scale = standardizing(means)
        states = means * scale
        centroids = members.T @ states / members.sum(0)[:, None]
        residuals = states - members @ centroids
        covariance, nuisance = residuals.T @ residuals / len(residuals), nuisance * scale
        floor = _SHRINKAGE * covariance.trace() / len(covariance) + 1e-12
        covariance += _NUISANCE_WEIGHT * nuisance.T @ nuisance / len(nuisance)
        spreads, axes = np.linalg.eigh(covariance)
        damping = 1 - np.sqrt(floor / (spreads[-_DIRECTIONS:] + floor))
        fitted = cls(scale, np.ascontiguousarray(axes[:, -_DIRECTIONS:]), damping, centroids)
        return replace(fitted, centroids=fitted._whitened(centroids))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self | None:
        """Undo `arrays`, if they are there."""
        parts = [arrays[name] for field in fields(cls) if (name := _PREFIX + field.name) in arrays]
        return cls(*parts) if parts else None

    def arrays(self) -> Arrays:
        """Return what a file must hold."""
        return {_PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    def typicality(self, means: NDArray[Any]) -> NDArray[np.float32]:
        """Return minus the log of each text's squared distance."""
        centre, centroids, squares = self._centred
        states = self._whitened(means * self.scale) - centre
        nearest = (squares - 2 * states @ centroids.T).min(1)
        return -np.log(np.maximum((states**2).sum(1) + nearest, 1e-3))

    @cached_property
    def _centred(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The centroids' mean, their offsets from it, and the offsets' squared lengths.

        Without centring, float32 would round the differences between them away.
        """
        centre = self.centroids.mean(0)
        return centre, self.centroids - centre, ((self.centroids - centre) ** 2).sum(1)

    def _whitened(self, states: NDArray[Any]) -> NDArray[Any]:
        return states - (states @ self.axes * self.damping) @ self.axes.T
