"""Columns as users name them in options, and as notes and errors name them."""

from collections.abc import Sequence
from typing import NamedTuple

from keras_skim.data.tables.content import column_values, is_prose
from keras_skim.data.tables.headers import is_reply
from keras_skim.data.tables.table import Table
from keras_skim.errors import SkimError
from keras_skim.terminal import some
from keras_skim.text.labels import label_key


class Columns(NamedTuple):
    """Positions from 0. Several text columns are joined, in this order."""

    texts: tuple[int, ...]
    labels: tuple[int, ...]


def matching(table: Table, column: str) -> list[int]:
    """Find a position from 1, or each column with this heading or dotted name."""
    if column.isdecimal() and len(column) < 9 and 1 <= int(column) <= table.width:
        return [int(column) - 1]
    header, key = table.header or [], label_key(column)
    dotted = [label_key(f".{table.path}.{name}") for name in header]
    return (
        [i for i, name in enumerate(header) if name == column]
        or [i for i, name in enumerate(header) if label_key(name) == key]
        or [
            i
            for i, name in enumerate(dotted)
            if table.text_name or table.path
            if name.endswith(f".{key}")
        ][-1:]
    )


def positions(table: Table, columns: Sequence[str], option: str) -> tuple[int, ...]:
    """Find all the columns that an option names."""
    for column in columns:
        if not matching(table, column):
            raise SkimError(
                f"{table.name} has no column {column!r}. "
                f"Give {option} a name or a position from: {listing(table)}."
            )
    return tuple(dict.fromkeys(i for column in columns for i in matching(table, column)))


def summary(table: Table, columns: Columns, labelled: bool = True) -> list[str]:
    """Say how a table was read, and point out a column of sentences that is not used."""
    values = column_values(table)
    unused = [i for i in values if i not in columns.texts + columns.labels]
    line = f"{table.name}: {table.form}, {'with a header' if table.header else 'no header'}. "
    line += f"Texts from {_titles(table, columns.texts)}"
    if labelled:
        line += f", labels from {_titles(table, columns.labels)}"
    if labelled and unused:
        line += f". Columns not used: {some([_title(table, i) for i in unused], 10)}"
    sentences = [
        i
        for i in unused
        if i not in table.list_columns and not is_reply(_title(table, i))
        if len(column := values[i]) > 1 and column != values.get(columns.texts[0])
        if is_prose(column) and sum(map(len, column)) > 15 * len(column)
    ]
    if not sentences or table.text_name:
        return [f"{line}."]
    advice = "To join it to the texts, pass --text-column once for each column."
    return [
        f"{line}.",
        f"{table.name}: {_titles(table, sentences)} has text that is not read. {advice}",
    ]


def _title(table: Table, i: int) -> str:
    return f"{i + 1} {table.header[i][:60]!r}" if table.header and table.header[i] else str(i + 1)


def _titles(table: Table, columns: Sequence[int]) -> str:
    return f"column{'s' * (len(columns) > 1)} {some([_title(table, i) for i in columns], 10)}"


def listing(table: Table) -> str:
    """List a table's columns, with an example of each, for the user to choose from."""
    entries = []
    for i in range(min(table.width, 30)):
        example = next((row[i] for row in table.rows if i < len(row) and row[i].strip()), "")
        shown = f"such as {example[:30]!r}" if example else "empty"
        entries.append(f"{_title(table, i)} ({shown})")
    return some(entries + [""] * (table.width - len(entries)), 30)
