"""The figures label by label: precision, recall, F1 and confusions."""

from collections.abc import Mapping

import numpy as np

from keras_skim.evaluation.answer_key import AnswerKey
from keras_skim.evaluation.result import Figures
from keras_skim.metrics.classes import Counts, confusions
from keras_skim.metrics.intervals import share_interval
from keras_skim.metrics.tradeoff import Flags

_CONFUSIONS = 10


def label_figures(key: AnswerKey, chosen: Mapping[str, Flags], sent: Flags) -> Figures:
    """Measure each label, from the labels that `skim`, `cascade` and `reader` chose."""
    counts = {use: Counts.of(flags, key.truth) for use, flags in chosen.items()}
    f1, classes = counts["cascade"].f1, []
    for n, label in enumerate(key.labels):
        has, given = key.truth[:, n], chosen["cascade"][:, n]
        classes.append(
            {
                "label": label,
                "rows": int(has.sum()),
                "recall": {use: share(flags[has, n]) for use, flags in chosen.items()},
                "recall_interval": share_interval(given[has], key.groups[has]),
                "precision": share(has[given]),
                "precision_interval": share_interval(has[given], key.groups[given]),
                "f1": float(f1[n]) if has.any() else None,
                "escalated": share(sent[has]),
                "different_texts_missed": len(set(key.groups[has & ~given])),
            }
        )
    commonest = np.unique(np.packbits(key.truth, axis=1), axis=0, return_counts=True)[1].max()
    return {
        "macro_f1": {use: each.macro_f1 for use, each in counts.items()},
        "micro_f1": {use: each.micro_f1 for use, each in counts.items()},
        "majority_accuracy": float(commonest / len(key.truth)),
        "classes": classes,
        "confusions": [
            {"label": key.labels[missed], "given": key.labels[instead], "rows": rows}
            for missed, instead, rows in confusions(chosen["cascade"], key.truth, _CONFUSIONS)
        ],
        "missing_labels": key.missing,
    }


def share(flags: Flags) -> float | None:
    """Return the share of rows that are flagged, or None if there are no rows."""
    return float(flags.mean()) if len(flags) else None
