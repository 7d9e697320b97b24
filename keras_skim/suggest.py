"""The `suggest` verb."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.terminal import command_line, note, printable, shortened

if TYPE_CHECKING:
    from keras_skim.suggestion.results import Group

_EXAMPLE_CHARS = 120


@click.command(
    short_help="Choose the texts to label next.",
    epilog=f"{cli.MODEL_HELP} TEXTS are .txt files with a text a line, tables, or captures. "
    "No LLM or server is asked.",
)
@click.argument("model")
@click.argument("texts", nargs=-1, required=True, metavar="TEXTS...")
@click.option("--count", default=200, help="How many texts to suggest.")
@click.option(
    "--output", type=cli.PATH, default="label_me.csv", help="The .csv or .tsv table to write."
)
@click.option(
    "--overwrite",
    is_flag=True,
    help="Let --output replace a file that suggest did not write, or that has been filled in.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="FILE",
    help="Never suggest these texts, such as your test rows. The rows that the model was trained "
    "on are always left out. Repeatable.",
)
@cli.json_option
@cli.reading_options
def suggest(
    model: str,
    texts: tuple[str, ...],
    count: int,
    output: Path,
    overwrite: bool,
    exclude: tuple[str, ...],
    json: bool,
    reading: ReadOptions,
) -> None:
    """Write a table of the texts to label next, and show groups that fit no label well."""
    from keras_skim.bulk.jobs import matching_sources
    from keras_skim.data.tables.writing import check_not_inputs
    from keras_skim.runtime.cascade import Cascade
    from keras_skim.suggestion import pipeline
    from keras_skim.suggestion.results import checked_target
    from keras_skim.suggestion.traffic import Traffic

    sources, excluded = matching_sources(texts), matching_sources(exclude)
    check_not_inputs([target := checked_target(output, overwrite)], sources + excluded)
    cascade = Cascade.load(model)
    traffic = Traffic(count, reading.for_model(cascade.labels, cascade.settings))
    for source in sources:
        traffic.add(source)
    for source in excluded:
        traffic.exclude(source)
    found = pipeline.suggest(cascade, traffic)
    found.save(target, overwrite=overwrite, separator=traffic.separator)
    if json:
        print(dumps(asdict(found)))
    else:
        print(*map(printable, _group_lines(found.groups)), sep="\n", flush=True)
    several = " Put | between several labels, and [] for none." * cascade.policy.multilabel
    note(f"Wrote {len(found.rows):,} texts to {target}, the most useful first.")
    note(f"Fill in the label column, with new labels where they are needed.{several}")
    note("Rows that you leave empty are skipped. Then train on both files, with the same options.")
    note("Save to a new folder, so that you can compare the two models:")
    note(f"  {command_line('train', 'YOUR_ROWS.csv', target)} YOUR_OPTIONS --out NEW_FOLDER")


def _group_lines(groups: list["Group"]) -> list[str]:
    if not groups:
        return ["There are too few texts to find groups among them.", ""]
    lines = [
        "Groups of similar texts that fit no label well. One may be a label that you lack.",
        "",
    ]
    for group in groups:
        answer = group.predicted_label or "no label"
        lines += [
            f"{group.number}. {', '.join(group.words) or '(these texts share no word)'}",
            f"   {group.size:,} texts. Today {group.predicted_count:,} of them get {answer}.",
            *(
                f"   - {shortened(' '.join(text.split()), _EXAMPLE_CHARS)}"
                for text in group.examples
            ),
            "",
        ]
    return lines


if __name__ == "__main__":
    cli.run(suggest)
