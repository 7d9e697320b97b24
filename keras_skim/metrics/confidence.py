"""Checking that a model is right as often as its confidence says."""

import numpy as np
from numpy.typing import NDArray

from keras_skim.metrics.tradeoff import Floats


def confidence_buckets(confidence: Floats, right: NDArray[np.bool_]) -> list[dict[str, float]]:
    """Return the rows, mean confidence and accuracy in each tenth of confidence that has rows."""
    tenths = np.minimum((confidence * 10).astype(int), 9)
    return [
        {
            "from": tenth / 10,
            "rows": int((tenths == tenth).sum()),
            "confidence": float(confidence[tenths == tenth].mean()),
            "accuracy": float(right[tenths == tenth].mean()),
        }
        for tenth in np.unique(tenths).tolist()
    ]


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """Return the gap between confidence and accuracy, averaged over the rows' buckets."""
    buckets = confidence_buckets(confidence, right)
    return sum(b["rows"] * abs(b["confidence"] - b["accuracy"]) for b in buckets) / len(right)
