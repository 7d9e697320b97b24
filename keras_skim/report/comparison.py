"""Two models on the same rows: whether the new one is worth shipping."""

from collections import Counter

import numpy as np

from keras_skim.data.rows import Rows, names_of
from keras_skim.evaluation.answer_key import AnswerKey
from keras_skim.evaluation.result import Figures
from keras_skim.metrics.classes import Counts, measure_name
from keras_skim.metrics.intervals import chance_of_lead, difference_interval, effective_rows
from keras_skim.metrics.tradeoff import Flags
from keras_skim.policy.seen import Seen
from keras_skim.report.problems import quoted
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.manifest import SEEN
from keras_skim.terminal import some
from keras_skim.text.labels import LabelIndex
from keras_skim.text.near_copies import near_copy_groups

_TOLERANCE = 0.01  # A model that escalates less is worth shipping if it loses no more than this.
_MOST_UNANSWERED = 0.05  # Of a model's escalated texts. The rest would be no fair sample.
_RISK = 0.05
_SHOWN, _TEXT_CHARS = 5, 100


def compare(old: Cascade, new: Cascade, rows: Rows, unseen: bool = False) -> Figures:
    """Measure both cascades, on the rows that are new to both and that both could answer.

    Labels are matched by name, so the models' lists may differ. `unseen` is the user's word that
    a model with no record of its training texts did not learn from these rows.
    """
    models = {"old": old, "new": new}
    seen = {name: model.seen for name, model in models.items()}
    rows, warnings, obstacle = _new_to_both(rows, list(seen.values()))
    unrecorded = [name for name in models if not (unseen or seen[name].knows_training)]
    warnings += [
        f"{name.upper()} has no {SEEN}, so rows that it was trained on cannot be left out."
        for name in unrecorded
    ]
    if set(old.labels) != set(new.labels):
        warnings.append("The models' labels differ, so apps that have OLD cannot use NEW's server.")
    known = LabelIndex(new.labels)
    labels = [*new.labels, *(label for label in old.labels if known.find(label) is None)]
    key = AnswerKey(rows, labels, old.policy.multilabel or new.policy.multilabel)

    results = {name: model.predict(rows.texts) for name, model in models.items()}
    sent = {name: np.array([r.source != "skim" for r in own]) for name, own in results.items()}
    answered = np.ones(len(rows), bool)
    for name, own in results.items():
        failed = np.array([r.source == "fallback" for r in own])
        answered &= ~failed
        cause = f"{name.upper()}'s reader gave no answer to {failed.sum():,} texts"
        if failed.sum() > _MOST_UNANSWERED * sent[name].sum():
            obstacle = obstacle or f"{cause}. Check it, and run this again."
        elif failed.any():
            warnings.append(f"{cause}, which count for neither model in the verdict.")

    chosen = {name: key.flags([r.labels for r in own]) for name, own in results.items()}
    right = {name: key.right(own) for name, own in chosen.items()}
    skimmed = {name: model.predict(rows.texts, "skim") for name, model in models.items()}
    fair = answered | bool(obstacle)
    paired = right["new"][fair], right["old"][fair], key.groups[fair]
    figures = {
        "rows": len(rows),
        "model_labelled": old.info.from_log or new.info.from_log,
        "effective_rows": round(effective_rows(key.groups)),
        "accuracy": {name: float(own.mean()) for name, own in right.items()},
        "difference": float(paired[0].mean() - paired[1].mean()),
        "interval": difference_interval(*paired),
        "macro_f1": {name: Counts.of(own, key.truth).macro_f1 for name, own in chosen.items()},
        "skim_accuracy": {
            name: float(key.right(key.flags([r.labels for r in own])).mean())
            for name, own in skimmed.items()
        },
        "escalated": {name: float(own.mean()) for name, own in sent.items()},
        "worse_labels": _worse_labels(key, chosen, fair),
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
        "warnings": [*warnings, *key.warnings("both models lack")],
    }
    # On a handful of rows the interval is too narrow, so an exact test must agree with it.
    clear = min(chance_of_lead(*paired), chance_of_lead(paired[1], paired[0], paired[2]))
    saves = difference_interval(sent["old"], sent["new"], key.groups)[0] > _TOLERANCE
    ship, verdict = _verdict(figures, clear < _RISK / 2, saves)
    if ship and "new" in unrecorded:
        obstacle = obstacle or (
            f"NEW looks better, but it has no {SEEN} to show that it was not trained on these "
            "rows. If it was not, pass --unseen."
        )
    if obstacle:
        ship, verdict = None, f"These rows cannot tell: {obstacle}"
    return figures | {"ship": ship, "verdict": verdict}


