"""Data in several files: a folder of train, validation and test parts, or several sources."""

import re
from dataclasses import replace
from pathlib import Path

from keras_skim.data.capture import is_capture_file
from keras_skim.data.cleaning import PART_NAMES, join_parts, merged, usable
from keras_skim.data.files import suffix_of
from keras_skim.data.formats import sst
from keras_skim.data.formats.class_folders import TABLE_SUFFIXES, class_texts, entries_of
from keras_skim.data.formats.detection import read_labelled
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import DataSet
from keras_skim.data.tables.columns import choose_columns, columns_like
from keras_skim.data.tables.content import column_values
from keras_skim.data.tables.extraction import labelled_rows
from keras_skim.data.tables.headers import LABEL_NAMES, is_named
from keras_skim.data.tables.naming import Columns
from keras_skim.data.tables.table import Table
from keras_skim.data.tables.verdicts import is_suggestions
from keras_skim.errors import SkimError
from keras_skim.terminal import some
from keras_skim.text.labels import label_key

_SHARD_NUMBER = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?|\d+")
_SHARD_COUNT = re.compile(r"-\d+-of-(\d+)")


class RowReader:
    """Reads labelled files one after another. The first table decides the others' columns."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._lead: tuple[Table, Columns] | None = None

    def read(self, path: Path, held_out: bool = False) -> DataSet:
        """Read a file or a folder of classes. A `held_out` file may lack the label column."""
        if path.is_dir():
            records, unread, notes = class_texts(path, self.options)
            return usable(records, {"not a text file": unread}, notes)
        table = read_labelled(path, self._with_names())
        if table.trees:
            return sst.read_trees(table.trees, table.name)
        if is_suggestions(table):
            return labelled_rows(table, choose_columns(table, self.options), self.options)
        if self._lead is None:
            self._lead = table, choose_columns(table, self.options)
            return labelled_rows(*self._lead, self.options)
        lead, columns = self._lead
        known = {label_key(row[i]) for row in lead.rows for i in columns.labels if i < len(row)}
        known.discard("")
        if held_out and _lacks_labels(table, lead, columns, known):
            return usable([], notes=[f"{path.name} has no column of labels, so it is left out."])
        alike = table.width == lead.width and not self.options.header
        if table.header and alike and label_key(table.header[columns.labels[0]]) in known:
            numbers = [table.numbers[0] - 1 if table.rows else 1, *table.numbers]
            table = replace(table, header=None, rows=[table.header, *table.rows], numbers=numbers)
        own = columns_like(table, lead, columns, self.options, known)
        return labelled_rows(table, own, self.options)

    def _with_names(self) -> ReadOptions:
        """Name the first table's columns, which helps to find a later table's header."""
        if self._lead is None or not (header := self._lead[0].header):
            return self.options
        texts, labels = (tuple(header[i] for i in chosen) for chosen in self._lead[1])
        texts = self.options.text_columns if self._lead[0].path else texts
        return replace(self.options, text_column=texts, label_column=labels)


def read_folder(folder: Path, reader: RowReader) -> DataSet:
    """Read a folder's parts, and leave out a held-out part that has no labels."""
    found, notes = part_paths(folder)
    parts: dict[str, DataSet] = {}
    for part, paths in found.items():
        data = merged([reader.read(path, part != "train") for path in paths])
        if part != "train" and _hides_labels(data, parts["train"]):
            names = some([path.name for path in paths])
            notes.append(f"{names} has no labels (all are -1 or empty), so it is left out.")
        else:
            parts[part] = data
    return join_parts(parts, notes)


