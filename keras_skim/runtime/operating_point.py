"""Setting a model's threshold, on the scores of its own quantized files."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keras_skim.data.rows import Rows
from keras_skim.data.splits import fingerprint, match_labels
from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Floats, TradeOff, threshold_for_share, threshold_within
from keras_skim.runtime.folder import SEEN
from keras_skim.runtime.local import LocalCascade
from keras_skim.runtime.skim_file import with_threshold

DEFAULT_TOLERANCE = 0.01


def at_default_point(cascade: LocalCascade, rows: Rows) -> LocalCascade:
    """Escalate the smallest share whose accuracy is within a point of escalating everything."""
    trade_off = trade_off_on(cascade, rows)
    threshold = threshold_within(trade_off, DEFAULT_TOLERANCE)
    gain = float(trade_off.benefit.mean())
    return _moved(cascade, threshold, trade_off.gate, within=DEFAULT_TOLERANCE, reader_gain=gain)


def at_share(cascade: LocalCascade, texts: Sequence[str], share: float) -> LocalCascade:
    """Escalate about this share of texts like these."""
    gate = cascade.skim(texts).gate
    return _moved(cascade, threshold_for_share(gate, share), gate, escalate=share)


def at_promise(cascade: LocalCascade, rows: Rows, max_loss: float) -> LocalCascade:
    """Escalate as little as keeps the promise. The rows must have been used for nothing else."""
    from keras_skim.metrics.promise import threshold_for_promise

    trade_off = trade_off_on(cascade, rows)
    threshold = threshold_for_promise(trade_off, max_loss)
    return _moved(cascade, threshold, trade_off.gate, max_loss=max_loss)


def unseen(cascade: LocalCascade, texts: Sequence[str], parts: Sequence[str]) -> list[int]:
    """Return the positions of the texts that were not among the model's `train` or `valid` rows."""
    try:
        record = json.loads(cascade.extra(SEEN) or b"{}")
        seen = {mark for part in parts for mark in record.get(part, "").split()}
    except (ValueError, AttributeError) as error:
        raise SkimError(f"The model's {SEEN} is damaged. Copy it again, or delete it.") from error
    return [index for index, text in enumerate(texts) if fingerprint(text) not in seen]


def trade_off_on(cascade: LocalCascade, rows: Rows) -> TradeOff:
    """Run both models on labelled rows."""
    truth = match_labels(rows, cascade.labels, "calibration").label_ids(cascade.labels)
    scores, gate, _ = cascade.skim(rows.texts)
    escalated = cascade.escalated_scores(scores, cascade.reader(rows.texts))
    return TradeOff(gate, scores.argmax(1) == truth, escalated.argmax(1) == truth)


def _moved(cascade: LocalCascade, threshold: float, gate: Floats, **rule: float) -> LocalCascade:
    rule |= {"rows": len(gate), "share": float(np.mean(gate > threshold))}
    info = replace(cascade.info, threshold=threshold, threshold_rule=rule)
    skim = with_threshold(cascade.files.skim, threshold)
    return cascade.changed(info=info, skim=skim)
