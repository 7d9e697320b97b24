"""Moving a saved model's decisions: on which texts, and without undoing another process's save."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import Rows
from keras_skim.data.sources import calibration_texts, load, tell_skipped
from keras_skim.data.splits import distinct, hold_out, match_labels
from keras_skim.errors import SkimError
from keras_skim.options import Target, spelled_targets
from keras_skim.runtime import folder
from keras_skim.runtime.calibration import (
    at_agreement,
    at_default_point,
    at_promise,
    at_share_of_texts,
    at_threshold,
    outcomes_on,
    with_policy,
)
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.manifest import READER, ModelInfo
from keras_skim.runtime.seen import Seen
from keras_skim.terminal import note

_NO_RECORD = (
    f"This folder has no {folder.SEEN}, so texts that the model learned from cannot be told"
)


class Moved(NamedTuple):
    """A cascade with a new threshold, and the texts that set it."""

    cascade: Cascade
    texts: list[str]


def held_out_rows(data: str, reading: ReadOptions, cascade: Cascade) -> tuple[Rows, bool]:
    """Read the test rows, or else the validation rows, or else all. Tell if they are test rows.

    Example:
        rows, are_test_rows = held_out_rows("new.csv", ReadOptions(), cascade)
    """
    # A model that keeps `IT` and `it` apart needs them kept apart in new rows too.
    apart = len({label.casefold() for label in cascade.labels}) < len(cascade.labels)
    reading = replace(reading, keep_label_case=reading.keep_label_case or apart)
    remembered = cascade.info.settings.get("label_separator")
    reading = replace(reading, label_separator=reading.label_separator or remembered)
    source = load(data, reading, cascade.policy.multilabel)
    tell_skipped(source)
    return source.test or source.valid or source.train, bool(source.test)


def to_threshold(cascade: Cascade, threshold: float) -> Moved:
    """Set a threshold by its value. Going back to the previous one restores its record too.

    Example:
        moved, _ = to_threshold(cascade, 0.25)
    """
    if math.isnan(threshold):
        raise SkimError("--threshold is a number from -1 to 2.")
    previous = cascade.info.threshold_rule.get("previous", {})
    going_back = previous.get("threshold") == float(np.float32(threshold))
    rule = previous["rule"] if going_back else {"threshold": threshold}
    return Moved(at_threshold(cascade, threshold, rule), [])


def to_share(
    cascade: Cascade, data: str, reading: ReadOptions, share: float, unseen: bool
) -> Moved:
    """Escalate a share of those of the data's texts that the model was not trained on.

    Example:
        moved, texts = to_share(cascade, "new.txt", ReadOptions(), 0.2, unseen=False)
    """
    seen, texts = Seen.of(cascade), calibration_texts(data, reading)
    if not (seen.knows_training or unseen):
        note(
            f"{_NO_RECORD} from new ones. If DATA has any, more than this share will be escalated."
        )
    if gates := seen.gates(texts):
        note("These are the training texts, so their out-of-fold gates are used.")
        return Moved(at_share_of_texts(cascade, texts, np.array(gates), share), [])
    texts = [texts[i] for i in _new(seen, texts, "train")]
    return Moved(at_share_of_texts(cascade, texts, cascade.skim(texts).gate, share), texts)


def to_promise(
    cascade: Cascade, data: str, reading: ReadOptions, max_loss: float, unseen: bool
) -> Moved:
    """Make the promise on those of the data's rows that the model was not trained or tuned on.

    Example:
        moved, texts = to_promise(cascade, "new.csv", ReadOptions(), 0.02, unseen=False)
    """
    rows = _new_rows(cascade, data, reading, unseen)
    return Moved(at_promise(cascade, rows, max_loss), rows.texts)


def to_agreement(
    cascade: Cascade, data: str, reading: ReadOptions, max_loss: float, unseen: bool
) -> Moved:
    """Bound the disagreement with the reader on a sample of all traffic, which needs no labels.

    Example:
        moved, texts = to_agreement(cascade, "traffic.txt", ReadOptions(), 0.02, unseen=False)
    """
    texts = calibration_texts(data, reading)
    texts = [texts[i] for i in _new(_record(cascade, unseen), texts, "train", "valid")]
    return Moved(at_agreement(cascade, texts, max_loss), texts)


def to_targets(
    cascade: Cascade,
    data: str,
    reading: ReadOptions,
    targets: Sequence[Target],
    point: Mapping[str, float],
    unseen: bool,
) -> Moved:
    """Meet targets on the data's new rows, and then set the threshold, since the gates have moved.

    `point` holds `escalate` or `max_loss`. Without either, the model's own rule is followed.

    Example:
        to_targets(cascade, "new.csv", ReadOptions(), [Target("recall", "spam", 0.9)], {}, False)
    """
    from keras_skim.policy.targets import check_rows, with_targets

    policy, point = cascade.policy, point or cascade.info.threshold_rule
    if policy.skim_familiarity is None:
        raise SkimError("This model is from before 0.4.0, and takes no target. Train it again.")
    targets = spelled_targets(targets, cascade.labels, policy.unknown)
    every = _new_rows(cascade, data, reading, unseen)
    rows = distinct(match_labels(every, cascade.labels, "calibration", policy.multilabel))
    # A promise needs rows that chose nothing.
    rows, promise = hold_out(rows, len(rows) / 2 * ("max_loss" in point), seed=0)
    check_rows(targets, rows.counts(), "calibration")
    outcomes = outcomes_on(cascade, rows)
    policy = with_targets(outcomes, targets, cascade.labels)
    moved, outcomes = with_policy(cascade, policy), outcomes.under(policy)
    if point.get("no_labels"):
        moved = at_agreement(moved, promise.texts, point["max_loss"])
    elif "max_loss" in point:
        moved = at_promise(moved, promise, point["max_loss"])
    elif "escalate" in point:
        moved = at_share_of_texts(moved, rows.texts, moved.skim(rows.texts).gate, point["escalate"])
    else:
        moved = at_default_point(moved, outcomes.trade_off)
    return Moved(moved, every.texts)


def save(
    path: Path,
    old: Cascade,
    new: Cascade,
    texts: list[str],
    reports: Callable[[Path, ModelInfo], Mapping[str, bytes]],
) -> None:
    """Write the new threshold and the `reports` that follow it, if the folder still holds `old`.

    Example:
        save(Path("runs/reviews"), cascade, moved, texts, marked_reports)
    """
    rule = {key: value for key, value in old.info.threshold_rule.items() if key != "previous"}
    previous = {"threshold": old.info.threshold, "rule": rule}
    same_gates = new.policy == old.policy  # Or else the old threshold would mean something else.
    rule = new.info.threshold_rule | ({"previous": previous} if same_gates else {})
    info = replace(new.info, threshold_rule=rule)
    with folder.locked(path):
        if folder.read_model(path).info != old.info:
            raise SkimError(
                f"The model in {path} changed while this ran, and stays as it is now. "
                "Run calibrate again."
            )
        extras = dict(reports(path, info))
        if texts:
            extras[folder.SEEN] = Seen.of(old).adding(calibration=texts).content()
        files = replace(new.files, info=info, extras=extras).contents()
        files.pop(READER, None)  # It is unchanged, and may be large.
        folder.commit(path, files)


def _record(cascade: Cascade, unseen: bool) -> Seen:
    """Return the record of the model's texts, without which no promise can be made."""
    seen = Seen.of(cascade)
    if not (seen.knows_training or unseen):
        raise SkimError(
            f"{_NO_RECORD} from new ones, and a promise made on them would not hold. Copy that "
            "file from the folder that train wrote, or pass --unseen if all of DATA is new to it."
        )
    return seen


def _new_rows(cascade: Cascade, data: str, reading: ReadOptions, unseen: bool) -> Rows:
    """Read the labelled rows that the model was not trained or tuned on."""
    seen = _record(cascade, unseen)
    rows, test = held_out_rows(data, reading, cascade)
    if test:
        note("Using the test rows. From now on, measure the model on other rows.")
    return rows.take(_new(seen, rows.texts, "train", "valid"))


def _new(seen: Seen, texts: Sequence[str], *parts: str) -> list[int]:
    """Leave out texts that the model knows: they look easier than new ones would."""
    new = seen.unseen(texts, *parts)
    if not new:
        raise SkimError(
            f"Of these {len(texts):,} texts, none is new to the model. A threshold set on texts "
            "that it was trained or tuned on would not hold for others. Pass new texts."
        )
    if len(new) < len(texts):
        note(f"Left out {len(texts) - len(new):,} texts that the model was trained or tuned on.")
    return new
