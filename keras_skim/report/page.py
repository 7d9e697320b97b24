"""`report.html`: one page that needs no other file and runs no script."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from keras_skim.errors import SkimError
from keras_skim.report import by_label, summary
from keras_skim.report.measure import Report
from keras_skim.report.plots import confidence_plot, trade_off_plot
from keras_skim.runtime import folder
from keras_skim.runtime.manifest import json_bytes
from keras_skim.terminal import printable


def report_files(report: Report) -> dict[str, bytes]:
    """Return the page and the JSON, by file name.

    Example:
        report_files(report)["report.html"]
    """
    pages = Environment(
        loader=PackageLoader("keras_skim.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "signed": lambda gap: f"{round(gap * 100, 1) + 0:+.1f}".replace("-", "−"),
        "f1": lambda share: "–" if share is None else f"{share * 100:.1f}",
        "range": lambda ends: "{:.1%}–{:.1%}".format(*ends) if ends else "",
        "count": "{:,.0f}".format,
        "visible": _visible,
        "points": summary.points,
        "megabytes": summary.megabytes,
        "svg": lambda plot: "data:image/svg+xml;base64," + base64.b64encode(plot).decode(),
    }
    figures = report.figures
    page = pages.get_template("page.html.jinja").render(
        figures,
        examples=report.examples,
        verdict=summary.verdict(figures),
        method=summary.method(figures),
        threshold_sentence=summary.threshold_sentence(figures["threshold_rule"]),
        measure=summary.measure_name(figures),
        baseline=summary.baseline_sentence(figures),
        warnings=by_label.warnings(figures),
        unfamiliar_sentence=by_label.unfamiliar_sentence(figures),
        target_lines=by_label.target_lines(figures["targets"]),
        trade_off_plots=[trade_off_plot(figures, narrow) for narrow in (False, True)],
        confidence_plots=[confidence_plot(figures, narrow) for narrow in (False, True)],
    )
    return dict(
        zip(
            folder.TRAINING_REPORT,
            (page.encode(), json_bytes(_named(figures, figures["model_labelled"]))),
            strict=True,
        )
    )


def write_report(report: Report, destination: Path) -> Path:
    """Write a report in place of an earlier one, and return the page's path.

    In a model's folder it is `evaluation.html`, so that the report of its training stays.

    Example:
        write_report(report, Path("runs/reviews"))  # runs/reviews/evaluation.html
    """
    model_id = folder.saved_model_id(destination)
    names = folder.EVALUATION_REPORT if model_id else folder.TRAINING_REPORT
    files = dict(zip(names, report_files(report).values(), strict=True))
    try:
        with folder.locked(destination):
            for name in filter(lambda name: folder.is_foreign(destination / name), names):
                raise SkimError(f"{destination / name} is not a report of ours.")
            if model_id:
                info = folder.read_model(destination).info
                if any(getattr(info, k) != report.figures[k] for k in ("model_id", "threshold")):
                    raise SkimError(f"{destination} holds another model or threshold than this.")
            folder.commit(destination, files)
    except SkimError as error:
        raise SkimError(f"{error} For the report, pass --report FOLDER.") from error
    return destination / names[0]


def _named(value: Any, model_labelled: bool) -> Any:
    """Keep the JSON of model-labelled rows from claiming any accuracy."""
    if isinstance(value, list) and model_labelled:
        return [_named(item, True) for item in value]
    if isinstance(value, dict) and model_labelled:
        return {
            k.replace("accuracy", "teacher_agreement"): _named(v, True) for k, v in value.items()
        }
    return value


def _visible(text: str) -> str:
    """Spell out control characters, but for the joiners and spaces that some scripts need."""
    return "".join(char if char in "\u200c\u200d\xa0\u3000" else printable(char) for char in text)
