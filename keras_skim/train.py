"""The `train` verb."""

import re
import shlex
import sys
from itertools import count
from pathlib import Path
from typing import Any, get_args

import click

from keras_skim import cli
from keras_skim.errors import SkimError
from keras_skim.options import Gate, Options, Pooling, RecipeName
from keras_skim.terminal import printable

_UNITS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}


@click.command(epilog=f"{cli.DATA_HELP} Without it, a built-in starter set.")
@click.argument("data", required=False)
@click.option("--valid", metavar="DATA", help="Validation rows. Held out by default.")
@click.option("--test", metavar="DATA", help="Test rows. Held out by default.")
@click.option("--out", type=cli.PATH, metavar="MODEL", help="By default, a new folder under runs/.")
@click.option("--seed", default=0, help="The same seed gives the same model.")
@click.option(
    "--recipe",
    type=click.Choice(get_args(RecipeName)),
    default="default",
    help="'paper' follows Johansen and Socher 2017.",
)
@click.option(
    "--vectors",
    metavar="NAME|FILE|none",
    help="minilm (the default), glove.6B.100d, glove.840B.300d (the paper recipe's), "
    "a GloVe or word2vec text file, or none.",
)
@click.option(
    "--pooling",
    type=click.Choice(get_args(Pooling)),
    default="mean+max",
    help="The BiLSTM's pooling.",
)
@click.option(
    "--gate", type=click.Choice(get_args(Gate)), help="By default, whichever wins on validation."
)
@click.option(
    "--reader",
    default="bilstm",
    metavar="NAME|FOLDER",
    help="Or a Hugging Face model: an encoder to fine-tune, such as "
    "sentence-transformers/all-MiniLM-L6-v2, or a ready classifier with the data's labels.",
)
@click.option(
    "--teacher",
    metavar="NAME|FOLDER|none",
    help="A Hugging Face model that teaches the skim model and the BiLSTM. "
    "By default, a Hugging Face reader teaches.",
)
@click.option(
    "--unlabelled",
    multiple=True,
    metavar="FILE",
    help="More texts for the teacher to label: a .txt file or a table. Repeatable.",
)
@cli.escalate_option
@cli.max_loss_option
@click.option(
    "--max-size", metavar="SIZE", help="The most for skim.tflite: 2MB by default, down to 250KB."
)
@cli.text_column_option
@cli.label_column_option
def train(
    data: str | None,
    valid: str | None,
    test: str | None,
    out: Path | None,
    unlabelled: tuple[str, ...],
    max_size: str | None,
    text_column: str | None,
    label_column: str | None,
    **chosen: Any,
) -> None:
    """Train a skim model, a reader and a gate, and export them."""
    from keras_skim.api import fit_data
    from keras_skim.data.sources import STARTER, load, load_unlabelled
    from keras_skim.report.summary import summary
    from keras_skim.runtime.folder import REPORT_PAGE, check_writable

    size = None if max_size is None else _bytes(max_size)
    options = Options(**chosen, max_size=size)
    source = STARTER if data is None else data
    out = out.expanduser() if out else _new_folder(str(source))
    check_writable(out)
    rows, valid_rows, test_rows = (
        None if name is None else load(name, text_column, label_column)
        for name in (source, valid, test)
    )
    assert rows is not None
    extra = load_unlabelled(unlabelled, text_column) if unlabelled else None
    cascade, report = fit_data(rows, options, valid_rows, test_rows, extra)
    cascade.save(out)

    python = f"{_quoted(_short(sys.executable))} -m keras_skim"
    lines = [
        *summary(report.figures),
        "",
        f"Saved in {out}. The full report is {out / REPORT_PAGE}.",
    ]
    lines += ["Try it:", f'  {python}.predict {_quoted(str(out))} "A text of your own"']
    if data is None:
        lines += [
            "The starter set is model-written and model-labelled, so it is only a demonstration.",
            "Go on to real data, the Stanford Sentiment Treebank or a CSV of texts and labels:",
            f"  {python}.train sst",
            f"  {python}.train your_file.csv",
        ]
    print(*map(printable, lines), sep="\n")


def _bytes(size: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([km]i?|)b?", size.strip().lower())
    if not match:
        raise SkimError(f"--max-size takes a size such as 500KB or 1.5MB, not {size!r}.")
    return int(float(match[1]) * _UNITS[match[2]])


def _new_folder(source: str) -> Path:
    name = re.sub(r"\W+", "-", Path(source).name.partition(".")[0]).strip("-") or "model"
    folders = (Path("runs", name if n == 1 else f"{name}-{n}") for n in count(1))
    return next(folder for folder in folders if not folder.exists())


def _short(program: str) -> str:
    path = Path(program)
    nearby = path.is_relative_to(Path.cwd()) and path.parent != Path.cwd()
    return str(path.relative_to(Path.cwd())) if nearby else program


def _quoted(argument: str) -> str:
    if sys.platform == "win32":
        return f'"{argument}"' if " " in argument else argument
    return shlex.quote(argument)


if __name__ == "__main__":
    cli.run(train)
