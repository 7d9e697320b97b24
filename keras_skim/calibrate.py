"""The `calibrate` verb."""

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import SkimError, checked_path
from keras_skim.options import Options
from keras_skim.terminal import command_line, note, printable


@click.command(epilog=f"{cli.MODEL_HELP} {cli.DATA_HELP}")
@click.argument("model")
@click.argument("data", required=False)
@cli.escalate_option
@cli.max_loss_option
@click.option(
    "--no-labels",
    is_flag=True,
    help="With --max-loss: bound the disagreement with the reader, on a sample of all traffic.",
)
@cli.recall_option
@cli.precision_option
@click.option(
    "--threshold",
    type=click.FloatRange(-1, 2),
    help="Set this very threshold, such as an earlier one. It needs no DATA.",
)
@click.option(
    "--unseen",
    is_flag=True,
    help="State that the model never learned from DATA, where its folder has no seen.json.",
)
@cli.llm_url_option
@cli.llm_limit_option
@cli.reading_options
def calibrate(
    model: str,
    data: str | None,
    escalate: float | None,
    max_loss: float | None,
    no_labels: bool,
    recall: tuple[str, ...],
    precision: tuple[str, ...],
    threshold: float | None,
    unseen: bool,
    llm_url: str | None,
    llm_limit: int,
    reading: ReadOptions,
) -> None:
    """Move a model's threshold, or a label's decision, without training it again.

    --escalate needs no labels.
    """
    from keras_skim.report.decisions import target_lines, threshold_name, threshold_sentence, unmet
    from keras_skim.report.outdated import marked_reports
    from keras_skim.runtime import recalibration
    from keras_skim.runtime.cascade import Cascade

    point = {k: v for k, v in (("escalate", escalate), ("max_loss", max_loss)) if v is not None}
    targets = Options.from_keywords(**point, recall=recall, precision=precision).targets
    if no_labels and (max_loss is None or targets):
        raise SkimError("--no-labels goes with --max-loss, and with no target for a label.")
    old = Cascade.load(model, llm_url=llm_url, llm_limit=llm_limit)
    if threshold is not None and not (data or point or targets):
        new, texts = recalibration.to_threshold(old, threshold)
    elif threshold is None and data is not None and targets:
        new, texts = recalibration.to_targets(old, data, reading, targets, point, unseen)
        for target, nearest in unmet(new.policy.targets):
            raise SkimError(
                f"{target} cannot be met on these rows, so nothing was changed. The nearest that "
                f"can is {nearest}. More rows may show more."
            )
    elif threshold is None and data is not None and max_loss is not None:
        promise = recalibration.to_agreement if no_labels else recalibration.to_promise
        new, texts = promise(old, data, reading, max_loss, unseen)
    elif threshold is None and data is not None and escalate is not None:
        new, texts = recalibration.to_share(old, data, reading, escalate, unseen)
    else:
        raise SkimError(
            "Give DATA with --escalate SHARE, --max-loss SHARE, --recall or --precision, or give "
            "--threshold alone."
        )
    recalibration.save(checked_path(model), old, new, texts, marked_reports)

    before, after = (threshold_name(cascade.info.threshold) for cascade in (old, new))
    back = command_line("calibrate", model, f"--threshold={old.info.threshold:.9g}")
    lines = [
        threshold_sentence(new.info.threshold_rule),
        f"The old threshold was {before}, and the new one is {after}. To go back:",
        f"  {back}",
    ]
    if targets:  # The gates have moved, so the old threshold is no way back.
        lines = [*target_lines(new.policy.targets), lines[0]]
    print(*map(printable, lines), sep="\n")
    note("Ship the new skim.tflite. Run evaluate to measure it.")


if __name__ == "__main__":
    cli.run(calibrate)
