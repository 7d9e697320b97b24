"""The `evaluate` verb."""

from json import dumps
from pathlib import Path

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import checked_path
from keras_skim.terminal import note, printable


@click.command(epilog=f"{cli.MODEL_HELP} {cli.DATA_HELP}")
@click.argument("model")
@click.argument("data")
@cli.json_option
@click.option(
    "--report",
    type=cli.PATH,
    metavar="FOLDER",
    help="Where to write report.html. By default, MODEL gets evaluation.html.",
)
@cli.llm_url_option
@cli.reading_options
def evaluate(
    model: str,
    data: str,
    json: bool,
    report: Path | None,
    llm_url: str | None,
    reading: ReadOptions,
) -> None:
    """Measure a model on labelled rows: the data's test rows, if it has several parts."""
    from keras_skim.report.measure import build_report
    from keras_skim.report.page import write_report
    from keras_skim.report.summary import summary
    from keras_skim.runtime.calibration import outcomes_on
    from keras_skim.runtime.cascade import Cascade
    from keras_skim.runtime.recalibration import held_out_rows
    from keras_skim.runtime.seen import Seen

    cascade = Cascade.load(model, llm_url=llm_url)
    seen = Seen.of(cascade)
    rows, _ = held_out_rows(data, reading, cascade)
    outcomes = outcomes_on(cascade, rows, "test")
    measured = build_report(cascade, rows.texts, outcomes, seen.cautions(rows.texts))
    lines = map(printable, summary(measured.figures))
    print(dumps(measured.figures) if json else "\n".join(lines), flush=True)
    for caution in measured.figures["notes"] if json else ():
        note(caution)
    note(f"The full report is {write_report(measured, checked_path(report or model))}.")


if __name__ == "__main__":
    cli.run(evaluate)
