"""The `calibrate` verb."""

from typing import Any

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import checked_path
from keras_skim.terminal import command_line, note, printable


@click.command(
    short_help="Change how many texts go to the server.", epilog=f"{cli.MODEL_HELP} {cli.DATA_HELP}"
)
@click.argument("model")
@click.argument("data", required=False)
@cli.escalate_option
@cli.max_loss_option
@cli.llm_share_option
@click.option(
    "--no-labels",
    is_flag=True,
    help="With --max-loss, limit how often the device disagrees with the reader. DATA then "
    "needs no labels, and must be a sample of all your traffic.",
)
@cli.recall_option
@cli.precision_option
@click.option(
    "--threshold",
    type=click.FloatRange(-1, 2),
    help="Set the threshold to exactly this value, such as an earlier one. It needs no DATA.",
)
@click.option(
    "--unseen",
    is_flag=True,
    help="Confirm that the model was not trained on DATA. This is needed only if its folder "
    "lacks seen.json, the record of its training texts.",
)
@cli.llm_url_option
@cli.llm_limit_option
@cli.reading_options
def calibrate(
    model: str,
    data: str | None,
    unseen: bool,
    llm_url: str | None,
    llm_limit: int,
    reading: ReadOptions,
    **options: Any,
) -> None:
    """Change how many texts go to the server, or a label's recall, without training again.

    --escalate and --llm-share need no labels.
    """
    from keras_skim.data.rows import Rows
    from keras_skim.data.sources import calibration_texts
    from keras_skim.metrics.classes import measure_name
    from keras_skim.policy.calibration import Rule
    from keras_skim.policy.rules import threshold_name
    from keras_skim.policy.targets import target_lines
    from keras_skim.runtime.cascade import Cascade
    from keras_skim.runtime.folder import with_extras, write_model
    from keras_skim.runtime.manifest import SEEN
    from keras_skim.runtime.recalibration import recalibrated

    old = Cascade.load(model, llm_url=llm_url, llm_limit=llm_limit)
    # Read seen.json now, since the folder may change while DATA is read.
    old = Cascade.from_files(with_extras(old.files, [SEEN]), old.reader)
    rule = Rule.for_saved_model(
        old.info.threshold_rule.rule, old.skim.threshold, data is not None, options
    )
    if data is not None and rule.needs_labels:
        rows, are_test_rows = cli.held_out_rows(data, reading, old)
        if are_test_rows:
            note("Using the test rows. From now on, measure the model on other rows.")
    else:
        texts = (
            []
            if data is None
            else calibration_texts(data, reading.for_model(old.labels, old.settings))
        )
        rows = Rows(texts, [""] * len(texts))
    new = Cascade.from_files(recalibrated(old, rule, rows, unseen), old.reader)
    write_model(checked_path(model), new.files, replacing=old.info)

    measure = measure_name(new.info.from_log)
    lines = target_lines(new.policy.targets, measure) if rule.targets else []
    lines.append(new.info.threshold_rule.describe())
    if new.info.model_id == old.info.model_id:
        before, after = (threshold_name(cascade.info.threshold) for cascade in (old, new))
        lines.append(f"The old threshold was {before}, and the new one is {after}. To go back:")
        lines.append(
            "  " + command_line("calibrate", model, f"--threshold={old.skim.threshold:.9g}")
        )
    else:
        lines.append(f"Its answers have changed, so the model has a new id: {new.info.model_id}.")
    print(*map(printable, lines), sep="\n")
    if new.files.skim != old.files.skim:
        note("Put the new skim.tflite in your app.")
    note("Copy the whole folder to the server, and restart it.")
    note("To measure the model, run evaluate on rows that were not used here.")


if __name__ == "__main__":
    cli.run(calibrate)
