"""What the verbs share: common arguments, and how a verb is run and fails."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import SkimError
from keras_skim.options import DEFAULT_LLM_LIMIT
from keras_skim.terminal import note

if TYPE_CHECKING:
    from keras_skim.data.rows import Rows
    from keras_skim.runtime.cascade import Cascade

PATH = click.Path(path_type=Path, readable=False)
DATA_HELP = (
    "DATA is a file or folder of labelled texts, 'sst' for the Stanford Sentiment Treebank, or "
    "'tfds:NAME' for a TensorFlow data set."
)
MODEL_HELP = "MODEL is a model folder, as train writes it."

json_option = click.option("--json", is_flag=True, help="Print JSON.")
escalate_option = click.option(
    "--escalate",
    type=float,
    metavar="SHARE",
    help="Send about this share of texts to the reader. 0.2 is a fifth.",
)
max_loss_option = click.option(
    "--max-loss",
    type=float,
    metavar="SHARE",
    help="Set the threshold so that, with 95% confidence, at most this much accuracy is lost "
    "against sending every text to the reader. 0.02 is two points.",
)
llm_url_option = click.option(
    "--llm-url",
    metavar="URL",
    help="The address of the LLM's OpenAI-compatible API. Put its key in KERAS_SKIM_LLM_KEY.",
)
llm_limit_option = click.option(
    "--llm-limit",
    default=DEFAULT_LLM_LIMIT,
    metavar="N",
    help="Send the LLM at most this many requests. Cached answers do not count.",
)
llm_share_option = click.option(
    "--llm-share",
    type=float,
    metavar="SHARE",
    help="Send about this share of all texts to the LLM. The encoder answers the other "
    "escalated texts.",
)
recall_option, precision_option = (
    click.option(
        f"--{measure}",
        multiple=True,
        metavar="LABEL=SHARE",
        help=f"Make sure that at least this share of {meaning}, e.g. spam=0.9. Repeatable.",
    )
    for measure, meaning in (
        ("recall", "the label's texts are found"),
        ("precision", "the texts that get the label have it"),
    )
)
_READING = (
    click.option(
        "--text-column",
        multiple=True,
        metavar="COLUMN",
        help="The column of the texts: a name, or a position from 1. Repeat it to join several.",
    ),
    click.option(
        "--label-column",
        multiple=True,
        metavar="COLUMN",
        help="The column of the labels. Repeat it for several, such as one-hot columns.",
    ),
    click.option(
        "--separator",
        metavar="S",
        help="The separator between cells, such as '@' or 'tab'. With 'none', each line is one "
        "text.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="The encoding of a file that is not UTF-8, e.g. cp1252."
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option(
        "--label-separator",
        metavar="S",
        help="The separator between several labels in one cell, such as ','. With 'none', a cell "
        "is always one label.",
    ),
    click.option(
        "--keep-label-case", is_flag=True, help="Keep apart labels that differ only in case."
    ),
)


def reading_options(verb: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading files to a verb, which gets them as `reading: ReadOptions`."""

    @wraps(verb)
    def with_reading(*arguments: Any, **options: Any) -> None:
        given = {x.name: options.pop(x.name) for x in fields(ReadOptions) if x.name in options}
        verb(*arguments, reading=ReadOptions(**given), **options)

    decorated: Callable[..., None] = with_reading
    for option in reversed(_READING):
        decorated = option(decorated)
    return decorated


def given_arguments(*without: str) -> list[str]:
    """Return the running verb's arguments, for a command that runs it again `without` some."""
    context, words = click.get_current_context(), []
    for parameter in context.command.params:
        name, option = str(parameter.name), parameter.opts[0]
        if name in without or context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        given = context.params[name]
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(parameter, click.Argument):
                words.append(str(value))
            elif isinstance(value, bool):
                words.append(option if value else parameter.secondary_opts[0])
            else:
                words += [option, str(value)]
    return words


def held_out_rows(data: str, reading: ReadOptions, cascade: "Cascade") -> tuple["Rows", bool]:
    """Read the test rows, or else the validation rows, or else all. Tell if they are test rows."""
    from keras_skim.data.sources import load, tell_skipped

    source = load(
        data, reading.for_model(cascade.labels, cascade.settings), cascade.policy.multilabel
    )
    tell_skipped(source)
    return source.test or source.valid or source.train, bool(source.test)


def run(command: click.Command) -> None:
    """Run a verb, or a group of them. A user's mistake exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Labels may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    # TensorFlow makes very many objects that live to the end. By default, Python would spend over a
    # second looking through them for garbage while the verb runs, and as long again at its exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        command.main(
            standalone_mode=False,
            windows_expand_args=False,
            show_default=True,
            max_content_width=100,
        )
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except (SkimError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(2)
