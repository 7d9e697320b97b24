"""What the verbs share: common arguments, and how a verb is run and fails."""

import io
import sys
from pathlib import Path

import click

from keras_skim.errors import SkimError
from keras_skim.terminal import note

PATH = click.Path(path_type=Path, readable=False)
DATA_HELP = "DATA is a file of labelled texts, a folder, 'sst' or 'tfds:NAME'."
MODEL_HELP = "MODEL is a model folder, as train writes it."

json_option = click.option("--json", is_flag=True, help="Print JSON.")
text_column_option = click.option(
    "--text-column", help="The column of the texts: a name, or a position from 1."
)
label_column_option = click.option(
    "--label-column", help="The column of the labels: a name, or a position from 1."
)
escalate_option = click.option(
    "--escalate",
    type=float,
    metavar="SHARE",
    help="Escalate about this share of texts, such as 0.2.",
)
max_loss_option = click.option(
    "--max-loss",
    type=float,
    metavar="SHARE",
    help="Promise, with 95% confidence, an accuracy this close to that of escalating everything. "
    "0.02 is two points.",
)


def run(command: click.Command) -> None:
    """Run a verb, or a group of them. A user's mistake exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Labels may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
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
