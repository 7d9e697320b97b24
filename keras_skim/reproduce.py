"""The `reproduce` verb."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from keras_skim.cli import DATA_HELP, PATH, reading_options, run
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import SkimError, checked_path, require_tensorflow
from keras_skim.terminal import note

_VECTORS = "A GloVe name, or a GloVe or word2vec text file."
_draw_option = click.option(
    "--draw", is_flag=True, help="Run nothing: only draw the folder's tables and figures."
)


def _out_option(study: str) -> Any:
    about = "The folder for the results. Runs that are already in it are not repeated."
    default = f"runs/reproduce/{study}"
    return click.option("--out", type=PATH, default=default, metavar="FOLDER", help=about)


@click.group(short_help="Reproduce the experiments of the two papers.")
def reproduce() -> None:
    """Reproduce the experiments of one of the two papers behind keras_skim."""


@reproduce.command(epilog=f"{DATA_HELP} By default, 'sst'.")
@click.argument("data", default="sst")
@click.option("--vectors", default="glove.840B.300d", help=_VECTORS)
@click.option("--seeds", type=click.IntRange(1), default=10, help="How many seeds to run.")
@_out_option("skim")
@_draw_option
@reading_options
def skim(data: str, vectors: str, seeds: int, out: Path, draw: bool, reading: ReadOptions) -> None:
    """Johansen and Socher 2017, "Learning when to skim and when to read"."""
    require_tensorflow("reproduce")
    from keras_skim.experiments import skim as study

    out = checked_path(out)
    if not draw:
        study.run(out, data, vectors, seeds, reading)
    _show(study.draw(out), out)


@reproduce.command(epilog=f"{DATA_HELP} It holds the long texts.")
@click.argument("data", required=False)
@click.option(
    "--preset",
    type=click.Choice(["small", "full"]),
    default="small",
    help="'small' suits 2 cores. 'full' is the authors' protocol, for a GPU.",
)
@click.option(
    "--size",
    type=click.IntRange(2),
    multiple=True,
    help="Train on this many rows, in place of the preset's sizes. Repeatable.",
)
@click.option(
    "--seeds", type=click.IntRange(1), help="How many seeds to run. By default, the preset decides."
)
@click.option("--vectors", help=f"{_VECTORS} By default, GloVe 6B.")
@click.option(
    "--short", default="sst", metavar="DATA|none", help="Where to find texts of under 30 words."
)
@click.option(
    "--distractors",
    metavar="PATH",
    help="Unrelated text to pad the examples with: a .txt file or a folder of them. By "
    "default, WikiText-2.",
)
@_out_option("pooling")
@_draw_option
@reading_options
def pooling(
    data: str | None,
    preset: str,
    size: tuple[int, ...],
    seeds: int | None,
    vectors: str | None,
    short: str,
    distractors: str | None,
    out: Path,
    draw: bool,
    reading: ReadOptions,
) -> None:
    """Maini et al. 2020, "Why and when should you pool?"."""
    require_tensorflow("reproduce")
    from keras_skim.experiments import pooling as study

    out = checked_path(out)
    if not draw:
        if data is None:
            raise SkimError("Give the long texts as DATA, such as tfds:imdb_reviews.")
        base = study.FULL if preset == "full" else study.SMALL
        protocol = replace(
            base,
            sizes=tuple(sorted(set(size or base.sizes))),
            seeds=seeds or base.seeds,
            vectors=vectors or base.vectors,
        )
        study.run(out, data, protocol, None if short == "none" else short, distractors, reading)
    _show(study.draw(out), out)


def _show(tables: str, out: Path) -> None:
    print(tables)
    note(f"These tables and the figures are in {out / 'README.md'}.")


if __name__ == "__main__":
    run(reproduce)
