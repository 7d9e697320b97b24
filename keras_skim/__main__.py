"""The `keras-skim` command."""

import click

from keras_skim.calibrate import calibrate
from keras_skim.cli import run
from keras_skim.compare import compare
from keras_skim.describe import describe
from keras_skim.evaluate import evaluate
from keras_skim.explain import explain
from keras_skim.predict import predict
from keras_skim.reproduce import reproduce
from keras_skim.serve import serve
from keras_skim.suggest import suggest
from keras_skim.train import train

_ABOUT = (
    "Train and run a text classifier that answers easy texts on the device, with a small skim "
    "model, and escalates the hard ones to a larger model, the reader, on your server. "
    "Start with: keras-skim train YOUR_FILE.csv"
)


def main() -> None:
    """Run the verb that the command line names."""
    verbs = [
        train,
        predict,
        explain,
        evaluate,
        compare,
        calibrate,
        suggest,
        describe,
        serve,
        reproduce,
    ]
    with_version = click.version_option(package_name="keras_skim", message="%(version)s")
    run(with_version(click.Group(commands=verbs, help=_ABOUT)))


if __name__ == "__main__":
    main()
