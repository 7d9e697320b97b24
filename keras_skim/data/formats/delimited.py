"""CSV, TSV and similar files. The csv module parses, and this file recovers from stray quotes."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any, NamedTuple

from keras_skim.data.limits import MAX_LINE_CHARS
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.headers import commonest
from keras_skim.data.tables.table import Table, as_table, continued
from keras_skim.errors import SkimError
from keras_skim.terminal import some

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_NUL = "\0"  # No decoded text holds one, so it can stand in for any separator.


class Dialect(NamedTuple):
    """How a file is written. With no separator it has one column. `skip` counts a `sep=` line."""

    separator: str
    quote: str = '"'
    skip: int = 0


class Parsed(NamedTuple):
    """The rows of some lines.

    Attributes:
        rows: The cells of each row.
        spans: For each row that has several lines, by its index, the range of those lines.
        strays: The indices of lines with an unmatched quote.
        end: The index of the first line that was not read.
    """

    rows: list[list[str]]
    spans: dict[int, range]
    strays: list[int]
    end: int


def delimited_tables(
    parts: Iterable[str], name: str, encoding: str, dialect: Dialect, options: ReadOptions
) -> Iterator[Table]:
    """Yield a table for each part of a file's text. A quoted cell may run on into the next part."""
    separator = dialect.separator
    form = f"separated by {SEPARATORS.get(separator, repr(separator))}" if separator else ""
    form = (form or "one column") + ", quoted with '" * (dialect.quote == "'") + f", {encoding}"
    first, at, lines_before, start = None, dialect.skip, 0, 1
    for lines, following in pairwise(chain(map(split_lines, parts), [[]])):
        while not following and lines and lines[-1] == "\n":
            lines.pop()
        both = lines + following
        parsed = parse(both, dialect, name, at, len(lines))
        rows, notes = _split_merged_rows(both, dialect, parsed, name, lines_before + 1)
        at, lines_before = parsed.end - len(lines), lines_before + len(lines)
        numbers = range(start, start := start + len(rows))
        if first is not None:
            yield continued(first, rows, numbers, notes)
        elif not following or any(map(any, rows)):
            yield (first := as_table(rows, name, form, options, separator, notes, numbers))


def split_lines(text: str) -> list[str]:
    """Split at line feeds only, and keep them."""
    return io.StringIO(text).readlines()


def parse(lines: list[str], dialect: Dialect, name: str, at: int, end: int) -> Parsed:
    """Read the rows that start on `lines[at:end]`. A stray quote stays in its cell, as text."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_CHARS))
    separator, quote = dialect.separator or _NUL, dialect.quote
    if len(separator) > 1:
        lines = [line.replace(separator, _NUL) for line in lines]
        parsed = parse(lines, Dialect(_NUL, quote), name, at, end)
        rows = [[cell.replace(_NUL, separator) for cell in row] for row in parsed.rows]
        return parsed._replace(rows=rows)
    rows, spans, wasted = [], {}, 0
    strays: list[int] = []
    spaced_quote, padding = f" {quote}", re.compile(f" +{quote}").match
    while at < end:
        reader, start = _reader(_from(lines, at), separator, quote), at
        with suppress(csv.Error):
            for cells in reader:
                if spaced_quote in lines[at] and any(map(padding, cells)):
                    break
                if (after := start + reader.line_num) > at + 1:
                    spans[len(rows)] = range(at, after)
                rows.append(cells)
                if (at := after) >= end:
                    return Parsed(rows, spans, strays, at)
        wasted += start + reader.line_num - at
        if wasted > 20 * len(lines):
            raise SkimError(f"{name} has too many unmatched quotes to read. Save it again as CSV.")
        cells, count = _irregular_row(lines, at, separator, quote)
        if count > 1:
            spans[len(rows)] = range(at, at + count)
        elif not count:
            strays.append(at)
        rows.append(cells)
        at += count or 1
    return Parsed(rows, spans, strays, at)


def _reader(lines: Iterable[str], separator: str, quote: str, **settings: Any) -> Any:
    return csv.reader(lines, delimiter=separator, quotechar=quote, strict=True, **settings)


def _from(lines: list[str], at: int, count: int | None = None) -> Iterator[str]:
    return map(lines.__getitem__, range(at, len(lines))[:count])


def _irregular_row(lines: list[str], at: int, separator: str, quote: str) -> tuple[list[str], int]:
    """Read a row with spaces around its quotes, or backslashes before them, and count its lines.

    Failing that, split one line at every separator, and count 0.
    """
    trailing = re.compile(f"(?<={quote}) +(?={re.escape(separator)}|$)")
    for escape in (None, "\\") if f"\\{quote}" in lines[at] else (None,):
        trimmed = (trailing.sub("", line) for line in _from(lines, at, 100))
        reader = _reader(trimmed, separator, quote, skipinitialspace=True, escapechar=escape)
        with suppress(csv.Error):
            return next(reader), reader.line_num
    return [unquoted(cell, quote) for cell in lines[at].rstrip("\n").split(separator)], 0


def unquoted(cell: str, quote: str = '"') -> str:
    """Return a cell without its quotes if it is quoted as CSV has it, and otherwise unchanged."""
    if cell.startswith(quote):
        with suppress(csv.Error):
            return "".join(next(_reader([cell], _NUL, quote)))
    return cell


def _split_merged_rows(
    lines: list[str], dialect: Dialect, parsed: Parsed, name: str, first_line: int
) -> tuple[list[list[str]], list[str]]:
    """Split up the rows between two stray quotes that happen to match, and write the notes.

    Most lines of such a cell hold another row's label. Valid CSV can do so by chance, so a cell is
    split only if it has tabs, or five lines or more, or its first line is a whole row, label and
    all, or the file has other stray quotes.
    """
    rows, strays, spanning, separator = parsed.rows, list(parsed.strays), 0, dialect.separator
    if parsed.spans and separator:
        plain = [row for i, row in enumerate(rows) if i not in parsed.spans and len(row) > 1]
        width = commonest(map(len, plain))
        places = [*range(min(width, 10)), *range(-min(width, 10), 0)]
        seen = {p: {row[p].strip() for row in plain if len(row) == width} - {""} for p in places}
        fewest = 2 if separator == "\t" or strays else 5
        rows = []
        for i, row in enumerate(parsed.rows):
            span = parsed.spans.get(i, range(0))
            split = [lines[n].rstrip("\n").split(separator) for n in span if lines[n].strip()]
            whole = len(split) > 2 and len(split[0]) == width and split[0][-1] in seen[-1]
            if (whole or len(split) >= fewest) and _are_rows(split, width, seen):
                rows += split
                strays += [span[0], span[-1]]
            else:
                rows.append(row)
                spanning += bool(span)
    notes = []
    if strays:
        numbers = some([first_line + at for at in sorted(strays)])
        notes.append(f"{name}: unmatched quotes are kept as text, on lines {numbers}.")
    if spanning:
        notes.append(f"{name}: rows with a line break inside quotes: {spanning:,}.")
    return rows, notes


def _are_rows(lines: list[list[str]], width: int, seen: dict[int, set[str]]) -> bool:
    full = [cells for cells in lines if len(cells) >= width]
    return any(
        sum(cells[place].strip(' "') in values for cells in full) > len(lines) / 2
        for place, values in seen.items()
    )
