"""95% intervals for an accuracy, and for the difference between two on the same rows.

Copies and near-copies of a text tend to be right or wrong together, so they are not separate
pieces of evidence. `groups` gives each row a number that it shares with its near-copies.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_Z = 1.959964


def effective_rows(groups: NDArray[np.int_]) -> float:
    """Return how many independent rows would be as informative as these (Kish's formula).

    >>> effective_rows(np.repeat(np.arange(30), 10))
    30.0
    """
    sizes = np.bincount(groups)
    return float(len(groups) ** 2 / max((sizes**2).sum(), 1))


def accuracy_interval(accuracy: Any, rows: float) -> tuple[Any, Any]:
    """Return Wilson's interval, for one accuracy or an array of them."""
    centre = accuracy + _Z**2 / (2 * rows)
    reach = _Z * np.sqrt(np.maximum(accuracy * (1 - accuracy), 0) / rows + (_Z / (2 * rows)) ** 2)
    scale = 1 + _Z**2 / rows
    return np.maximum((centre - reach) / scale, 0), np.minimum((centre + reach) / scale, 1)


def share_interval(flags: NDArray[np.bool_], groups: NDArray[np.int_]) -> list[float] | None:
    """Return the interval of the share of rows that are flagged, or None if there are no rows."""
    if not len(flags):
        return None
    return [*map(float, accuracy_interval(flags.mean(), effective_rows(groups)))]


def difference_interval(
    first: NDArray[np.bool_], second: NDArray[np.bool_], groups: NDArray[np.int_]
) -> tuple[float, float]:
    """Return the interval of `first`'s mean minus `second`'s.

    The standard error is the jackknife's, leaving out one group at a time. One imagined group in
    favour of each side keeps the interval from shrinking to nothing where the two never differ.
    """
    _, group, counts = np.unique(groups, return_inverse=True, return_counts=True)
    typical = counts.mean()
    sums = np.append(np.bincount(group, first.astype(float) - second), [-typical, typical])
    sizes = np.append(counts, [typical, typical])
    without_each = (sums.sum() - sums) / (sizes.sum() - sizes)
    centre, reach = sums.sum() / sizes.sum(), _Z * without_each.std() * np.sqrt(len(sums) - 1)
    return float(max(centre - reach, -1)), float(min(centre + reach, 1))


def chance_of_lead(
    first: NDArray[np.bool_], second: NDArray[np.bool_], groups: NDArray[np.int_]
) -> float:
    """Return the chance that luck alone would put `first` ahead in this many groups (sign test)."""
    from scipy.special import bdtr

    leads = np.bincount(groups, first.astype(float) - second)
    return float(bdtr((leads < 0).sum(), np.count_nonzero(leads), 0.5))