def comparison_lines(figures: Figures) -> list[str]:
    """Return what `compare` prints."""
    changes = Counter(change["change"] for change in figures["changed"])
    low, high = (100 * end for end in figures["interval"])
    rows, effective = figures["rows"], figures["effective_rows"]
    copies = f", which count as {effective:,} because some are near-copies" * (effective < rows)
    lines = [figures["verdict"], *figures["warnings"], "", f"On {rows:,} rows{copies}:"]
    lines.append(f"  {'':16}{'old':>8}{'new':>8}")
    measure = measure_name(figures["model_labelled"])
    titles = {"accuracy": measure, "macro_f1": "macro-F1", "skim_accuracy": "skim alone"}
    for key, title in (titles | {"escalated": "escalated"}).items():
        lines.append(f"  {title:16}{figures[key]['old']:8.1%}{figures[key]['new']:8.1%}")
    lines.append(
        f"  The difference in {measure} is {100 * figures['difference']:+.1f} points "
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


def _new_to_both(rows: Rows, records: list[Seen]) -> tuple[Rows, list[str], str | None]:
    """Leave out the rows that either model learned from, and their near-copies.

    Return the other rows and a warning. If there are none, return all, and why they cannot tell.
    """
    groups, new = near_copy_groups(rows.texts), set(range(len(rows)))
    for record in records:
        new &= set(record.unseen(rows.texts, "train", "valid", "tuning"))
    learned = np.isin(groups, np.delete(groups, sorted(new)))
    if learned.all():
        return rows, [], "a model was trained or tuned on every one. Compare on new rows."
    warning = f"Left out {learned.sum():,} rows that a model learned from, with their near-copies."
    return rows.take(np.flatnonzero(~learned).tolist()), [warning] if learned.any() else [], None


def _worse_labels(key: AnswerKey, chosen: dict[str, Flags], fair: Flags) -> list[Figures]:
    """List the labels whose F1 fell, most first. A sign test on their rows tells chance apart."""
    f1 = {name: Counts.of(own, key.truth).f1 for name, own in chosen.items()}
    worse = []
    for n in np.argsort(f1["new"] - f1["old"], kind="stable").tolist():
        if f1["new"][n] < f1["old"][n]:
            has = key.truth[:, n] & fair
            chance = chance_of_lead(chosen["old"][has, n], chosen["new"][has, n], key.groups[has])
            worse.append(
                {
                    "label": key.labels[n],
                    "rows": int(key.truth[:, n].sum()),
                    "f1": {name: float(own[n]) for name, own in f1.items()},
                    "beyond_chance": chance < _RISK / len(key.labels),
                }
            )
    return worse


def _verdict(figures: Figures, clear: bool, saves: bool) -> tuple[bool | None, str]:
    """Say whether to ship, or None where these rows cannot tell.

    `clear` says that one model is ahead on more rows than chance explains, and `saves` that the
    new one clearly escalates less.
    """
    (low, high), escalated = figures["interval"], figures["escalated"]
    ship: bool | None = None
    better, worse = "is more accurate", "is less accurate"
    if figures["model_labelled"]:
        better, worse = "agrees more with the labels", "agrees less with the labels"
    if high < 0 and clear:
        ship, verdict = False, f"Do not ship NEW: it {worse}."
    elif harmed := [quoted(x["label"]) for x in figures["worse_labels"] if x["beyond_chance"]]:
        verdict = f"Look before you ship NEW: it misses clearly more of {some(harmed)}."
    elif low > 0 and clear:
        ship, verdict = True, f"Ship NEW: it {better}."
    elif low > -_TOLERANCE and saves:
        ship, verdict = True, "Ship NEW: it escalates less, and is very likely within a point."
    elif not figures["changed"]:
        verdict = "The two models give the same answers to these rows."
    else:
        verdict = f"These rows cannot tell which {better}. More rows may."
    if abs(escalated["old"] - escalated["new"]) > _TOLERANCE:
        verdict += " NEW escalates {new:.0%} of the texts, and OLD {old:.0%}.".format(**escalated)
    return ship, verdict
