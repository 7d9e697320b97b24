"""The summary that `train`, `fit` and `evaluate` print. The page starts with the same words."""

from collections.abc import Sequence
from typing import Any

from keras_skim.evaluation.result import Evaluation, Figures
from keras_skim.metrics.classes import measure_name
from keras_skim.policy.targets import target_lines
from keras_skim.report.commands import NO_COMMANDS, Commands
from keras_skim.report.problems import FEWEST_ROWS, problems, quoted
from keras_skim.terminal import shortened

_MOST_LINES = 14  # `evaluate` adds one, which says where the report is.
_TEXT_CHARS = 200


def summary(
    evaluation: Evaluation, commands: Commands = NO_COMMANDS, closing: Sequence[str] = ()
) -> list[str]:
    """Return the results, the warnings that fit, the worst problem, and the `closing` lines."""
    figures = evaluation.figures
    results = [*headline(figures), method(figures)]
    if count := figures.get("must_pass"):  # Training fails unless they all hold.
        results.append(
            f"Must-pass phrases: {count:,} of {count:,} hold on the device. Their words are in "
            "skim.tflite, as hashes that anyone can test."
        )
    advice = []
    for what, fix, command in problems(evaluation, commands)[:1]:
        advice = ["", f"Worst problem: {what}", fix, *([f"  {command}"] if command else [])]
    remarks = [f"Warning: {warning}" for warning in figures["warnings"]]
    remarks += [*filter(None, [unknown_sentence(figures)]), *targets_met(figures)]
    if len(remarks) > (room := _MOST_LINES - len(results) - len(advice) - len(closing)):
        remarks = [*remarks[: room - 1], f"{remarks[room - 1]} The report has more."]
    return [*results, *remarks, *advice, *closing]


def checked_against(evaluation: Evaluation, min_accuracy: float) -> tuple[bool, list[str]]:
    """Tell whether the accuracy is enough, with lines that say so or list the wrong texts."""
    option = f"--min-accuracy {min_accuracy:g}"
    if (accuracy := evaluation.accuracy["cascade"]) >= min_accuracy:
        return True, ["", f"Passed: {accuracy:.2%} is at least {option}."]
    lines = [""]
    for row in evaluation.mistakes:
        labels, answer = (" + ".join(names) or "no label" for names in (row.labels, row.answer))
        text = shortened(row.text, _TEXT_CHARS)
        lines.append(f"{row.origin or 'A row'}: expected {labels}, got {answer}: {text}")
    wrong = f"{len(evaluation.mistakes):,} of {evaluation.rows:,} texts were wrong"
    return False, [*lines, f"Failed: {wrong}. {accuracy:.2%} is below {option}."]


def headline(figures: Figures) -> list[str]:
    """Say what stays on the device, how often it is right, and what the server adds."""
    skim, reader, cascade = (figures["accuracy"][use] for use in ("skim", "reader", "cascade"))
    right, sent = "are answered correctly", figures["escalated"]
    if figures["model_labelled"]:
        right = "agree with the model that labelled them"
    elif figures["multilabel"]:
        right = "get exactly the right labels"
    overall = "{:.1%} (likely {:.0%} to {:.0%})".format(cascade, *figures["interval"]["cascade"])
    if sent in (0, 1):
        lines = [f"{'No' if sent else 'Every'} text stays on the device, and {overall} {right}."]
    else:
        share, rows = figures["kept_accuracy"], round((1 - sent) * figures["rows"])
        few = rows < FEWEST_ROWS  # A percentage of a handful of rows would look too exact.
        kept = f"{share * rows:.0f} of those {rows}" if few else f"{share:.1%} of those"
        lines = [
            f"{1 - sent:.1%} of texts stay on the device, and {kept} {right}.",
            f"The rest go to the server. Of all texts, {overall} {right}.",
        ]
    if "llm" in figures and sent:
        llm = figures["llm"]["share"]
        lines[-1] += f" {llm:.1%} reach the LLM, and the server answers {sent - llm:.1%} itself."
    lines.append(
        f"That would be {skim:.1%} with no server, and {reader:.1%} with every text sent to it."
    )
    if figures["multilabel"]:  # Exact match can hide a large gain on the rarer labels.
        without, with_all = (100 * figures["macro_f1"][use] for use in ("skim", "reader"))
        lines[-1] += f" The labels' mean score (F1) would be {without:.1f} and {with_all:.1f}."
    return lines


def method(figures: Figures) -> str:
    """Say on which rows the figures were measured."""
    rows = f"{figures['rows']:,} {'model-labelled ' * figures['model_labelled']}rows"
    if files := figures["data"]:
        rows += f" of {' and '.join(files) if len(files) < 3 else f'{len(files):,} files'}"
    if figures["out_of_fold"]:
        return f"Measured on {rows}, each answered by a model that was trained without it."
    return f"Measured on {rows}."


def unknown_sentence(figures: Figures) -> str | None:
    """Say how often the unknown label is given by mistake, and how often it is given rightly."""
    if "label" not in (found := figures["unfamiliar"] or {}):
        return None
    label, lost, caught = quoted(found["label"]), found["lost"]["cascade"], found["caught"]
    sentences = [] if lost is None else [f"{lost:.1%} of valid texts are wrongly answered {label}."]
    if caught["cascade"] is not None:
        sentences.append(
            f"Of the rows labelled {label}, {caught['cascade']:.1%} get that answer, and "
            f"{caught['skim']:.1%} would with no server."
        )
    return " ".join(sentences)


def targets_met(figures: Figures) -> list[str]:
    """Say what the targets for recall and precision promise, and what they cost."""
    return target_lines(figures["targets"], measure_name(figures["model_labelled"]))


def measure_title(figures: Figures) -> str:
    """Return the heading for the share of answers that match the rows' labels."""
    if figures["multilabel"] and not figures["model_labelled"]:
        return "Exact match"
    return measure_name(figures["model_labelled"]).capitalize()


def for_json(figures: Figures) -> Figures:
    """Return figures as they are printed and saved. Model-labelled rows show no accuracy."""

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                k.replace("accuracy", "teacher_agreement"): renamed(v) for k, v in value.items()
            }
        return [*map(renamed, value)] if isinstance(value, list) else value

    return renamed(figures) if figures["model_labelled"] else figures
