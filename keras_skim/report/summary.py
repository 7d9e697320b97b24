"""The report in words: its verdict, and the summary that `train` and `evaluate` print."""

from collections.abc import Mapping

from keras_skim.report.by_label import (
    Figures,
    label_lines,
    target_lines,
    unfamiliar_sentence,
    warnings,
)

_OTHER_POINTS = (10, 20, 30, 50)
_SUSPECTS = 5


def verdict(figures: Figures) -> list[str]:
    """Say what the cascade saves and what it loses."""
    skim, reader, cascade = (figures["accuracy"][name] for name in ("skim", "reader", "cascade"))
    share = figures["escalated"]
    kept = "Every text stays" if share == 0 else f"{1 - share:.1%} of texts stay"
    sentences = [f"{kept} on the device, and {cascade:.1%} of the answers {_right(figures)}."]
    if share < 1:
        sentences.append(f"Escalating every text would {_change(reader - cascade)} ({reader:.1%}).")
    if share > 0:
        sentences.append(f"Escalating none would {_change(skim - cascade)} ({skim:.1%}).")
    if (
        not figures["model_labelled"]
        and reader <= skim
        and figures["macro_f1"]["reader"] <= figures["macro_f1"]["skim"]
    ):
        advice = "skim.tflite is all you need" if share == 0 else "try calibrate --escalate 0"
        sentences.append(f"The reader adds nothing on these rows: {advice}.")
    if figures["model_labelled"]:
        sentences.append(
            "The rows are model-labelled, so every figure is agreement with that teacher. To learn "
            "how often the answers are right, run evaluate on rows that you have labelled."
        )
    return sentences


def threshold_sentence(rule: Mapping[str, float]) -> str:
    """Say how the threshold was set."""
    if "no_sample" in rule:
        return "Every text is escalated, since no sample of traffic has set a threshold yet."
    if "threshold" in rule:
        return "The threshold was given by its value, and was not measured on any rows."
    share = f"{rule['share']:.1%} of its {rule['rows']:,}"
    if "no_labels" in rule:
        return (
            f"The threshold escalates {share} calibration texts. With 95% confidence, at most "
            f"{rule['max_loss']:.1%} of texts like them get another answer than the reader's."
        )
    if "max_loss" in rule:
        return (
            f"The threshold escalates {share} calibration rows. With 95% confidence, accuracy on "
            f"texts like them is within {points(rule['max_loss'])} of escalating everything."
        )
    part = "calibration" if "escalate" in rule else "validation"
    rows = "out-of-fold answers" if rule.get("out_of_fold") else f"{part} rows"
    if "escalate" in rule:
        return f"The threshold escalates {share} {rows} (target {rule['escalate']:.1%})."
    if rule["share"] == 0 or rule.get("only_unfamiliar"):
        gain = points(rule["reader_gain"]) if rule["reader_gain"] > 0 else "nothing"
        what = "Only unfamiliar texts are" if rule.get("only_unfamiliar") else "Nothing is"
        return f"{what} escalated: the reader added {gain} on {rule['rows']:,} {rows}."
    return (
        f"The threshold escalates {share} {rows}, to stay within "
        f"{points(rule['within'])} of escalating everything."
    )


def measure_name(figures: Figures) -> str:
    """Name what the report's shares of right answers are."""
    if figures["model_labelled"]:
        return "Agreement"
    return "Exact match" if figures["multilabel"] else "Accuracy"


def baseline_sentence(figures: Figures) -> str:
    """Say what no model at all would score."""
    answer = "set of labels" if figures["multilabel"] else "label"
    return f"Always guessing the commonest {answer} scores {figures['majority_accuracy']:.1%}."


def method(figures: Figures) -> str:
    """Say how the figures were made."""
    if figures.get("out_of_fold"):
        return f"out of fold, on {figures['rows']:,} rows, each by models fitted without it"
    return f"on the exported files, on {figures['rows']:,} rows"


