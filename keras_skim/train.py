"""The `train` verb."""

from pathlib import Path
from typing import Any, get_args

import click

from keras_skim import cli
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import checked_path, require_tensorflow
from keras_skim.options import Gate, Options, Pooling, RecipeName
from keras_skim.terminal import command_line, printable


@click.command(
    epilog=f"{cli.DATA_HELP} Several are read as one. With no DATA and no --labels, it trains on a "
    "built-in starter set."
)
@click.argument("data", nargs=-1)
@click.option("--valid", metavar="DATA", help="Validation rows. Held out by default.")
@click.option("--test", metavar="DATA", help="Test rows. Held out by default.")
@click.option(
    "--labels",
    metavar="FILE",
    help="A table of label and description. With it, DATA may be left out.",
)
@click.option(
    "--must-pass",
    metavar="FILE",
    help="Labelled phrases that skim.tflite must answer correctly, on the device.",
)
@click.option("--out", type=cli.PATH, metavar="MODEL", help="By default, a new folder under runs/.")
@click.option("--seed", default=Options.seed, help="The same seed gives the same model.")
@click.option(
    "--recipe",
    type=click.Choice(get_args(RecipeName)),
    default=Options.recipe,
    help="'paper' follows Johansen and Socher 2017.",
)
@click.option(
    "--vectors",
    metavar="NAME|FILE|none",
    help="Train the BiLSTM, from these word vectors: minilm, glove.6B.100d, glove.840B.300d (the "
    "paper recipe's), a GloVe or word2vec text file, or none, which downloads nothing.",
)
@click.option(
    "--pooling",
    type=click.Choice(get_args(Pooling)),
    help="Train the BiLSTM, with this pooling. It has mean+max by default.",
)
@click.option(
    "--gate", type=click.Choice(get_args(Gate)), help="By default, whichever wins on validation."
)
@click.option(
    "--reader",
    default=Options.reader,
    metavar="auto|bilstm|NAME|FOLDER|llm:MODEL",
    help="auto builds on an English or a multilingual sentence encoder. A name or a folder is a "
    "Hugging Face model: an encoder to fine-tune, such as "
    "sentence-transformers/all-MiniLM-L6-v2, or a ready classifier with the data's labels. "
    "llm:MODEL is a chat model at --llm-url.",
)
@click.option(
    "--teacher",
    metavar="NAME|FOLDER|llm:MODEL|none",
    help="A Hugging Face model or an LLM that teaches the skim model and the BiLSTM. "
    "By default, a pretrained reader teaches.",
)
@click.option(
    "--unlabelled",
    multiple=True,
    metavar="FILE|FOLDER",
    help="More texts for the teacher to label: a .txt file, a table, or a folder that serve "
    "--capture wrote. Repeatable.",
)
@click.option(
    "--synthetic",
    type=int,
    metavar="N",
    help="How many synthetic texts to write, so that the device can answer more texts by itself. "
    "By default the data decides. With 0, no generator is downloaded.",
)
@click.option(
    "--generator",
    default=Options.generator,
    metavar="local|llm:MODEL",
    help="What writes them: a small English model on this computer, or a chat model at --llm-url.",
)
@cli.llm_url_option
@cli.llm_limit_option
@cli.llm_share_option
@click.option(
    "--model-labelled",
    is_flag=True,
    help="A model made DATA's labels. Figures are called agreement, and an LLM is not asked about "
    "these rows again.",
)
@click.option("--unknown", metavar="LABEL", help="Answer this to a text that fits no other label.")
@click.option(
    "--reject",
    type=float,
    metavar="SHARE",
    help="The share of ordinary texts that may be lost to --unknown: 0.05 by default.",
)
@cli.recall_option
@cli.precision_option
@cli.escalate_option
@cli.max_loss_option
@click.option(
    "--max-size", metavar="SIZE", help="The most for skim.tflite: 2MB by default, down to 250KB."
)
@cli.reading_options
def train(
    data: tuple[str, ...],
    valid: str | None,
    test: str | None,
    labels: str | None,
    must_pass: str | None,
    out: Path | None,
    unlabelled: tuple[str, ...],
    reading: ReadOptions,
    **chosen: Any,
) -> None:
    """Train a skim model, a reader and a gate, and export them."""
    require_tensorflow("train")
    from keras_skim.api import fit_data
    from keras_skim.data.descriptions import descriptions_of
    from keras_skim.data.rows import DataSet, Rows
    from keras_skim.data.sources import STARTER, load, load_unlabelled
    from keras_skim.report.commands import Commands
    from keras_skim.report.summary import summary
    from keras_skim.runtime.destination import reserved, save_or_rescue
    from keras_skim.training.prepare.plan import with_parts

    options = Options.from_keywords(**chosen)
    starter = not data and labels is None
    sources = [str(STARTER)] if starter else [*data]
    with reserved(out and checked_path(out), sources[0] if sources else labels or "") as folder:
        descriptions = {} if labels is None else descriptions_of(labels, reading)
        rows = load(sources, reading) if sources else DataSet(Rows([], []))
        multilabel = rows.train.multilabel
        parts = (
            None if part is None else load(part, reading, multilabel) for part in (valid, test)
        )
        rows = with_parts(rows, *parts)
        phrases = None if must_pass is None else load(must_pass, reading, multilabel)
        extra = load_unlabelled(unlabelled, reading) if unlabelled else None
        # The report is saved with the model, where an LLM's address must not be.
        again = cli.given_arguments("out") if data and not options.llm_url else None
        commands = Commands(folder, again)
        cascade, evaluation = fit_data(
            rows,
            options,
            extra,
            descriptions,
            must_pass=phrases,
            reading=reading,
            commands=commands,
        )
        save_or_rescue(cascade, folder)

    llm = ["--llm-url", options.llm_url] if "reader" in options.llms else []
    closing = [
        "",
        f"Saved in {folder}. The full report is {folder / 'report.html'}. To try the model:",
        f"  {command_line('predict', folder, 'A text of your own', *llm)}",
    ]
    if starter:
        closing += [
            "The starter set is model-written and model-labelled, so it is only a demonstration. "
            "Give train your own file, or try real film reviews:",
            f"  {command_line('train', 'sst')}",
        ]
    print(*map(printable, summary(evaluation, commands, closing)), sep="\n")


if __name__ == "__main__":
    cli.run(train)
