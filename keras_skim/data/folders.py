"""Data in parts: a folder with train, validation and test files, or a lone file."""

import re
from dataclasses import replace
from pathlib import Path

from keras_skim.data.cleaning import PART_NAMES, join_parts, some, usable
from keras_skim.data.files import suffix_of
from keras_skim.data.formats import sst
from keras_skim.data.formats.class_folders import TABLE_SUFFIXES, class_texts, entries_of
from keras_skim.data.formats.detection import read_labelled
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import DataSet
from keras_skim.data.tables.columns import Columns, choose_columns
from keras_skim.data.tables.content import column_values
from keras_skim.data.tables.extraction import labelled_rows
from keras_skim.data.tables.headers import LABEL_NAMES, is_named
from keras_skim.data.tables.table import Table
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key


def read_file(path: Path, options: ReadOptions) -> DataSet:
    """Read one file's texts and label cells."""
    return _rows_of(read_labelled(path, options), options)


def read_folder(folder: Path, options: ReadOptions) -> DataSet:
    """Read a folder's parts. The training part decides the columns of the others."""
    paths, notes = part_paths(folder)
    parts: dict[str, DataSet] = {}
    lead: tuple[Table, Columns] | None = None
    for part, path in paths.items():
        if path.is_dir():
            pairs, unread, told = class_texts(path, options)
            parts[part] = usable(pairs, {"not a text file": unread}, told)
            continue
        table = read_labelled(path, _with_names(options, *lead) if lead else options)
        if table.trees:
            data = _rows_of(table, options)
        elif lead is None:
            lead = table, choose_columns(table, options)
            data = labelled_rows(*lead, options)
        elif _lacks_labels(table, *lead):
            notes.append(f"{path.name} has no column of labels, so it is left out.")
            continue
        else:
            data = _read_like(table, *lead, options)
        if part != "train" and _hides_labels(data, parts["train"]):
            notes.append(f"{path.name} has no labels (all are -1 or empty), so it is left out.")
        else:
            parts[part] = data
    return join_parts(parts, notes)


def part_paths(folder: Path) -> tuple[dict[str, Path], list[str]]:
    """Return the file or the folder of classes that holds each part, and a note on the rest."""
    entries = entries_of(folder)
    paths = _find_parts(folder, entries)
    if not paths:
        return {"train": folder}, []
    others = [entry.name for entry in entries if entry not in paths.values()]
    for part, path in paths.items():
        if path.is_dir() and len(tables := _tables_in(path)) == 1:
            paths[part] = tables[0]
    return paths, [f"Not read: {some(others)}."] if others else []


def position_like(table: Table, lead: Table, column: int) -> int | None:
    """Return where a later part has a column of the training part, if one has its name."""
    names = list(map(label_key, table.header or []))
    name = label_key(lead.header[column]) if lead.header else None
    return names.index(name) if name is not None and names.count(name) == 1 else None


def _rows_of(table: Table, options: ReadOptions) -> DataSet:
    if table.trees:
        return sst.read_trees(table.trees, table.name)
    return labelled_rows(table, choose_columns(table, options), options)


def _tables_in(folder: Path) -> list[Path]:
    entries = entries_of(folder)
    if any(entry.is_dir() for entry in entries):
        return []
    return [entry for entry in entries if suffix_of(entry) in TABLE_SUFFIXES]


def _find_parts(folder: Path, entries: list[Path]) -> dict[str, Path]:
    """Find `train.csv` or `train/`, or else a file such as `reviews_train.csv`, for each part."""
    found = {}
    for part, names in PART_NAMES.items():
        paths = [path for path in entries if path.name.lower().partition(".")[0] in names] or [
            path
            for path in entries
            if set(re.split(r"[\W_]", path.name.lower())) & set(names) and path.is_file()
        ]
        if len(paths) > 1:
            raise SkimError(
                f"{folder} has several {part} parts ({some([path.name for path in paths])}). "
                "Put each part's texts and labels in one file, or pass the file itself."
            )
        if paths:
            found[part] = paths[0]
    if "train" not in found:
        return {}
    # Among classes such as bus, plane and train, `train` is one more class.
    other_folders = any(path.is_dir() and path not in found.values() for path in entries)
    train = found["train"]
    if train.is_dir() and other_folders and not _tables_in(train):
        return found if any(path.is_dir() for path in entries_of(train)) else {}
    return found


def _with_names(options: ReadOptions, lead: Table, columns: Columns) -> ReadOptions:
    """Name the training part's columns, which helps to find a later part's header."""
    if not lead.header:
        return options
    text, label = (lead.header[i] for i in columns)
    return replace(options, text_column=text, label_column=label)


def _hides_labels(data: DataSet, train: DataSet) -> bool:
    """Tell whether a part has only the -1 that GLUE and others publish in place of test labels."""
    labels, hidden = set(data.train.labels), {"-1", "-1.0"}
    if not labels:
        return set(data.skipped) == {"no label"}
    return labels <= hidden and hidden.isdisjoint(train.train.labels)


def _lacks_labels(table: Table, lead: Table, columns: Columns) -> bool:
    if not (table.header and lead.header):
        return table.width == 1 < lead.width
    names = set(map(label_key, table.header))
    text, label = (label_key(lead.header[i]) for i in columns)
    known = _known_labels(lead, columns)
    # GLUE's test.tsv has an index in place of the labels. A renamed column still holds them.
    renamed = any(
        is_named(table.header[i], LABEL_NAMES)
        or sum(values[key] for key in known) > 0.8 * values.total()
        for i, values in column_values(table).items()
        if table.header[i] not in lead.header
    )
    return text in names and label not in names and not renamed


def _known_labels(lead: Table, columns: Columns) -> set[str]:
    return {label_key(row[columns.label]) for row in lead.rows if len(row) > columns.label} - {""}


def _read_like(table: Table, lead: Table, columns: Columns, options: ReadOptions) -> DataSet:
    """Read a later part with the training part's columns: by name, or else by position."""
    text, label = (position_like(table, lead, column) for column in columns)
    if text is not None and label is not None:
        return labelled_rows(table, Columns(text, label), options)
    if table.width == lead.width:
        known = _known_labels(lead, columns)
        first = label_key(table.header[columns.label]) if table.header else ""
        if table.header and not options.header and first in known:
            table = replace(
                table,
                header=None,
                rows=[table.header, *table.rows],
                numbers=[table.numbers[0] - 1 if table.rows else 1, *table.numbers],
            )
        data = labelled_rows(table, columns, options)
        labels = set(map(label_key, data.train.counts()))
        if known & labels or labels == {"-1"}:
            return data
    return _rows_of(table, options)
