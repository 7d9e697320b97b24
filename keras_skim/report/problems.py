"""What is worth fixing in a model, worst first. Advice is given only where the rows support it."""

from collections import defaultdict
from typing import NamedTuple

from keras_skim.evaluation.result import Evaluation, Example, Figures
from keras_skim.policy.rules import ThresholdRecord, Within
from keras_skim.report.commands import Commands
from keras_skim.terminal import shortened

FEWEST_ROWS = 30  # With fewer, a share near 80% is uncertain by over 15 points either way.
_FEWEST_MISSED = 3  # One or two mistakes may be chance, or rows that were labelled wrongly.
_NEGLIGIBLE = 0.01
_WEAKEST, _CONFUSIONS, _NAME_CHARS = 6, 3, 40


class Problem(NamedTuple):
    """What is wrong, what to do about it, and a command for that if there is one."""

    what: str
    fix: str
    command: str | None = None


class WeakLabel(NamedTuple):
    """A label's figures, and the rows behind them.

    Attributes:
        taken_for: The rows that it missed, by the labels that they got instead, commonest first.
        wrongly_given: The rows of other labels that were given this one.
    """

    figures: Figures
    taken_for: list[tuple[tuple[str, ...], list[Example]]]
    wrongly_given: list[Example]


def weakest_labels(evaluation: Evaluation) -> list[WeakLabel]:
    """Return the labels with the lowest F1, of those that have any mistake.

    Labels with a row or two often score 0, so the weakest that has more evidence is always there.
    """
    classes = (each for each in evaluation.figures["classes"] if each["rows"] and each["f1"] < 1)
    ranked = sorted(classes, key=lambda each: (each["f1"], -each["rows"]))
    clear = next(filter(_clearly_missed, ranked), None)
    weakest = []
    for figures in (x for place, x in enumerate(ranked) if place < _WEAKEST or x is clear):
        label, taken_for, wrongly_given = figures["label"], defaultdict(list), []
        for row in evaluation.mistakes:
            if label in row.labels and label not in row.answer:
                taken_for[tuple(x for x in row.answer if x not in row.labels)].append(row)
            elif label in row.answer and label not in row.labels:
                wrongly_given.append(row)
        commonest = sorted(taken_for.items(), key=lambda pair: -len(pair[1]))[:_CONFUSIONS]
        if commonest or wrongly_given:
            weakest.append(WeakLabel(figures, commonest, wrongly_given))
    return weakest


def problems(evaluation: Evaluation, commands: Commands) -> list[Problem]:
    """Return the problems that the rows show clearly, worst first."""
    figures = evaluation.figures
    if (rows := figures["different_texts"]) < FEWEST_ROWS:
        copies = ", counting near-copies as one" * (rows < figures["rows"])
        return [
            Problem(
                f"There are too few rows to judge the model by: {rows:,}{copies}.",
                "Label more texts, at least 100 that differ from each other, and run this again.",
                commands.train_again(),
            )
        ]
    found = _threshold_problems(figures, commands)
    for weak in weakest_labels(evaluation):
        if _clearly_missed(weak.figures):
            mostly_missed = weak.figures["recall"]["cascade"] < 0.5
            comes_first = mostly_missed or figures["escalated"] <= 0.5
            found.insert(0 if comes_first else len(found), _label_problem(weak, figures, commands))
            break
    return found


def quoted(label: str) -> str:
    """Write a label in a sentence."""
    return f"'{shortened(label, _NAME_CHARS)}'"


def _clearly_missed(label: Figures) -> bool:
    return label["different_texts_missed"] >= _FEWEST_MISSED


def _label_problem(weak: WeakLabel, figures: Figures, commands: Commands) -> Problem:
    label, rows = weak.figures["label"], weak.figures["rows"]
    missed = round((1 - weak.figures["recall"]["cascade"]) * rows)
    what = f"The model misses {missed:,} of the {rows:,} rows labelled {quoted(label)}."
    instead, examples = weak.taken_for[0]
    if instead and len(examples) > 1:
        what += f" It most often takes them for {' and '.join(map(quoted, instead))}."
    if label in figures["missing_labels"]:
        return Problem(what, "The model lacks that label. Add its rows to the training file.")
    fix = "Check those rows' labels, add more rows like them, and train again."
    if command := commands.train_again():
        return Problem(what, f"{fix} This command saves to a new folder:", command)
    texts = (row.text for row in sorted(examples, key=lambda row: row.source != "skim"))
    # Out of fold, the saved model has since learned these rows, and would answer them correctly.
    if not figures["out_of_fold"] and (command := commands.explain(texts)):
        return Problem(what, f"{fix} To see how the device reads one:", command)
    return Problem(what, fix)


def _threshold_problems(figures: Figures, commands: Commands) -> list[Problem]:
    """Say if the device should keep more texts, or fewer. Rows with a warning cannot show that."""
    if figures["warnings"]:
        return []

    def move_to(share: float, what: str) -> list[Problem]:
        point = min(figures["other_thresholds"], key=lambda x: abs(x["escalated"] - share))
        if abs(point["escalated"] - figures["escalated"]) < _NEGLIGIBLE:
            return []
        fix = (
            f"Another threshold keeps {1 - point['escalated']:.0%} of texts on the device, and "
            f"scores {point['accuracy']:.1%} in place of {figures['accuracy']['cascade']:.1%}."
        )
        return [Problem(what, fix, commands.set_threshold(point["threshold"]))]

    f1_gain = figures["macro_f1"]["reader"] - figures["macro_f1"]["skim"]
    if max(figures["reader_gain_interval"][1], f1_gain) < _NEGLIGIBLE:
        return move_to(0, "The server adds nothing on these rows, so you may not need one.")
    rule = ThresholdRecord.from_json(figures["threshold_rule"]).rule
    if figures["escalated"] > 0.5 and isinstance(rule, Within):  # Or else the user asked for it.
        return move_to(0.3, "Most texts go to the server. More labelled rows would lower that.")
    if figures["loss_interval"][0] > _NEGLIGIBLE and not rule.promises:
        more = (x["escalated"] for x in figures["other_thresholds"])
        share = min((x for x in more if x > figures["escalated"] + 0.05), default=1)
        return move_to(share, "The device keeps texts that the server would answer better.")
    return []
