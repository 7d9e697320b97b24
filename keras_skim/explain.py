"""The `explain` verb."""

from dataclasses import asdict
from json import dumps
from typing import TYPE_CHECKING

import click

from keras_skim import cli
from keras_skim.errors import checked_path
from keras_skim.terminal import printable, shortened

if TYPE_CHECKING:
    from keras_skim.runtime.explanation import Explanation

_SHOWN, _SMALLEST, _TEXT_CHARS = 8, 0.005, 200


@click.command(
    short_help="Show the words behind an answer.",
    epilog=f"{cli.MODEL_HELP} Its skim.tflite alone will do.",
)
@click.argument("model")
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
@cli.json_option
def explain(model: str, texts: tuple[str, ...], json: bool) -> None:
    """Show the words behind the skim model's answer, and why the text is or isn't escalated."""
    from keras_skim.runtime import explanation
    from keras_skim.runtime.skim_file import open_skim

    skim = open_skim(checked_path(model))
    explained = [explanation.explain(skim, text) for text in texts]
    if json:
        print(*(dumps(asdict(each)) for each in explained), sep="\n")
    else:
        print(*("\n".join(map(printable, _lines(each))) for each in explained), sep="\n\n")


def _lines(found: "Explanation") -> list[str]:
    toward = [w for w in found.words if w.weight >= _SMALLEST][:_SHOWN]
    against = [w for w in reversed(found.words) if w.weight <= -_SMALLEST][:_SHOWN]
    answer = " + ".join(found.labels) or "no label"
    familiarity = "" if found.familiarity is None else f", familiarity {found.familiarity:.2f}"
    return [
        shortened(found.text, _TEXT_CHARS),
        f"  The skim model says {answer}: confidence {found.confidence:.3f}{familiarity}",
        *(
            f"  {side} {found.explained}: "
            + ("  ".join(f"{w.word} {w.weight:+.2f}" for w in words) or "no word")
            for side, words in (("Toward", toward), ("Against", against))
        ),
        f"  {found.reason}",
    ]


if __name__ == "__main__":
    cli.run(explain)
