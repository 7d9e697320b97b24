"""A file's texts in blocks, in flat memory. The file's start decides how all of it is read."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from keras_skim.data.folders import part_paths, position_like
from keras_skim.data.formats.class_folders import class_texts
from keras_skim.data.formats.detection import read_tables
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.columns import choose_text, summary
from keras_skim.data.tables.extraction import row_reader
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
    """

    texts: list[str]
    columns: list[str]
    rows: list[list[str]]
    separator: str = ""
    done: float = 1.0
    notes: tuple[str, ...] = ()


def file_blocks(path: Path, options: ReadOptions) -> Iterator[Block]:
    """Yield a file's rows in one block or more."""
    tables = read_tables(path, options)
    first = next(tables)
    column = choose_text(first, options) if first.form else 0
    yield from _blocks(chain([first], tables), column)


def folder_blocks(folder: Path, options: ReadOptions) -> Iterator[Block]:
    """Yield the texts of all a folder's parts, with or without labels, as one column."""
    paths, notes = part_paths(folder)
    for number, (_, blocks) in enumerate(part_blocks(paths, options)):
        for block in blocks:
            done = (number + block.done) / len(paths)
            yield _plain(block.texts, (*block.notes, *notes))._replace(done=done)
            notes = []


def part_blocks(
    paths: dict[str, Path], options: ReadOptions
) -> Iterator[tuple[str, Iterator[Block]]]:
    """Yield each part's name and blocks. The first table decides the column of the others."""
    lead, lead_column = None, 0
    for part, path in paths.items():
        if path.is_dir():
            pairs, _, notes = class_texts(path, options)
            yield part, plain_blocks([text.strip() for text, *_ in pairs], notes)
            continue
        tables = read_tables(path, options)
        first = next(tables)
        column = position_like(first, lead, lead_column) if lead else None
        if column is None and lead and not first.header and first.width == lead.width:
            column = lead_column if options.text_column else None
        if column is None:
            column = choose_text(first, options) if first.width > 1 else 0
        if lead is None:
            lead, lead_column = replace(first, rows=[]), column
        yield part, _blocks(chain([first], tables), column)


def plain_blocks(texts: list[str], notes: Iterable[str] = ()) -> Iterator[Block]:
    """Yield texts that have no other cells."""
    return _cut(_plain(texts, notes), 0.0)


def _blocks(tables: Iterable[Table], column: int) -> Iterator[Block]:
    read, reached = None, 0.0
    for table in tables:
        notes: tuple[str, ...] = ()
        if read is None:
            read = row_reader(table, column)
            headings = table.header or [f"column_{n + 1}" for n in range(table.width)]
            notes = (summary(table, column), *table.notes) if table.form else table.notes
        if table.form:
            rows = read(table)
            texts = [row[column].strip() for row in rows]
        else:  # Plain lines stay as they are.
            rows, texts = table.rows, [row[0] for row in table.rows]
        yield from _cut(Block(texts, headings, rows, table.separator, table.done, notes), reached)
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
