"""A table's chosen columns as rows. A text that unquoted separators split is joined again."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from keras_skim.data.cells import EMPTY_LIST
from keras_skim.data.cleaning import Skip, some, usable
from keras_skim.data.labels.splitting import listed
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import DataSet, Origin
from keras_skim.data.tables.columns import Columns, summary
from keras_skim.data.tables.content import column_values, is_free_text, usual_length
from keras_skim.data.tables.headers import extent
from keras_skim.data.tables.table import Table
from keras_skim.data.tables.verdicts import with_verdicts
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key


def labelled_rows(table: Table, columns: Columns, options: ReadOptions) -> DataSet:
    """Take two columns as rows. An overlong row is kept only if another row has its label."""
    text, label = columns
    mend, length = _mender(table, text, label), usual_length(table)
    counts: Counter[str] = Counter()
    if any(len(row) > table.width for row in table.rows):
        counts.update(label_key(cells[label]) for cells in map(mend, table.rows) if cells)
    fitted: list[list[str]] = []
    lost, mended = {}, 0
    for i, row in enumerate(table.rows):
        cells, surplus = mend(row), len(row) > table.width and extent(row) > table.width
        overlong = table.separator and (len(row) > length or surplus)
        if cells is None or (overlong and counts[label_key(cells[label])] < 2):
            lost[i] = repr(table.separator.join(row)[:40])
            fitted.append([lost[i]] * table.width)
        else:
            fitted.append(cells)
            mended += surplus
    labels = with_verdicts(replace(table, rows=fitted), [row[label] for row in fitted], options)
    records = []
    for i, (row, cell, number) in enumerate(zip(fitted, labels, table.numbers, strict=True)):
        if i in lost:
            cell = Skip("more separators than columns")
        elif table.holds_list(text, row[text]):
            cell = Skip("no text" if row[text] == EMPTY_LIST else "several texts")
        elif isinstance(cell, str) and options.joins_labels and not cell.strip():
            cell = EMPTY_LIST
        elif isinstance(cell, str) and table.holds_list(label, cell) and cell != EMPTY_LIST:
            cell = tuple(listed(cell, table.name) or [cell])
        records.append((row[text], cell, Origin(table.name, number)))
    notes = [summary(table, text, label), *table.notes]
    if mended:
        notes.append(f"{table.name}: texts with unquoted separators, kept whole: {mended:,}.")
    if lost:
        notes.append(
            f"{table.name}: rows that need quotes around a text: {some([*lost.values()], 3)}."
        )
    return usable(records, table.unread, notes)


def row_reader(first: Table, text: int) -> Callable[[Table], list[list[str]]]:
    """Return a function that gives the rows of each part of a table, as wide as its first part.

    A blank row counts, as an empty text, only in a one-column table.
    """
    mend, alone, numbers = (
        _mender(first, text, None),
        first.blanks or len(column_values(first)) < 2,
        count(1),
    )

    def read(table: Table) -> list[list[str]]:
        if table.unread:
            raise SkimError(f"{table.notes[-1]} Mend or remove them.")
        rows = []
        for row, number in zip(table.rows, numbers, strict=False):
            cells = row if len(row) == first.width else mend(row)
            if cells is None or table.holds_list(text, cells[text]):
                fix = "Put quotes around its text" if cells is None else "Give it one text"
                raise SkimError(
                    f"Row {number} of the data in {table.name} has too many values. {fix}."
                )
            if row or alone:
                rows.append(cells if cells is row else cells[: first.width])
        return rows

    return read


def _mender(table: Table, text: int, label: int | None) -> Callable[[list[str]], list[str] | None]:
    """Return a function that gives a row the table's width, or None if that would be a guess.

    Surplus cells go back into the text, unless another column could have spilled them.
    """
    values, length = column_values(table), usual_length(table)
    safe = not any(is_free_text(v) for i, v in values.items() if i not in (text, label))
    next_values = {"", *values.get(text + 1, ())}

    def mend(row: list[str]) -> list[str] | None:
        if len(row) == table.width:
            return row
        surplus = extent(row) - table.width
        if surplus > 0 and not table.separator:
            return None
        if surplus > 0:
            end = text + surplus + 1
            return [*row[:text], table.separator.join(row[text:end]), *row[end:]] if safe else None
        spilled = table.separator and len(row) > length  # Into a last column that was empty.
        if spilled and label_key(row[text + 1]) not in next_values:
            return None
        return row + [""] * (table.width - len(row))

    return mend
