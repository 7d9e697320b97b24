"""Reading a data set and training on it, from Python."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from keras_skim.arguments import check_names, checked_flag
from keras_skim.data.descriptions import descriptions_of
from keras_skim.data.read_options import AUTOMATIC, ReadOptions
from keras_skim.data.rows import DataSet, Rows, Unlabelled
from keras_skim.data.sources import cells_of, from_columns, load, load_unlabelled, tell_skipped
from keras_skim.data.splits import split
from keras_skim.errors import SkimError, require_tensorflow, wrong_type
from keras_skim.evaluation.result import Evaluation
from keras_skim.options import Options
from keras_skim.pretrained.checkpoint import Checkpoint
from keras_skim.report.commands import NO_COMMANDS, Commands
from keras_skim.runtime.cascade import Cascade
from keras_skim.terminal import note
from keras_skim.training.prepare.plan import prepare, with_parts

Columns = tuple[Iterable[Any], Iterable[Any]]


def read_data(
    source: str | Path | Sequence[str | Path], *, split_seed: int | None = None, **options: Any
) -> DataSet:
    """Read labelled texts, as the `train` command does.

    Args:
        source: A file, a folder, `sst` or `tfds:NAME`, or a list of them to read as one.
        split_seed: If it is given, whichever of `valid` and `test` the source lacks is held out
            of `train` with this seed. Near-copies stay together, and no text is in two parts.
        **options: Those of `ReadOptions`, such as `text_column` or `encoding`.

    Raises:
        SkimError: If the source cannot be read or is ambiguous, or no row is usable.

    >>> read_data("keras_skim/data/starter.csv").labels
    ['negative', 'positive']
    """
    check_names(options, [field.name for field in fields(ReadOptions)])
    tell_skipped(data := load(source, ReadOptions(**options)))
    if split_seed is None:
        return data
    parts = split(data, split_seed)
    return replace(
        data, train=parts.train, valid=parts.valid, test=parts.test, phrases=parts.phrases
    )


def fit(
    texts: Iterable[Any] | None = None,
    labels: Any = None,
    *,
    descriptions: Any = None,
    valid: Columns | None = None,
    test: Columns | None = None,
    unlabelled: Iterable[Any] | str | os.PathLike[str] | None = None,
    must_pass: Columns | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    keep_label_case: bool = False,
    label_separator: str | None = None,
    **options: Any,
) -> Cascade:
    """Train a cascade on lists, arrays or pandas columns, and print how well it does.

    Args:
        texts: The texts. Without them, a teacher labels the `unlabelled` ones.
        labels: A label for each, a list of labels for each, or a DataFrame with a column of zeros
            and ones for each label. Numbers become strings.
            Without `texts`, the labels' names, in any form that `descriptions` takes.
        descriptions: A dict from label to what it means, a list of names, or a file of them.
        valid: Validation texts and labels. By default they are held out of `texts`.
        test: Test texts and labels. By default they are held out too.
        unlabelled: More texts for a teacher to label, or the path of a file or a capture.
        must_pass: Phrases that the device must answer correctly: a pair of texts and labels, a
            dict from text to label, or the path of a file.
        keep_label_case: Keep apart labels that differ only in case, such as `IT` and `it`.
        label_separator: What joins the labels in a string such as `billing,refunds`, or `"none"`.
        **options: Those of `keras_skim.options.Options`, such as `seed`, `escalate` or `reader`.

    Raises:
        SkimError: For data or an option that cannot be used. The message names it.
    """
    require_tensorflow("fit")
    from keras_skim.report.summary import summary

    chosen = Options.from_keywords(**options)
    checked_flag("keep_label_case", keep_label_case)
    if not isinstance(label_separator, str | None):
        raise wrong_type("label_separator", "a string", label_separator)
    reading = ReadOptions(keep_label_case=keep_label_case, label_separator=label_separator)
    if texts is None and (labels is None) == (descriptions is None):
        raise SkimError("Give texts and their labels, or the labels' names alone.")
    named = labels if texts is None and descriptions is None else descriptions
    meanings = {} if named is None else descriptions_of(named, reading)
    listed = len(labels) if isinstance(labels, Collection) and not isinstance(labels, str) else 0
    if texts is None and len(meanings) < listed:  # A column of labels that has lost its texts.
        raise SkimError("texts is None, and labels repeat. Give the texts, or each label once.")
    data = DataSet(Rows([], [])) if texts is None else from_columns(texts, labels, reading)
    parts = ("valid", valid), ("test", test)
    data = with_parts(data, *(_part(*part, reading, data.train.multilabel) for part in parts))
    extra = None
    if isinstance(unlabelled, str | os.PathLike):
        extra = load_unlabelled([os.fspath(unlabelled)], reading)
    elif unlabelled is not None:
        extra = Unlabelled(cells_of(unlabelled, "unlabelled texts"))
    if isinstance(must_pass, str | os.PathLike):
        phrases: DataSet | None = load(os.fspath(must_pass), reading, data.train.multilabel)
    else:
        pair = (
            ([*must_pass], [*must_pass.values()]) if isinstance(must_pass, Mapping) else must_pass
        )
        phrases = _part("must_pass", pair, reading, data.train.multilabel)
    cascade, evaluation = fit_data(
        data, chosen, extra, meanings, must_pass=phrases, reading=reading
    )
    for line in summary(evaluation, closing=["save(folder) writes the model, and report.html."]):
        note(line)
    return cascade


def fit_data(
    data: DataSet,
    options: Options,
    unlabelled: Unlabelled | None = None,
    descriptions: Mapping[str, str] | None = None,
    *,
    must_pass: DataSet | None = None,
    reading: ReadOptions = AUTOMATIC,
    commands: Commands = NO_COMMANDS,
) -> tuple[Cascade, Evaluation]:
    """Train on a data set, which may have no rows, and return the cascade with its figures.

    The model remembers how the data was read, and its report suggests `commands`.
    """
    if must_pass:
        tell_skipped(must_pass)
    plan = prepare(
        data, options, unlabelled, descriptions or {}, must_pass.train if must_pass else None
    )
    if any(isinstance(model, Checkpoint) and not model.columns for model in plan.external.values()):
        # Unlike the BiLSTM's, a transformer's ops gain from every core. 0 means all of them.
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "0")
    from keras_skim.report.page import report_files
    from keras_skim.training.pipeline import train_cascade

    cascade, evaluation = train_cascade(plan, options)
    settings = cascade.info.settings | {"label_separator": reading.label_separator}
    settings["text_columns"] = list(data.text_columns)
    extras = {**cascade.files.extras, **report_files(evaluation, commands)}
    files = replace(cascade.files, info=replace(cascade.info, settings=settings), extras=extras)
    return Cascade.from_files(files, cascade.reader), evaluation


def _part(name: str, columns: object, reading: ReadOptions, multilabel: bool) -> DataSet | None:
    if columns is None:
        return None
    if not isinstance(columns, tuple | list) or len(columns) != 2:
        raise wrong_type(name, "a pair of texts and labels", columns)
    try:
        return from_columns(columns[0], columns[1], reading, multilabel)
    except SkimError as error:
        raise SkimError(f"In {name}: {error}") from error
