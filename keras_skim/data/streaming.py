"""A file's texts in blocks, in flat memory. The file's start decides how all of it is read."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from keras_skim.data import sst
from keras_skim.data.cleaning import Several
from keras_skim.data.columns import choose_text
from keras_skim.data.delimited import delimited_tables
from keras_skim.data.extraction import row_reader
from keras_skim.data.files import TextFile, lines_of, opened, suffix_of
from keras_skim.data.formats import column_names, is_json, is_workbook
from keras_skim.data.headers import Table
from keras_skim.data.records import json_tables, looks_like_fasttext, read_fasttext
from keras_skim.data.workbooks import read_workbook

BLOCK_ROWS = 4096


class Block(NamedTuple):
    """Some rows of a file.

    Attributes:
        columns: The table's headings. Those of a file without any are made up.
        rows: The cells of each text's row.
        separator: What the cells were split at, if they were.
        done: About how much of the file has been read, from 0 to 1.
    """

    texts: list[str]
    columns: list[str]
    rows: list[list[str]]
    separator: str = ""
    done: float = 1.0


def file_blocks(path: Path, text_column: str | None) -> Iterator[Block]:
    """Yield a file's rows in one block or more. Workbooks, trees and JSON lists are read whole."""
    wanted = column_names([text_column])
    with opened(path) as file:
        if is_workbook(file.start(), path.name):
            yield from _cut(
                _of_tables([read_workbook(file.whole(), path.name, wanted)], text_column)
            )
            return
        text, reached = TextFile(file), 0.0
        for block in _text_blocks(text, path, text_column, wanted):
            yield from _cut([block._replace(done=file.done())], reached)
            reached = file.done()


def plain_blocks(texts: list[str]) -> Iterator[Block]:
    """Yield texts that have no other cells."""
    return _cut([_plain(texts)])


def _text_blocks(
    text: TextFile, path: Path, text_column: str | None, wanted: list[str]
) -> Iterator[Block]:
    parts = iter(text)
    start = next(parts)
    parts = chain([start], parts)
    if sst.looks_like_trees(start):
        yield _plain(sst.sentences("".join(parts), path.name))
    elif looks_like_fasttext(start):
        for part in parts:
            rows = [row or ["", ""] for row in read_fasttext(part, "", "").rows]
            yield Block([row[1].strip() for row in rows], ["label", "text"], _written(rows))
    elif suffix_of(path) == ".txt" and text_column is None:
        yield from (_plain(lines_of(part)) for part in parts)
    elif is_json(path, start):
        yield from _of_tables(json_tables(text, path.name, wanted), text_column)
    else:
        yield from _of_tables(delimited_tables(parts, path.name, text.form, wanted), text_column)


def _of_tables(tables: Iterable[Table], text_column: str | None) -> Iterator[Block]:
    read = None
    for table in tables:
        if read is None:
            column = choose_text(table, text_column)
            read = row_reader(table, column)
            headings = table.header or [f"column_{n + 1}" for n in range(table.width)]
        rows = read(table) if table.separator else _written(read(table))
        yield Block([row[column].strip() for row in rows], headings, rows, table.separator)


def _written(rows: list[list[str]]) -> list[list[str]]:
    return [[cell.written if isinstance(cell, Several) else cell for cell in row] for row in rows]


def _plain(texts: list[str]) -> Block:
    return Block(texts, ["text"], [[text] for text in texts])


def _cut(blocks: Iterable[Block], reached: float = 0.0) -> Iterator[Block]:
    for block in blocks:
        size = len(block.texts) or 1
        for start in range(0, size, BLOCK_ROWS):
            end = min(start + BLOCK_ROWS, size)
            done = reached + (block.done - reached) * end / size
            yield block._replace(
                texts=block.texts[start:end], rows=block.rows[start:end], done=done
            )
