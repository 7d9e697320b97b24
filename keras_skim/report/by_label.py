"""The report label by label: F1, precision and recall, confusions, the unknown label, targets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from keras_skim.metrics.classes import Counts, confusions
from keras_skim.metrics.intervals import accuracy_interval
from keras_skim.metrics.tradeoff import Flags
from keras_skim.options import Target
from keras_skim.policy.answers import Answers
from keras_skim.policy.familiarity import UNFAMILIAR
from keras_skim.policy.outcomes import Outcomes

Figures = dict[str, Any]
_CONFUSIONS, _NAMED, _FEWEST_ROWS, _TABLE_ROWS, _NAME_WIDTH = 10, 3, 3, 30, 32


def label_figures(
    labels: list[str], outcomes: Outcomes, answers: Mapping[str, Answers], sent: Flags
) -> Figures:
    """Measure each label, from the answers of `skim`, `cascade` and `reader`."""
    flags, chosen = outcomes.flags, answers["cascade"].chosen
    counts = {use: Counts.of(each.chosen, flags) for use, each in answers.items()}
    actual, given, hits = counts["cascade"]
    classes = [
        {
            "label": label,
            "rows": int(actual[n]),
            "recall": {use: _share(each.hits[n], actual[n]) for use, each in counts.items()},
            "recall_interval": _interval(hits[n], actual[n]),
            "precision": _share(hits[n], given[n]),
            "precision_interval": _interval(hits[n], given[n]),
            "f1": float(counts["cascade"].f1[n]) if actual[n] else None,
            "escalated": _share(sent[flags[:, n]].sum(), actual[n]),
        }
        for n, label in enumerate(labels)
    ]
    commonest = np.unique(np.packbits(flags, axis=1), axis=0, return_counts=True)[1].max()
    return {
        "multilabel": outcomes.policy.multilabel,
        "macro_f1": {use: each.macro_f1 for use, each in counts.items()},
        "micro_f1": {use: each.micro_f1 for use, each in counts.items()},
        "majority_accuracy": float(commonest / len(flags)),
        "classes": classes,
        "confusions": [
            {"label": labels[missed], "given": labels[instead], "rows": rows}
            for missed, instead, rows in confusions(chosen, flags, _CONFUSIONS)
        ],
        "unfamiliar": _unfamiliar(labels, outcomes, answers),
        "targets": outcomes.policy.targets,
    }


def warnings(figures: Figures) -> list[str]:
    """Name the targets that were not met, and the labels that are mostly missed."""
    unknown = (figures["unfamiliar"] or {}).get("label")
    lines = [
        f"{target} cannot be met on the calibration rows. The nearest that can is set: {near}."
        + f" The rest go to {unknown!r}: lower --reject."
        * bool(unknown and near.measure == "recall")
        for target, near in unmet(figures["targets"])
    ]
    measured = [
        c for c in figures["classes"] if c["rows"] >= _FEWEST_ROWS and c["label"] != unknown
    ]
    missed = sorted(
        (c for c in measured if c["recall"]["cascade"] < 0.5), key=lambda c: c["recall"]["cascade"]
    )
    if missed and not figures["model_labelled"]:
        named = ", ".join(
            f"{c['label']!r} ({c['recall']['cascade']:.0%} of {c['rows']:,} rows found)"
            for c in missed[:_NAMED]
        )
        more = f", and {len(missed) - _NAMED} more" if len(missed) > _NAMED else ""
        option = Target("recall", missed[0]["label"], 0.7)
        lines.append(f"Mostly missed: {named}{more}. To find more, add rows or pass {option}.")
    return lines


def label_lines(figures: Figures) -> list[str]:
    """Return the summary's table of labels, weakest first, and the commonest confusions."""
    classes = sorted((c for c in figures["classes"] if c["rows"]), key=lambda c: c["f1"])
    shown = classes if len(classes) <= _TABLE_ROWS else classes[: _TABLE_ROWS // 3]
    width = min(max(5, *(len(c["label"]) for c in shown)), _NAME_WIDTH)

    def cell(share: float, interval: list[float] | None) -> str:
        text = "-" if interval is None else "{:.1%} ({:.0%}-{:.0%})".format(share, *interval)
        return f"{text:>20}"

    lines = [f"  {'label':{width}}{'rows':>7}{'precision (95%)':>20}{'recall (95%)':>20}"]
    lines += [
        f"  {c['label']:{width}.{width}}{c['rows']:7,}"
        + cell(c["precision"], c["precision_interval"])
        + cell(c["recall"]["cascade"], c["recall_interval"])
        for c in shown
    ]
    if len(shown) < len(classes):
        lines.append(f"  The report has the other {len(classes) - len(shown):,}, which do better.")
    if confused := figures["confusions"][:_NAMED]:
        pairs = (f"{c['label']!r} taken for {c['given']!r} ({c['rows']:,})" for c in confused)
        lines.append(f"  Commonest confusions: {', '.join(pairs)}.")
    return lines


def unfamiliar_sentence(figures: Figures) -> str | None:
    """Say how many texts were unfamiliar, or were lost to the unknown label and caught by it."""
    if (found := figures["unfamiliar"]) is None:
        return None
    if "label" not in found:
        return (
            f"{found['skim']:.1%} of these texts are unfamiliar to the skim model. To give such "
            "texts a label of their own, train with --unknown LABEL."
        )
    lost, caught = found["lost"]["cascade"], found["caught"]["cascade"]
    parts = (
        [] if lost is None else [f"{lost:.1%} of the ordinary texts (--reject {found['reject']:g})"]
    )
    parts += [] if caught is None else [f"{caught:.1%} of its own rows"]
    return f"{found['label']!r} is the answer to {', and to '.join(parts)}."


def target_lines(targets: Mapping[str, Any]) -> list[str]:
    """Say what the targets promise, and what they cost. `targets` is a policy's record."""
    if not targets:
        return []
    lines = [
        f"{_target(asked)}: on texts like its {targets['rows']:,} calibration rows, "
        f"{asked['measure']} is very likely at least {asked['bound']:.1%}, whichever model answers."
        for asked in targets["asked"]
    ]
    cost = targets["cost"]
    if not cost["labels"]:
        return [*lines, "With every text escalated, that changes no answer on those rows."]
    lines.append(
        "The cost on those rows, with every text escalated: accuracy goes from "
        "{:.1%} to {:.1%}.".format(*cost["accuracy"])
    )
    changes = sorted(cost["labels"].items(), key=lambda pair: -abs(np.diff(pair[1]["recall"])[0]))
    return lines + [
        "  {!r}: recall {:.1%} to {:.1%}, precision {:.1%} to {:.1%}.".format(
            label, *change["recall"], *change["precision"]
        )
        for label, change in changes[: 2 * _NAMED]
    ]


def unmet(targets: Mapping[str, Any]) -> list[tuple[Target, Target]]:
    """Return each target of a policy's record that could not be met, with the nearest that was."""
    records = (asked for asked in targets.get("asked", ()) if asked["bound"] < asked["share"])
    return [(_target(asked), _target(asked).at_most(asked["bound"])) for asked in records]


def _target(asked: Mapping[str, Any]) -> Target:
    return Target(asked["measure"], asked["label"], asked["share"])


def _unfamiliar(
    labels: list[str], outcomes: Outcomes, answers: Mapping[str, Answers]
) -> Figures | None:
    if outcomes.policy.skim_familiarity is None:
        return None
    strange = {use: each.familiarity < UNFAMILIAR for use, each in answers.items()}
    shares: Figures = {use: float(flags.mean()) for use, flags in strange.items()}
    if not outcomes.policy.unknown:
        return shares
    for name, rows in (("lost", ~outcomes.flags[:, -1]), ("caught", outcomes.flags[:, -1])):
        shares[name] = {use: _share(x[rows].sum(), rows.sum()) for use, x in strange.items()}
    return shares | {"label": labels[-1], "reject": outcomes.policy.reject}


def _share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _interval(part: Any, whole: Any) -> list[float] | None:
    return [*map(float, accuracy_interval(part / whole, whole))] if whole else None
