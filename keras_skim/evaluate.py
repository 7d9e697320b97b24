"""The `evaluate` verb."""

import sys
from json import dumps
from pathlib import Path

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import SkimError, checked_path
from keras_skim.terminal import note, printable


@click.command(epilog=f"{cli.MODEL_HELP} {cli.DATA_HELP}")
@click.argument("model")
@click.argument("data")
@cli.json_option
@click.option(
    "--min-accuracy",
    type=float,
    metavar="SHARE",
    help="Exit with 1, and print the texts that were wrong, if fewer than this share are right.",
)
@click.option(
    "--use",
    type=click.Choice(["cascade", "skim"]),
    default="cascade",
    help="Whose answers --min-accuracy checks. Pass 'skim' if your app has no server.",
)
@click.option(
    "--report",
    type=cli.PATH,
    metavar="FOLDER",
    help="Where to write report.html. By default, MODEL gets evaluation.html.",
)
@cli.llm_url_option
@cli.llm_limit_option
@cli.reading_options
def evaluate(
    model: str,
    data: str,
    json: bool,
    min_accuracy: float | None,
    use: str,
    report: Path | None,
    llm_url: str | None,
    llm_limit: int,
    reading: ReadOptions,
) -> None:
    """Measure a model on labelled rows, and show what to fix.

    If DATA has training and test parts, only the test rows are used.
    """
    from keras_skim.evaluation import measure
    from keras_skim.metrics.tradeoff import ESCALATE_NOTHING
    from keras_skim.report.commands import Commands
    from keras_skim.report.page import write_report
    from keras_skim.report.summary import checked_against, for_json, summary
    from keras_skim.runtime.cascade import Cascade

    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise SkimError(
            f"--min-accuracy is a share from 0 to 1, such as 0.9, not {min_accuracy:g}."
        )
    cascade = Cascade.load(model, llm_url=llm_url, llm_limit=llm_limit)
    commands = Commands(checked_path(model))
    rows, _ = cli.held_out_rows(data, reading, cascade)
    checked = evaluation = measure.evaluate(cascade, rows)
    if use == "skim" and min_accuracy is not None:
        checked = measure.evaluate(cascade.calibrate(threshold=ESCALATE_NOTHING), rows)
    passed, verdict = (True, []) if min_accuracy is None else checked_against(checked, min_accuracy)
    if json:
        print(dumps(for_json(evaluation.figures)), flush=True)
        for line in (*evaluation.warnings, *verdict):
            note(line)
    else:
        print(*map(printable, [*summary(evaluation, commands), *verdict]), sep="\n", flush=True)
    page = write_report(evaluation, checked_path(report or model), commands)
    note(f"The full report is {page}.")
    if not passed:
        sys.exit(1)


if __name__ == "__main__":
    cli.run(evaluate)
