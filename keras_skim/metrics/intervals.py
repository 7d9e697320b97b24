"""95% intervals for an accuracy, and for the difference between two on the same rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_Z = 1.959964


def accuracy_interval(accuracy: Any, rows: int) -> tuple[Any, Any]:
    """Return Wilson's interval, for one accuracy or an array of them."""
    centre = accuracy + _Z**2 / (2 * rows)
    reach = _Z * np.sqrt(np.maximum(accuracy * (1 - accuracy), 0) / rows + (_Z / (2 * rows)) ** 2)
    scale = 1 + _Z**2 / rows
    return np.maximum((centre - reach) / scale, 0), np.minimum((centre + reach) / scale, 1)


def difference_interval(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> tuple[float, float]:
    """Return the interval of `first`'s accuracy minus `second`'s, with a pseudo-row each way."""
    differences = np.append(first.astype(float) - second, [-1, 1])
    reach = _Z * differences.std() / np.sqrt(len(differences))
    return float(differences.mean() - reach), float(differences.mean() + reach)


def mean_and_error(gains: NDArray[Any]) -> tuple[float, float]:
    """Return the mean of paired gains, and two standard errors, which a clear gain exceeds."""
    return float(gains.mean()), float(2 * gains.std() / np.sqrt(len(gains)))
