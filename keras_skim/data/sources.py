"""Reading what a `DATA` argument names: a file, a folder, `sst` or `tfds:NAME`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_skim.data.capture import refusal
from keras_skim.data.cells import EMPTY_LIST, as_cell, is_bracketed
from keras_skim.data.cleaning import merged, parts_of, usable
from keras_skim.data.files import suffix_of
from keras_skim.data.folders import RowReader, part_paths, read_folder
from keras_skim.data.formats import sst
from keras_skim.data.formats.detection import read_tables
from keras_skim.data.formats.tfds import read_tfds
from keras_skim.data.labels.columns import labels_across
from keras_skim.data.labels.spelling import with_labels
from keras_skim.data.labels.splitting import parse_label_list
from keras_skim.data.read_options import AUTOMATIC, NONE, ReadOptions
from keras_skim.data.rows import DataSet, Label, Origin, Unlabelled
from keras_skim.data.streaming import Block, TextReader, folder_blocks, plain_blocks
from keras_skim.errors import SkimError, checked_path
from keras_skim.terminal import note

STARTER = Path(__file__).with_name("starter.csv")  # Model-written and model-labelled.
_IN_MEMORY = "the texts and labels"
_OBJECT = re.compile(r"<.* at 0x\w+>|<class .*>")


def load(
    source: str | Path | Sequence[str | Path],
    options: ReadOptions = AUTOMATIC,
    multilabel: bool = False,
) -> DataSet:
    """Read labelled texts. A lone file is all `train`.

    Args:
        source: A file, a folder, `sst` or `tfds:NAME`, or a list of them to read as one. A path
            that exists wins over a name.
        options: What would otherwise be found from the file.
        multilabel: Give each row a tuple of labels, even if none has several.

    Raises:
        SkimError: If the source cannot be read or is ambiguous, or no row is usable.

    Example:
        >>> sorted(set(load(STARTER, ReadOptions(text_column="text")).train.labels))
        ['negative', 'positive']
    """
    sources = [*dict.fromkeys(source)] if isinstance(source, list | tuple) else [source]
    reader = RowReader(options)
    data = merged([_read(one, reader) for one in sources])
    return with_labels(data, ", ".join(map(str, sources)), options, multilabel)


def load_single_label(source: str | Path, options: ReadOptions) -> DataSet:
    """Read as `load` does, but refuse multi-label data."""
    if (data := load(source, options)).train.multilabel:
        raise SkimError(f"Rows of {source} have several labels, and the papers' models give one.")
    return data


def load_texts(
    source: str | Path, options: ReadOptions = AUTOMATIC, keep_empty: bool = True
) -> list[str]:
    """Read a text a row, in order. Labels are not needed, and a folder gives all its parts.

    Example:
        >>> load_texts(STARTER) == load(STARTER).train.texts
        True
    """
    texts = (text for block in text_blocks(source, options) for text in block.texts)
    return [text for text in texts if keep_empty or text.strip()]


def load_unlabelled(sources: Iterable[str], options: ReadOptions) -> Unlabelled:
    """Read the non-empty texts of several sources, and say how each was read.

    The options describe the labelled data, so a `.txt` file takes only the encoding from them,
    and a separator of `none`.
    """
    plain = ReadOptions(encoding=options.encoding)
    plain = replace(plain, separator=NONE) if options.separator == NONE else plain
    texts: list[str] = []
    captured: list[str] = []
    for source in dict.fromkeys(sources):
        own = plain if suffix_of(Path(source)) == ".txt" else options
        for block in text_blocks(source, own):
            (captured if block.captured else texts).extend(_nonempty_texts(block))
    return Unlabelled(texts + captured, frozenset(captured).difference(texts))


def calibration_texts(source: str | Path, options: ReadOptions) -> list[str]:
    """Read the non-empty texts to set a threshold on, and say how they were read.

    Labels are not needed. Data in parts gives its validation rows, or else its test rows, or else
    its training rows.
    """
    path = _local_path(source)
    parts = part_paths(path)[0] if path and path.is_dir() else {}
    first = parts["train"][0] if parts else None
    # A treebank's neutral sentences belong to neither class, so they are left out here too.
    if path is None or (first and first.is_file() and next(read_tables(first, options)).trees):
        data = _read(source, RowReader(options))
        tell_skipped(data)
        return (data.valid or data.test or data.train).texts
    reader, texts = TextReader(options), []
    if first:
        next(reader.blocks([first]))  # The training part decides the columns of the others.
    for block in reader.blocks(
        parts.get("valid") or parts.get("test") or parts.get("train", [path])
    ):
        if block.captured:
            raise refusal(source)
        texts += _nonempty_texts(block)
    return texts


def text_blocks(source: str | Path, options: ReadOptions = AUTOMATIC) -> Iterator[Block]:
    """Yield what `load_texts` returns, in blocks, without holding a file in memory.

    Example:
        >>> next(text_blocks(STARTER)).columns
        ['text', 'label']
    """
    path = _local_path(source)
    if path is None:
        data = _read(source, RowReader(options))
        texts = [text for rows in parts_of(data).values() for text in rows.texts]
        return plain_blocks(texts, [*data.notes, *_skip_notes(data)])
    return folder_blocks(path, options) if path.is_dir() else TextReader(options).blocks([path])


def from_columns(
    texts: Iterable[object],
    labels: Iterable[object],
    options: ReadOptions = AUTOMATIC,
    multilabel: bool = False,
) -> DataSet:
    """Make a data set of lists, NumPy arrays or pandas columns, cleaned as a file's rows are.

    `labels` may also be a DataFrame, which is read as several label columns of a file are.

    Example:
        >>> from_columns(["Great", "Awful", None], [1.0, 0, 1]).train.labels
        ['1', '0']
    """
    text_cells = cells_of(texts, "texts")
    if hasattr(labels, "columns"):
        columns = [cells_of(column, "labels") for _, column in labels.items()]  # type: ignore[attr-defined]
        label_cells = labels_across(cells_of(labels.columns, "labels"), columns, options)
    else:
        label_cells = [_label_cell(*pair, options) for pair in _checked_cells(labels, "labels")]
    if len(text_cells) != len(label_cells):
        raise SkimError(
            f"There are {len(text_cells):,} texts and {len(label_cells):,} labels. "
            "Give one label for each text."
        )
    origins = (Origin("", number) for number in range(1, len(text_cells) + 1))
    data = usable(zip(text_cells, label_cells, origins, strict=True))
    return with_labels(data, _IN_MEMORY, options, multilabel or () in label_cells)


def cells_of(values: Iterable[object], name: str) -> list[str]:
    """Return a list, an array or a pandas column as strings."""
    return [cell for cell, _ in _checked_cells(values, name)]


def _checked_cells(values: Iterable[object], name: str) -> Iterator[tuple[str, bool]]:
    """Yield each value as a cell, and whether it was a list, which only labels may be."""
    unfit = isinstance(values, str | bytes | Mapping | Set) or hasattr(values, "columns")
    if unfit or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise SkimError(
            f"The {name} must be a list, an array or one pandas column, "
            f"not a {type(values).__name__}."
        )
    for position, value in enumerate(values):
        cell, string = as_cell(value), isinstance(value, str | bytes)
        was_list = not string and is_bracketed(cell)
        # Python's stand-in for an object that has no spelling, or a record in place of a text.
        if (not string and _OBJECT.fullmatch(cell)) or (was_list and name != "labels"):
            raise SkimError(
                f"Each of the {name} must be a string, but item {position:,} is "
                f"a {type(value).__name__}."
            )
        yield cell, was_list


def _label_cell(cell: str, was_list: bool, options: ReadOptions) -> Label:
    if was_list and (items := parse_label_list(cell, _IN_MEMORY)) is not None:
        return tuple(items)
    return EMPTY_LIST if options.joins_labels and not cell.strip() else cell


def tell_skipped(data: DataSet) -> None:
    """Say how a source was read, and which of its rows could not be used."""
    for line in (*data.notes, *_skip_notes(data)):
        note(line)


def _skip_notes(data: DataSet) -> list[str]:
    return [f"Skipped {count:,} rows: {reason}." for reason, count in data.skipped.items()]


def _nonempty_texts(block: Block) -> list[str]:
    """Print a block's notes, and return its non-empty texts."""
    for line in block.notes:
        note(line)
    return [*filter(str.strip, block.texts)]


def _read(source: Any, reader: RowReader) -> DataSet:
    """Read a source's texts, each with its label cell as written."""
    path = _local_path(source)
    if path is not None:
        return read_folder(path, reader) if path.is_dir() else reader.read(path)
    if str(source) == "sst":
        return sst.download_sst()
    return read_tfds(str(source).removeprefix("tfds:"), reader.options)


def _local_path(source: str | Path) -> Path | None:
    """Return the path that a source names, or None if it names a data set to download."""
    path = checked_path(source, "The data")
    if str(source) and os.path.exists(path):  # noqa: PTH110  (Path's own raises for long names.)
        return path
    if str(source) == "sst" or str(source).startswith("tfds:"):
        return None
    raise SkimError(
        f"There is no file or folder {str(source)!r}. Check the path, or pass 'sst' or 'tfds:NAME'."
    )
