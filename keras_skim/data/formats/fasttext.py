"""fastText's lines, such as `__label__spam Call now`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from keras_skim.data.cells import as_cell
from keras_skim.data.files import lines_of
from keras_skim.data.formats.delimited import unquoted
from keras_skim.data.labels.splitting import PREFIX
from keras_skim.data.tables.table import Table

# A label ends at a space, or at a mark before the next label. Some files put " , " after it.
_LABEL = re.compile(
    r"(?<![^\s,;|])__label__(\S*?)(?:[,;|](?=__label__)|[,;|]?(?!\S)(?: [,;|](?= ))?)[ \t]*"
)
_LABELS_THEN_SEPARATOR = re.compile(
    r'"?(?:__label__[^\s,;|"]++[ ,;|]?)+?"?(?: *(?=[,;|] *")|(?=\t|[,;|]\S))([,;|\t])(?!__label__)'
)
_SEPARATOR_THEN_LABEL = re.compile(r'([,;|\t]) *"?__label__[^\s,;|]+\s*$')


def looks_like_fasttext(start: str) -> bool:
    """Tell whether many of a file's first lines start or end with a `__label__`."""
    lines = _first_lines(start)
    marked = sum(
        line.lstrip('"').startswith(PREFIX) or line.rsplit(None, 1)[-1].startswith(PREFIX)
        for line in lines
    )
    return marked > 0 and (marked >= len(lines) / 2 or lines[0].startswith(PREFIX))


def table_separator(start: str) -> str | None:
    """Return the separator if the lines are really a table whose labels start with `__label__`."""
    lines = [line for line in _first_lines(start) if PREFIX in line]
    matches = [_LABELS_THEN_SEPARATOR.match(x) or _SEPARATOR_THEN_LABEL.search(x) for x in lines]
    found = [match[1] for match in matches if match]
    return max(found, key=found.count) if len(found) > 0.8 * len(lines) else None


def fasttext_tables(parts: Iterable[str], name: str, encoding: str) -> Iterator[Table]:
    """Yield a table of labels and texts for each part of a file."""
    empty = Table(name, f"fastText lines, {encoding}", ["label", "text"], [], 2, blanks=True)
    start = 1
    for part in parts:
        rows = [_row(line) if line.strip() else [] for line in lines_of(part)]
        numbers = range(start, start := start + len(rows))
        yield replace(empty, rows=rows, numbers=numbers, list_columns=frozenset({0}))


def _row(line: str) -> list[str]:
    """Split a line into labels and text, without any quotes that a CSV writer added."""
    pieces = _LABEL.split(unquoted(line))
    labels = pieces[1] if len(pieces) == 3 else as_cell(pieces[1::2])
    return [labels, unquoted("".join(pieces[::2]))]


def _first_lines(start: str) -> list[str]:
    lines = start.lstrip().split("\n", 50)[:50]
    return [line.strip() for line in lines if line.strip()]
