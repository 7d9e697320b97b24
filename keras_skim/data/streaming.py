"""A file's texts in blocks, so that memory does not grow with the file.

The file's start decides how all of it is read.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from keras_skim.data.folders import part_paths
from keras_skim.data.formats.class_folders import class_texts
from keras_skim.data.formats.detection import read_tables
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.columns import choose_columns, columns_like
from keras_skim.data.tables.extraction import row_reader
from keras_skim.data.tables.naming import Columns, summary
from keras_skim.data.tables.table import Table

BLOCK_ROWS = 4096


class Block(NamedTuple):
    """Some rows of a file.

    Attributes:
        columns: The table's headings. Those of a file without any are made up.
        rows: The cells of each text's row.
        separator: What the cells were split at, if they were.
        done: About how much of the file has been read, from 0 to 1.
        notes: Sentences for the user. A table's first block says which column holds the texts.
        captured: Whether a server captured these texts.
    """

    texts: list[str]
    columns: list[str]
    rows: list[list[str]]
    separator: str = ""
    done: float = 1.0
    notes: tuple[str, ...] = ()
    captured: bool = False


def folder_blocks(folder: Path, options: ReadOptions) -> Iterator[Block]:
    """Yield the texts of all a folder's parts, with or without labels, as one column."""
    parts, notes = part_paths(folder)
    for block in TextReader(options).blocks([path for paths in parts.values() for path in paths]):
        plain = _plain(block.texts, (*block.notes, *notes))
        yield plain._replace(done=block.done, captured=block.captured)
        notes = []


class TextReader:
    """Reads the texts of files one after another. The first table decides the others' columns."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._lead: tuple[Table, Columns] | None = None

    def blocks(self, paths: list[Path]) -> Iterator[Block]:
        """Yield the rows of these files, or folders of classes."""
        for number, path in enumerate(paths):
            for block in self._read(path):
                yield block._replace(done=(number + block.done) / len(paths))

    def _read(self, path: Path) -> Iterator[Block]:
        if path.is_dir():
            records, _, notes = class_texts(path, self._options)
            return plain_blocks([text.strip() for text, *_ in records], notes)
        tables = read_tables(path, self._options)
        first = next(tables)
        if not first.form or (self._lead and first.width == 1):
            columns = Columns((0,), ())
        elif self._lead:
            columns = columns_like(first, *self._lead, self._options, known=None)
        else:
            columns = choose_columns(first, self._options, labelled=False)
            self._lead = replace(first, rows=[]), columns
        return _blocks(chain([first], tables), columns)


def plain_blocks(texts: list[str], notes: Iterable[str] = ()) -> Iterator[Block]:
    """Yield texts that have no other cells."""
    return _cut(_plain(texts, notes), 0.0)


def _blocks(tables: Iterable[Table], columns: Columns) -> Iterator[Block]:
    read, reached = None, 0.0
    for table in tables:
        notes: tuple[str, ...] = ()
        if read is None:
            read = row_reader(table, columns)
            headings = table.header or [f"column_{n + 1}" for n in range(table.width)]
            notes = (
                (*summary(table, columns, labelled=False), *table.notes)
                if table.form
                else table.notes
            )
        if table.form:
            rows, texts = read(table)
        else:  # Plain lines stay as they are.
            rows, texts = table.rows, [row[0] for row in table.rows]
        block = Block(texts, headings, rows, table.separator, table.done, notes, table.captured)
        yield from _cut(block, reached)
        reached = table.done


def _plain(texts: list[str], notes: Iterable[str]) -> Block:
    return Block(texts, ["text"], [[text] for text in texts], notes=tuple(notes))


def _cut(block: Block, reached: float) -> Iterator[Block]:
    size = len(block.texts) or 1
    for start in range(0, size, BLOCK_ROWS):
        end = min(start + BLOCK_ROWS, size)
        yield block._replace(
            texts=block.texts[start:end],
            rows=block.rows[start:end],
            done=reached + (block.done - reached) * end / size,
            notes=() if start else block.notes,
        )