def part_paths(folder: Path) -> tuple[dict[str, list[Path]], list[str]]:
    """Return the files, or the folder of classes, of each part, and a note on the rest."""
    entries = entries_of(folder)
    parts = _find_parts(folder, entries)
    used = [path for paths in parts.values() for path in paths]
    if not parts and (used := [*filter(is_capture_file, entries)]):
        parts = {"train": used}
    elif not parts:  # A Hugging Face repository keeps its parts in a sub-folder, such as `data`.
        used = [entry for entry in entries if entry.is_dir() and _holds_parts(entry)]
        if len(used := [entry for entry in used if entry.name == "data"] or used) != 1:
            return {"train": [folder]}, []
        parts = _find_parts(used[0], entries := [*entries, *entries_of(used[0])])
        used += [path for paths in parts.values() for path in paths]
    others = [entry.name for entry in entries if entry not in used]
    for part, (first, *_) in parts.items():
        if first.is_dir() and (tables := _tables_in(first)):
            parts[part] = tables
        counts = {int(match[1]) for x in parts[part] if (match := _SHARD_COUNT.search(x.name))}
        if counts - {len(parts[part])}:
            raise SkimError(
                f"{folder} has {len(parts[part])} {part} files, but their names say {max(counts)}. "
                "Copy the folder again, or pass train the files themselves."
            )
    return parts, [f"Not read: {some(others)}."] if others else []


def _tables_in(folder: Path) -> list[Path]:
    entries = entries_of(folder)
    if any(entry.is_dir() for entry in entries):
        return []
    return [entry for entry in entries if suffix_of(entry) in TABLE_SUFFIXES]


def _holds_parts(folder: Path) -> bool:
    named = _named(entries_of(folder), PART_NAMES["train"])
    return any(_tables_in(x) if x.is_dir() else suffix_of(x) in TABLE_SUFFIXES for x in named)


def _named(entries: list[Path], names: tuple[str, ...]) -> list[Path]:
    """Find `train.csv` or `train/`, or else files such as `reviews_train.csv`."""
    return [path for path in entries if path.name.lower().partition(".")[0] in names] or [
        path
        for path in entries
        if set(re.split(r"[\W\d_]", path.name.lower())) & set(names) and path.is_file()
    ]


def _find_parts(folder: Path, entries: list[Path]) -> dict[str, list[Path]]:
    """Find each part among a folder's own entries. A part's files differ only in a number."""
    entries = [entry for entry in entries if entry.parent == folder]
    found = {part: paths for part, names in PART_NAMES.items() if (paths := _named(entries, names))}
    for part, paths in found.items():
        if len({_SHARD_NUMBER.sub("", path.name.lower()) for path in paths}) > 1:
            raise SkimError(
                f"{folder} has several {part} parts ({some([path.name for path in paths])}). If "
                f"they hold more rows of one part, number them, as {part}-1.csv and {part}-2.csv. "
                "If one has the texts and another the labels, put both in one file."
            )
    if "train" not in found:
        return {}
    # Among classes such as bus, plane and train, `train` is one more class.
    other_folders = any(path.is_dir() and [path] not in found.values() for path in entries)
    train = found["train"][0]
    if train.is_dir() and other_folders and not _tables_in(train):
        return found if any(path.is_dir() for path in entries_of(train)) else {}
    return found


def _hides_labels(data: DataSet, train: DataSet) -> bool:
    """Tell whether a part has only the -1 that GLUE and others publish in place of test labels."""
    labels, hidden = set(data.train.labels), {"-1", "-1.0"}
    if not labels:
        return set(data.skipped) == {"no label"}
    return labels <= hidden and hidden.isdisjoint(train.train.labels)


def _lacks_labels(table: Table, lead: Table, columns: Columns, known: set[str]) -> bool:
    if not (table.header and lead.header):
        return table.width == 1 < lead.width
    names = set(map(label_key, table.header))
    text, label = (label_key(lead.header[chosen[0]]) for chosen in columns)
    # GLUE's test.tsv has an index in place of the labels. A renamed column still holds them.
    renamed = any(
        is_named(table.header[i], LABEL_NAMES)
        or sum(values[key] for key in known) > 0.8 * values.total()
        for i, values in column_values(table).items()
        if table.header[i] not in lead.header
    )
    return text in names and label not in names and not renamed
