"""`report.html`: one page that needs no other file and runs no script."""

import base64
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from keras_skim.errors import SkimError
from keras_skim.evaluation.result import Evaluation, Example
from keras_skim.policy.rules import ThresholdRecord, points
from keras_skim.report import summary
from keras_skim.report.commands import NO_COMMANDS, Commands
from keras_skim.report.plots import confidence_plot, trade_off_plot
from keras_skim.report.problems import problems, weakest_labels
from keras_skim.runtime import folder
from keras_skim.runtime.manifest import EVALUATION_REPORT, TRAINING_REPORT, json_bytes
from keras_skim.terminal import command_line, printable, shortened

_TEXT_CHARS = 400
# A page can show these too: line breaks, tabs, and the marks that set a phrase's direction.
_SAFE_ON_A_PAGE = "\n\t\u2028\u2029\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
# A left-to-right mark here keeps a list of quoted Arabic or Hebrew labels in the sentence's order.
_END_OF_RIGHT_TO_LEFT = re.compile("(?<=[\u0590-\u08ff])(?=')")


def report_files(evaluation: Evaluation, commands: Commands = NO_COMMANDS) -> dict[str, bytes]:
    """Return the page and the JSON, by file name."""
    pages = Environment(
        loader=PackageLoader("keras_skim.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "f1": lambda share: "–" if share is None else f"{share * 100:.1f}",
        "range": lambda ends: f"{ends[0] * 100:.0f}–{ends[1]:.0%}" if ends else "",
        "count": "{:,.0f}".format,
        "rows": lambda count: f"{count:,} row{'s' * (count != 1)}",
        "visible": _visible,
        "sentence": lambda text: _END_OF_RIGHT_TO_LEFT.sub("\u200e", _visible(text)),
        "shortened": lambda text: shortened(text, _TEXT_CHARS),
        "different": _different,
        "points": points,
        "megabytes": lambda size: f"{size / 1e6:.2f} MB",
        "svg": lambda plot: "data:image/svg+xml;base64," + base64.b64encode(plot).decode(),
    }
    figures = evaluation.figures
    kept_wrong = (row for row in evaluation.mistakes if row.source == "skim")
    page = pages.get_template("page.html.jinja").render(
        figures,
        commands=commands,
        suggest_help=command_line("suggest", "--help"),
        headline=summary.headline(figures),
        method=summary.method(figures),
        measure=summary.measure_title(figures),
        all_warnings=figures["warnings"],
        problems=problems(evaluation, commands),
        weakest=weakest_labels(evaluation),
        kept_wrong=sorted(kept_wrong, key=lambda row: -row.confidence),
        suspects=evaluation.label_errors,
        unfamiliar_texts=evaluation.unfamiliar,
        unknown_sentence=summary.unknown_sentence(figures),
        threshold_sentence=ThresholdRecord.from_json(figures["threshold_rule"]).describe(),
        target_lines=summary.targets_met(figures),
        trade_off_plots=[trade_off_plot(figures, narrow) for narrow in (False, True)],
        confidence_plots=[confidence_plot(figures, narrow) for narrow in (False, True)],
    )
    data = json_bytes(summary.for_json(figures))
    return dict(zip(TRAINING_REPORT, (page.encode(), data), strict=True))


def write_report(
    evaluation: Evaluation, destination: Path, commands: Commands = NO_COMMANDS
) -> Path:
    """Write a report in place of an earlier one, and return the page's path.

    In a model's folder it is `evaluation.html`, so that the report of its training stays.
    """
    model_id = folder.saved_training_id(destination)
    names = EVALUATION_REPORT if model_id else TRAINING_REPORT
    files = dict(zip(names, report_files(evaluation, commands).values(), strict=True))
    try:
        with folder.locked(destination):
            for name in filter(lambda name: folder.is_foreign(destination / name), names):
                raise SkimError(f"{destination / name} is not a report of ours.")
            if model_id:
                info = folder.read_model(destination).info
                if any(
                    getattr(info, k) != evaluation.figures[k] for k in ("model_id", "threshold")
                ):
                    raise SkimError(f"{destination} holds another model or threshold than this.")
            folder.commit(destination, files)
    except SkimError as error:
        raise SkimError(f"{error} For the report, pass --report FOLDER.") from error
    return destination / names[0]


def _visible(text: str) -> str:
    return printable(text.replace("\r\n", "\n"), keep=_SAFE_ON_A_PAGE)


def _different(examples: list[Example]) -> list[Example]:
    """Leave out repeats of a text, so that each example on the page shows something new."""
    first: dict[str, Example] = {}
    for example in examples:
        first.setdefault(example.text, example)
    return [*first.values()]
