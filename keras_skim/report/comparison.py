"""Two models on the same rows: whether the new one is worth shipping."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import binomtest

from keras_skim.data.cleaning import some
from keras_skim.data.rows import Rows, names_of
from keras_skim.errors import SkimError
from keras_skim.metrics.classes import Counts
from keras_skim.metrics.intervals import difference_interval
from keras_skim.metrics.tradeoff import Flags
from keras_skim.report.by_label import Figures
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.results import Result
from keras_skim.runtime.seen import Seen
from keras_skim.text.labels import LabelIndex

_TOLERANCE = 0.01  # A model that escalates less is worth shipping if it loses no more than this.
_SHOWN, _TEXT_CHARS = 5, 100


def compare(old: Cascade, new: Cascade, rows: Rows) -> Figures:
    """Measure both cascades. Labels are matched by name, so the models' lists may differ.

    Example:
        compare(Cascade.load("runs/v1"), Cascade.load("runs/v2"), rows)["verdict"]
    """
    models = {"old": old, "new": new}
    known = LabelIndex(new.labels)
    labels = [*new.labels, *(label for label in old.labels if known.find(label) is None)]
    index = LabelIndex(labels)
    if unseen := sorted(repr(label[:60]) for label in rows.counts() if index.find(label) is None):
        raise SkimError(
            f"Neither model has the labels {some(unseen)}. Correct or remove those rows."
        )

    def flags(names: list[Any]) -> Flags:
        marked = np.zeros((len(names), len(labels)), bool)
        for row, own in zip(marked, names, strict=True):
            row[[index.find(name) or 0 for name in own]] = True
        return marked

    truth = flags([*map(names_of, rows.labels)])
    results = {name: model.predict(rows.texts) for name, model in models.items()}
    skimmed = {name: model.predict(rows.texts, "skim") for name, model in models.items()}
    chosen = {name: flags([r.labels for r in own]) for name, own in results.items()}
    right = {name: (own == truth).all(1) for name, own in chosen.items()}

    def each(measure: Callable[[str], Any]) -> dict[str, float]:
        return {name: float(measure(name)) for name in models}

    figures = {
        "rows": len(rows),
        "accuracy": each(lambda name: right[name].mean()),
        "difference": float(right["new"].mean() - right["old"].mean()),
        "interval": difference_interval(right["new"], right["old"]),
        "macro_f1": each(lambda name: Counts.of(chosen[name], truth).macro_f1),
        "skim_accuracy": each(
            lambda n: (flags([r.labels for r in skimmed[n]]) == truth).all(1).mean()
        ),
        "escalated": each(lambda name: np.mean([r.source != "skim" for r in results[name]])),
        "worse_labels": _worse_labels(labels, truth, chosen),
        "changed": [
            {
                "text": rows.texts[row],
                "labels": names_of(rows.labels[row]),
                **{name: results[name][row].labels for name in models},
                "change": ("broken", "still wrong", "fixed")[
                    1 + int(right["new"][row]) - right["old"][row]
                ],
            }
            for row in np.flatnonzero((chosen["old"] != chosen["new"]).any(1)).tolist()
        ],
        "warnings": _warnings(models, rows.texts, results),
    }
    return figures | _verdict(figures, models, rows.texts)


def comparison_lines(figures: Figures) -> list[str]:
    """Return what `compare` prints."""
    changes = Counter(change["change"] for change in figures["changed"])
    low, high = (100 * end for end in figures["interval"])
    lines = [figures["verdict"], *figures["warnings"], "", f"On {figures['rows']:,} rows:"]
    lines.append(f"  {'':16}{'old':>8}{'new':>8}")
    titles = {"accuracy": "accuracy", "macro_f1": "macro-F1", "skim_accuracy": "skim alone"}
    for key, title in (titles | {"escalated": "escalated"}).items():
        lines.append(f"  {title:16}{figures[key]['old']:8.1%}{figures[key]['new']:8.1%}")
    lines.append(
        f"  The difference in accuracy is {100 * figures['difference']:+.1f} points "
        f"(95% interval {low:+.1f} to {high:+.1f})."
    )
    lines += ["", f"Labels that got worse: {len(figures['worse_labels']) or 'none'}"]
    lines += [
        f"  {x['label']}: F1 {x['f1']['old']:.0%} to {x['f1']['new']:.0%}, on {x['rows']:,} rows"
        + ", beyond chance" * x["beyond_chance"]
        for x in figures["worse_labels"][:_SHOWN]
    ]
    for kind, title in (("broken", "Right before, and now wrong"), ("fixed", "Now right")):
        lines += ["", f"{title}: {changes[kind]:,}"]
        lines += [
            f"  {'|'.join(x['old'])} -> {'|'.join(x['new'])}: {x['text'][:_TEXT_CHARS]}"
            for x in [x for x in figures["changed"] if x["change"] == kind][:_SHOWN]
        ]
    return [*lines, "", f"--json lists all {changes.total():,} texts whose answer changed."]


def _worse_labels(labels: list[str], truth: Flags, chosen: dict[str, Flags]) -> list[Figures]:
    """List the labels whose F1 fell, most first. A sign test on their rows tells chance apart."""
    f1 = {name: Counts.of(own, truth).f1 for name, own in chosen.items()}
    lost, won = (
        (truth & chosen[a] & ~chosen[b]).sum(0).tolist()
        for a, b in (("old", "new"), ("new", "old"))
    )
    return [
        {
            "label": labels[n],
            "rows": int(truth[:, n].sum()),
            "f1": {name: float(own[n]) for name, own in f1.items()},
            "beyond_chance": lost[n] > won[n]
            and bool(
                binomtest(won[n], lost[n] + won[n], alternative="less").pvalue < 0.05 / len(labels)
            ),
        }
        for n in np.argsort(f1["new"] - f1["old"], kind="stable").tolist()
        if f1["new"][n] < f1["old"][n]
    ]


def _warnings(
    models: dict[str, Cascade], texts: list[str], results: dict[str, list[Result]]
) -> list[str]:
    lines = []
    for name, model in models.items():
        lines += [f"{name.upper()}: {caution}" for caution in Seen.of(model).cautions(texts)]
        if fallbacks := sum(result.source == "fallback" for result in results[name]):
            lines.append(f"{name.upper()}: the reader gave no answer to {fallbacks:,} texts.")
    if set(models["old"].labels) != set(models["new"].labels):
        lines.append("The models' labels differ, so apps that have OLD cannot use NEW's server.")
    return lines


def _verdict(figures: Figures, models: dict[str, Cascade], texts: list[str]) -> Figures:
    """Say whether to ship. `ship` is None where these rows cannot tell."""
    low, high = figures["interval"]
    saved = figures["escalated"]["old"] - figures["escalated"]["new"]
    unseen = {name: set(Seen.of(m).unseen(texts, "train", "valid")) for name, m in models.items()}
    ship: bool | None = None
    if len(unseen["old"] ^ unseen["new"]) > _TOLERANCE * len(texts):
        verdict = "These rows cannot tell: one model was trained on some that the other was not."
    elif high < 0:
        ship, verdict = False, "Do not ship NEW: it is less accurate."
    elif harmed := [repr(x["label"]) for x in figures["worse_labels"] if x["beyond_chance"]]:
        verdict = f"Look before you ship NEW: it misses clearly more of {some(harmed)}."
    elif low > 0:
        ship, verdict = True, "Ship NEW: it is more accurate."
    elif low > -_TOLERANCE and saved > _TOLERANCE:
        ship, verdict = True, "Ship NEW: it escalates less, and is very likely within a point."
    elif not figures["changed"]:
        verdict = "The two models give the same answers."
    else:
        verdict = "These rows cannot tell which is more accurate. More rows may."
    if abs(saved) > _TOLERANCE:
        verdict += " NEW escalates {new:.0%} of the texts, and OLD {old:.0%}.".format(
            **figures["escalated"]
        )
    return {"ship": ship, "verdict": verdict}
