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
    short_help="Train a model on labelled texts.",
    epilog=f"{cli.DATA_HELP} Several are read as one. With no DATA and no --labels, it trains on a "
    "built-in starter set.",
)
@click.argument("data", nargs=-1)
@click.option(
    "--valid",
    metavar="DATA",
    help="Your own rows for setting the threshold. By default they come from DATA.",
)
@click.option(
    "--test", metavar="DATA", help="Your own rows for the report. By default they come from DATA."
)
@click.option(
    "--labels",
    metavar="FILE",
    help="A table with the columns label and description. With it, you can train with no DATA.",
)
@click.option(
    "--must-pass",
    metavar="FILE",
    help="Labelled phrases that skim.tflite must answer correctly, on the device.",
)
@click.option(
    "--out",
    type=cli.PATH,
    metavar="MODEL",
    help="The folder to save the model in. By default, a new one under runs/.",
)
@click.option("--seed", default=Options.seed, help="The same seed gives the same model.")
@click.option(
    "--recipe",
    type=click.Choice(get_args(RecipeName)),
    default=Options.recipe,
    help="'paper' trains the system of Johansen and Socher 2017: a bag of words, a decision "
    "network and an LSTM.",
)
@click.option(
    "--vectors",
    metavar="NAME|FILE|none",
    help="Use a BiLSTM as the reader, starting from these word vectors: minilm, "
    "glove.6B.100d, glove.840B.300d, or a GloVe or word2vec text file. 'none' downloads "
    "nothing.",
)
@click.option(
    "--pooling",
    type=click.Choice(get_args(Pooling)),
    help="Use a BiLSTM as the reader, and pool its states in this way. Its default is mean+max.",
)
@click.option(
    "--gate",
    type=click.Choice(get_args(Gate)),
    help="How hard texts are found: by the skim model's confidence (threshold, the default), "
    "or by the paper's decision network.",
)
@click.option(
    "--reader",
    default=Options.reader,
    metavar="auto|bilstm|NAME|FOLDER|llm:MODEL",
    help="The model for the server. auto uses a pretrained sentence encoder for your "
    "language. bilstm answers sooner and is less accurate. NAME or FOLDER is a Hugging Face "
    "encoder to fine-tune, or a classifier that already has your labels. llm:MODEL adds "
    "a chat model at --llm-url for the hardest texts.",
)
@click.option(
    "--teacher",
    metavar="NAME|FOLDER|llm:MODEL|none",
    help="A model that labels extra texts for the skim model to learn from, and is used only "
    "in training. By default, a pretrained reader does this.",
)
@click.option(
    "--unlabelled",
    multiple=True,
    metavar="FILE|FOLDER",
    help="Texts without labels, which help the device answer more texts by itself: a .txt "
    "file, a table, or a folder from serve --capture. Repeatable.",
)
@click.option(
    "--synthetic",
    type=int,
    metavar="N",
    help="How many synthetic texts to write, so that the device can answer more texts by itself. "
    "By default the data decides. 0 trains quickest, for experiments, and downloads no generator.",
)
@click.option(
    "--generator",
    default=Options.generator,
    metavar="local|llm:MODEL",
    help="The model that writes synthetic texts: a small English one on this computer (a 269 "
    "MB download), or a chat model at --llm-url.",
)
@cli.llm_url_option
@cli.llm_limit_option
@cli.llm_share_option
@click.option(
    "--model-labelled",
    is_flag=True,
    help="Say that a model, such as an LLM, made DATA's labels. The report then gives "
    "agreement in place of accuracy, and the LLM is not asked about these rows again.",
)
@click.option(
    "--unknown",
    metavar="LABEL",
    help="Give this label, such as 'other', to texts that fit none of your labels. It needs "
    "no rows.",
)
@click.option(
    "--reject",
    type=float,
    metavar="SHARE",
    help="The largest share of valid texts that may wrongly get the --unknown label. Raise it "
    "to catch more unknown texts. By default, 0.05.",
)
@cli.recall_option
@cli.precision_option
@cli.escalate_option
@cli.max_loss_option
@click.option(
    "--max-size",
    metavar="SIZE",
    help="The largest that skim.tflite may be: 2MB by default, and at least 250KB.",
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
    """Train a model on labelled texts, and save its files for the device and the server."""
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