def threshold_name(threshold: float) -> str:
    """Write a threshold, and say what one outside the gate's range does."""
    effect = " (escalating nothing)" * (threshold >= 1) + " (escalating all)" * (threshold < 0)
    return f"{threshold:.4g}{effect}"


def summary(figures: Figures) -> list[str]:
    """Return the lines of the closing summary."""
    accuracy, auc, times = figures["accuracy"], figures["auc"], figures["microseconds"]
    several = figures["multilabel"]
    lines = [
        "",
        *verdict(figures),
        *warnings(figures),
        "",
        f"Measured {method(figures)}:",
        f"{measure_name(figures).lower():>19}   95% interval  macro-F1{'  micro-F1' * several}"
        "  escalated  time a text      file",
    ]
    for name, share in (("skim", 0), ("reader", 1), ("cascade", figures["escalated"])):
        interval = "{:.1%}-{:.1%}".format(*figures["interval"][name])
        size = megabytes(figures["bytes"][name]) if name in figures["bytes"] else ""
        f1 = "".join(
            f"{figures[k][name] * 100:10.1f}" for k in ("macro_f1", "micro_f1")[: 1 + several]
        )
        time = f"{times[name]:,.0f} us" if name in times else "-"
        row = f"{name:8}{accuracy[name]:9.1%}{interval:>15}{f1}{share:11.1%}{time:>13}"
        lines.append(f"  {row}{size:>10}".rstrip())
    lines += [
        f"  {baseline_sentence(figures)}",
        f"  AUC {auc['gate'] * 100:.2f} with the {figures['settings']['gate']} gate, against "
        f"{auc['naive'] * 100:.2f} naive. Calibration error "
        f"{points(figures['calibration_error']['cascade'])}.",
    ]
    if figures["weights"]["skim"]:
        lines.append(
            "  The reader's answer counts the skim scores too. By itself it scores "
            f"{accuracy['reader_alone']:.1%}."
        )
    if taught := figures["settings"].get("taught"):
        lines.append(
            f"  A teacher taught the {' and the '.join(taught)} model{'s' * (len(taught) > 1)}."
        )
    if same := figures.get("same_label_as_keras"):
        shares = ", ".join(f"{name} {share:.2%}" for name, share in same.items())
        lines.append(f"  Same label as Keras: {shares}.")
    if figures.get("out_of_fold"):
        lines.append(
            "  The shipped models had every row, and do a little better on texts like these."
        )
    lines += ["", *label_lines(figures), ""]
    lines += [*filter(None, [unfamiliar_sentence(figures)]), *target_lines(figures["targets"])]
    lines += [threshold_sentence(figures["threshold_rule"]), "Other operating points:"]
    for percent in _OTHER_POINTS:
        option, right = f"--escalate {percent / 100:g}", figures["curve"]["accuracy"][percent]
        lines.append(
            f"  {option:15} keeps {100 - percent}% of texts on the device, {right:.1%} "
            f"{'agree' if figures['model_labelled'] else 'right'}, "
            f"macro-F1 {figures['curve']['macro_f1'][percent] * 100:.1f}"
        )
    if suspects := figures.get("label_errors"):
        rows = ", ".join(str(suspect["row"]) for suspect in suspects[:_SUSPECTS])
        lines.append(f"The likeliest label errors are in data rows {rows}. The report has more.")
    return [*lines, *figures["notes"]]


def points(fraction: float) -> str:
    """Write a difference between accuracies."""
    size = f"{fraction * 100:.1f}".removesuffix(".0")
    return "1 point" if size == "1" else f"{size} points"


def megabytes(size: int) -> str:
    """Write a file size. A megabyte is a million bytes."""
    return f"{size / 1e6:.2f} MB"


def _right(figures: Figures) -> str:
    if figures["model_labelled"]:
        return "agree with the teacher"
    return "have exactly the right labels" if figures["multilabel"] else "are right"


def _change(difference: float) -> str:
    if abs(difference) < 0.0005:
        return "score the same"
    return f"{'gain' if difference > 0 else 'lose'} {points(abs(difference))}"
