"""Johansen and Socher 2017, "Learning when to skim and when to read"."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from keras_skim.data.read_options import AUTOMATIC, ReadOptions
from keras_skim.data.sources import load_single_label
from keras_skim.data.splits import split
from keras_skim.experiments import ledger
from keras_skim.experiments.drawing import publish
from keras_skim.experiments.skim.figures import figures
from keras_skim.experiments.skim.tables import tables


def run(
    out: str | Path,
    data: str = "sst",
    vectors: str = "glove.840B.300d",
    seeds: int = 10,
    reading: ReadOptions = AUTOMATIC,
) -> None:
    """Train the paper recipe once for each seed that the folder lacks, and record its figures."""
    splits = split(load_single_label(data, reading), seed=0)

    from keras_skim.experiments.skim.measure import train_and_measure
    from keras_skim.training import settings

    protocol = {
        "study": "skim",
        "data": ledger.describe(splits),
        "vectors": Path(vectors).name,
        "skim": asdict(settings.PAPER_SKIM, dict_factory=_stored)
        | {"schedule": asdict(settings.PAPER_SCHEDULE, dict_factory=_stored)},
        "reader": asdict(settings.PAPER_READER, dict_factory=_stored),
        "gate": asdict(settings.PAPER_GATE, dict_factory=_stored),
    }
    ledger.start(Path(out), protocol)
    plan = {f"seed-{n}": partial(train_and_measure, splits, vectors, n) for n in range(seeds)}
    ledger.complete(Path(out), plan)


def draw(out: str | Path) -> str:
    """Write the tables and figures of the runs in a folder, and return the tables."""
    runs = ledger.read(Path(out), "skim")
    title = f"Learning when to skim and when to read: {len(runs)} seeds"
    return publish(Path(out), title, tables(runs), figures(runs))


def _stored(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Name the settings as `protocol.json` does, where `min_delta` is `least_gain`."""
    return {name.replace("min_delta", "least_gain"): v for name, v in fields}
