"""The command line of the benchmarks that measure a trained model."""

import argparse

from keras_skim import Rows, read_data


def model_and_rows(description: str | None) -> tuple[str, Rows]:
    """Parse `MODEL DATA`, and return the model's path and the test rows, or else all of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model")
    parser.add_argument("data")
    given = parser.parse_args()
    data = read_data(given.data)
    return given.model, data.test or data.train
