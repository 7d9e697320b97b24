"""Accuracy against the share of texts escalated, and the thresholds that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

# Gates lie between 0 and 1, and fire when they are above the threshold.
ESCALATE_NOTHING, ESCALATE_EVERYTHING = 2.0, -1.0
# The skim model's cost over the reader's in Table 2 of Johansen and Socher 2017.
PAPER_COST_RATIO = 0.16 / 1.36
# These three were chosen by the simulation of benchmarks/default_threshold.py.
_BANDWIDTH = 1.5  # Gains are averaged over this many times the square root of the number of rows.
_STANDARD_ERRORS = 0.5
_UNSEEN_LOSSES = 1.0  # Rows that count as lost in any sample, since a small one may show none.


@dataclass(frozen=True)
class TradeOff:
    """Each text's gate, and whether it is answered correctly when kept and when escalated."""

    gate: Floats
    skim_right: NDArray[np.bool_]
    reader_right: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.gate)

    @cached_property
    def benefit(self) -> NDArray[np.int_]:
        """What escalating does to each text: 1 rescues it, -1 spoils it."""
        return self.reader_right.astype(int) - self.skim_right

    @cached_property
    def curve(self) -> Floats:
        """The accuracy when the k hardest texts are escalated, for k from 0 to all of them.

        Texts with equal gates share their mean benefit, so that row order changes nothing.
        """
        gains = np.cumsum(self._tie_means(self.benefit)[np.argsort(-self.gate)])
        return (self.skim_right.sum() + np.append(0, gains)) / len(self)

    @property
    def auc(self) -> float:
        """The curve's mean over the points that save time at the paper's costs (section 4.2)."""
        points = int((1 - PAPER_COST_RATIO) * len(self)) + 1
        rank = np.argsort(np.argsort(-self.gate))
        escalated = np.maximum(points - 1 - rank, 0) / points
        return float(np.mean(self.skim_right + self.benefit * self._tie_means(escalated)))

    @property
    def naive_auc(self) -> float:
        """The AUC of choosing a model at random: the mean of the two accuracies."""
        return float(self.skim_right.mean() + self.reader_right.mean()) / 2

    @property
    def oracle(self) -> "TradeOff":
        """The same texts under a gate that knows the answers."""
        return TradeOff(self.benefit.astype(float), self.skim_right, self.reader_right)

    def _tie_means(self, values: NDArray[np.number]) -> Floats:
        _, tie, sizes = np.unique(self.gate, return_inverse=True, return_counts=True)
        return (np.bincount(tie, values) / sizes)[tie]


def threshold_for_share(gate: Floats, share: float) -> float:
    """Return the threshold that escalates closest to this share of the texts."""
    counts, thresholds = _cuts(gate)
    return float(thresholds[np.abs(counts - share * len(gate)).argmin()])


def threshold_within(gate: Floats, gains: Floats, tolerance: float) -> float:
    """Return a threshold that seldom loses more than `tolerance` against escalating everything.

    `gains` holds what escalating each text is estimated to gain. They are averaged over texts with
    nearby gates, which lowers their variance. Texts are then kept, easiest first, until the sum of
    their gains and a margin for sampling error passes the tolerance.
    """
    from scipy.ndimage import gaussian_filter1d  # SciPy is slow to import.

    counts, thresholds = _cuts(gate)
    rows, ordered = len(gate), np.asarray(gains, float)[np.argsort(gate, kind="stable")]
    kept = rows - counts[::-1]  # From escalating everything onward.
    smooth = gaussian_filter1d([ordered, ordered**2], _BANDWIDTH * np.sqrt(rows))
    loss, variance = np.pad(smooth.cumsum(1), ((0, 0), (1, 0)))[:, kept]
    margin = _STANDARD_ERRORS * np.sqrt(variance) + _UNSEEN_LOSSES * (kept / rows) ** 2
    return float(thresholds[::-1][np.append(loss + margin <= tolerance * rows, False).argmin() - 1])


def _cuts(gate: Floats) -> tuple[NDArray[np.int_], Floats]:
    """Return each count of texts that a threshold can escalate, and a float32 threshold for it."""
    values, sizes = np.unique(gate.astype(np.float32), return_counts=True)
    lower, upper = values[:-1], values[1:]
    # Halfway between two gates is the safest place against another device's rounding.
    between = np.minimum((lower + upper) / 2, np.nextafter(upper, lower))
    thresholds = np.concatenate([[ESCALATE_NOTHING], between[::-1], [ESCALATE_EVERYTHING]])
    return np.append(0, np.cumsum(sizes[::-1])), thresholds
