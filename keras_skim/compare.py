"""The `compare` verb."""

import sys
from json import dumps

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.terminal import note, printable


@click.command(
    short_help="Say whether a new model is better than the old one.",
    epilog=f"OLD and NEW are model folders. {cli.DATA_HELP}",
)
@click.argument("old")
@click.argument("new")
@click.argument("data")
@cli.json_option
@click.option(
    "--unseen",
    is_flag=True,
    help="Confirm that neither model was trained on DATA. This is needed only if a model's "
    "folder lacks seen.json, the record of its training texts.",
)
@cli.llm_url_option
@cli.llm_limit_option
@cli.reading_options
def compare(
    old: str,
    new: str,
    data: str,
    json: bool,
    unseen: bool,
    llm_url: str | None,
    llm_limit: int,
    reading: ReadOptions,
) -> None:
    """Measure two models on the same labelled rows, and say whether to ship the new one.

    It exits with 1 if the verdict is "Do not ship".
    """
    from keras_skim.readers.chat_classifier import connect
    from keras_skim.report import comparison
    from keras_skim.report.summary import for_json
    from keras_skim.runtime.cascade import Cascade

    llm = connect(llm_url, llm_limit)  # One limit for both models.
    before, after = (Cascade.load(model, llm_url=llm) for model in (old, new))
    figures = comparison.compare(before, after, cli.held_out_rows(data, reading, after)[0], unseen)
    if json:
        print(dumps(for_json(figures)), flush=True)
        for warning in figures["warnings"]:
            note(warning)
    else:
        print(*map(printable, comparison.comparison_lines(figures)), sep="\n")
    if figures["ship"] is False:
        sys.exit(1)


if __name__ == "__main__":
    cli.run(compare)
