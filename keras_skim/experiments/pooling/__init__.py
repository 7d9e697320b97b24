"""Maini, Kolluru, Pruthi and Mausam 2020, "Why and when should you pool?"."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from keras_skim.arguments import check_choice
from keras_skim.data.read_options import AUTOMATIC, ReadOptions
from keras_skim.data.rows import DataSet, Rows
from keras_skim.data.sampling import fingerprint
from keras_skim.data.sources import load_single_label, tell_skipped
from keras_skim.data.splits import FEWEST_ROWS, Splits, split
from keras_skim.errors import SkimError, checked_path
from keras_skim.experiments import ledger
from keras_skim.experiments.drawing import publish
from keras_skim.experiments.pooling.distractors import load_sentences
from keras_skim.experiments.pooling.protocol import FULL, MODELS, SETTINGS, SMALL, Protocol

__all__ = ["FULL", "SMALL", "Protocol", "draw", "run"]
# A folder can gain more of these. Anything else would change the runs that it has.
_EXTENSIBLE = ("seeds", "settings", "models", "complete")


def run(
    out: str | Path,
    data: str,
    protocol: Protocol = SMALL,
    short: str | None = "sst",
    distractors: str | None = None,
    reading: ReadOptions = AUTOMATIC,
) -> None:
    """Do the runs that the folder lacks.

    Args:
        out: The folder of the results.
        data: The long texts: a file, a folder or `tfds:NAME`.
        protocol: `SMALL`, `FULL`, or either with changes.
        short: The short texts, or None to leave those runs out.
        distractors: A text file or a folder of them. By default, WikiText-2.
        reading: How to read `data`, if its columns or its format are not clear.
    """
    out = checked_path(out, "out")
    for model in protocol.models:
        check_choice("A model", model, tuple(MODELS))
    for setting in protocol.settings:
        check_choice("A setting", setting, SETTINGS)
    sets = {
        "long": _within(load_single_label(data, reading), protocol.long_words, max(protocol.sizes))
    }
    if short:
        rows = load_single_label(short, reading if short == data else AUTOMATIC)
        sets["short"] = _within(rows, protocol.short_words, protocol.sizes[0])
    sentences = load_sentences(distractors)

    fixed = {name: value for name, value in asdict(protocol).items() if name not in _EXTENSIBLE}
    fixed |= {
        "vectors": Path(protocol.vectors).name,
        "distractors": fingerprint(" ".join(sentences)),
    }
    described = {name: ledger.describe(splits) for name, splits in sets.items()}
    ledger.start(out, {"study": "pooling", **fixed, "short": None, **described})

    from keras_skim.experiments.pooling.study import Study

    studies = {name: Study(splits, sentences, protocol) for name, splits in sets.items()}
    cases = [case for texts in sets for case in protocol.cases(texts)]
    cases.sort(key=lambda case: (case.setting != "standard", case.size))  # The quick ones first.
    plan = {"-".join(map(str, case)): partial(studies[case.texts].run, case) for case in cases}
    ledger.complete(out, plan)


def draw(out: str | Path) -> str:
    """Write the tables and figures of the runs in a folder, and return the tables."""
    from keras_skim.experiments.pooling.figures import figures
    from keras_skim.experiments.pooling.tables import tables

    out = checked_path(out, "out")
    runs = ledger.read(out, "pooling")
    title = f"Why and when should you pool? {len(runs)} runs"
    return publish(out, title, tables(runs), figures(runs))


def _within(data: DataSet, words: tuple[int, int], size: int) -> Splits:
    """Split the rows whose texts have this many words, if there are enough to train on."""

    def kept(rows: Rows) -> Rows:
        return rows.take(
            i for i, t in enumerate(rows.texts) if words[0] <= len(t.split()) <= words[1]
        )

    tell_skipped(data)
    train, valid, test = (rows and kept(rows) for rows in (data.train, data.valid, data.test))
    if train and len(train) >= max(size, FEWEST_ROWS):
        splits = split(DataSet(train, valid, test), seed=0)
        if len(splits.train) >= size:
            return splits
    raise SkimError(
        f"The study trains on {size:,} texts of {words[0]:,} to {words[1]:,} words, and holds out "
        f"more. This data has {len(train or ()):,}. Give a smaller --size, or other data."
    )
