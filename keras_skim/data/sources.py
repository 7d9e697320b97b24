"""Reading what a `DATA` argument names: a file, a folder, `sst` or `tfds:NAME`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from pathlib import Path

from keras_skim.data.capture import is_capture, read_capture, refuse_capture
from keras_skim.data.cells import EMPTY_LIST, as_cell, is_bracketed
from keras_skim.data.cleaning import parts_of, usable
from keras_skim.data.files import suffix_of
from keras_skim.data.folders import part_paths, read_file, read_folder
from keras_skim.data.formats import sst
from keras_skim.data.formats.detection import read_tables
from keras_skim.data.formats.tfds import read_tfds
from keras_skim.data.labels.spelling import with_labels
from keras_skim.data.labels.splitting import listed
from keras_skim.data.read_options import AUTOMATIC, NONE, ReadOptions
from keras_skim.data.rows import DataSet, Label, Origin, Unlabelled
from keras_skim.data.streaming import Block, file_blocks, folder_blocks, part_blocks, plain_blocks
from keras_skim.errors import SkimError, checked_path
from keras_skim.terminal import note

STARTER = Path(__file__).with_name("starter.csv")  # Model-written and model-labelled.
_IN_MEMORY = "the texts and labels"
_OBJECT = re.compile(r"<.* at 0x\w+>|<class .*>")


def load(source: str | Path, options: ReadOptions = AUTOMATIC, multilabel: bool = False) -> DataSet:
    """Read labelled texts. A lone file is all `train`.

    Args:
        source: A file, a folder, `sst` or `tfds:NAME`. A path that exists wins over a name.
        options: What would otherwise be found from the file.
        multilabel: Give each row a set of labels, even if none has several.

    Raises:
        SkimError: If the source cannot be read or is ambiguous, or no row is usable.

    Example:
        >>> sorted(set(load(STARTER, ReadOptions(text_column="text")).train.labels))
        ['negative', 'positive']
    """
    return with_labels(_read(source, options), str(source), options, multilabel)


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
    texts, captured = [], []
    for source in dict.fromkeys(sources):
        if is_capture(source):
            captured += read_capture(source)
        else:
            own = plain if suffix_of(Path(source)) == ".txt" else options
            texts += _told(text_blocks(source, own))
    return Unlabelled(texts + captured, frozenset(captured).difference(texts))


def calibration_texts(source: str | Path, options: ReadOptions) -> list[str]:
    """Read the non-empty texts to set a threshold on, and say how they were read.

    Labels are not needed. Data in parts gives its validation rows, or else its test rows, or else
    its training rows.
    """
    refuse_capture(source)
    path = _existing(source)
    if path is not None and not path.is_dir():
        return _told(file_blocks(path, options))
    paths = part_paths(path)[0] if path else {}
    train = paths.get("train")
    # A treebank's neutral sentences belong to neither class, so they are left out here too.
    if train is None or (train.is_file() and next(read_tables(train, options)).trees):
        data = _read(source, options)
        tell_skipped(data)
        return (data.valid or data.test or data.train).texts
    wanted = next(part for part in ("valid", "test", "train") if part in paths)
    return next(_told(blocks) for part, blocks in part_blocks(paths, options) if part == wanted)


def text_blocks(source: str | Path, options: ReadOptions = AUTOMATIC) -> Iterator[Block]:
    """Yield what `load_texts` returns, in blocks, without holding a file in memory.

    Example:
        >>> next(text_blocks(STARTER)).columns
        ['text', 'label']
    """
    if is_capture(source):
        return plain_blocks(read_capture(source), [])
    path = _existing(source)
    if path is None:
        data = _read(source, options)
        texts = [text for rows in parts_of(data).values() for text in rows.texts]
        return plain_blocks(texts, [*data.notes, *_skip_notes(data)])
    return folder_blocks(path, options) if path.is_dir() else file_blocks(path, options)


def from_columns(
    texts: Iterable[object],
    labels: Iterable[object],
    options: ReadOptions = AUTOMATIC,
    multilabel: bool = False,
) -> DataSet:
    """Make a data set of lists, NumPy arrays or pandas columns, cleaned as a file's rows are.

    Example:
        >>> from_columns(["Great", "Awful", None], [1.0, 0, 1]).train.labels
        ['1', '0']
    """
    text_cells = cells_of(texts, "texts")
    label_cells = [_label_cell(*pair, options) for pair in _spelled(labels, "labels")]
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
    return [cell for cell, _ in _spelled(values, name)]


def _spelled(values: Iterable[object], name: str) -> Iterator[tuple[str, bool]]:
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
    if was_list and (items := listed(cell, _IN_MEMORY)) is not None:
        return tuple(items)
    return EMPTY_LIST if options.joins_labels and not cell.strip() else cell


def tell_skipped(data: DataSet) -> None:
    """Say how a source was read, and which of its rows could not be used."""
    for line in (*data.notes, *_skip_notes(data)):
        note(line)


def _skip_notes(data: DataSet) -> list[str]:
    return [f"Skipped {count:,} rows: {reason}." for reason, count in data.skipped.items()]


def _told(blocks: Iterable[Block]) -> list[str]:
    """Print the blocks' notes, and return their non-empty texts."""
    texts: list[str] = []
    for block in blocks:
        for line in block.notes:
            note(line)
        texts += filter(str.strip, block.texts)
    return texts


def _read(source: str | Path, options: ReadOptions) -> DataSet:
    """Read a source's texts, each with its label cell as written."""
    refuse_capture(source)
    path = _existing(source)
    if path is not None:
        return read_folder(path, options) if path.is_dir() else read_file(path, options)
    if str(source) == "sst":
        return sst.download_sst()
    return read_tfds(str(source).removeprefix("tfds:"), options)


def _existing(source: str | Path) -> Path | None:
    """Return the path that a source names, or None if it names a data set to download."""
    path = checked_path(source, "The data")
    if str(source) and os.path.exists(path):  # noqa: PTH110  (Path's own raises for long names.)
        return path
    if str(source) == "sst" or str(source).startswith("tfds:"):
        return None
    raise SkimError(
        f"There is no file or folder {str(source)!r}. Check the path, or pass 'sst' or 'tfds:NAME'."
    )
