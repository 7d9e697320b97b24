"""What a column's values say about it: sentences, labels, ids or dates."""

import re
from collections import Counter
from dataclasses import replace
from random import Random

from keras_skim.data.cells import EMPTY_LIST
from keras_skim.data.labels.splitting import are_flags
from keras_skim.data.tables.headers import CODE, DATE, NUMBER, commonest, extent
from keras_skim.data.tables.table import Table
from keras_skim.text.labels import label_key

Values = dict[int, Counter[str]]  # How often each value stands in each column.
_EMPTY = ("", EMPTY_LIST)
_SAMPLE_ROWS, _SAMPLE_CELLS = 2000, 200_000


def column_values(table: Table) -> Values:
    """Count the values of each column that has any, in regular rows from all over the table."""
    rows = [row for row in table.rows if row]
    most = min(_SAMPLE_ROWS, _SAMPLE_CELLS // (table.width or 1))
    if len(rows) > most:  # A fixed step could fall in with labels that take turns.
        rows = [rows[i] for i in sorted(Random(0).sample(range(len(rows)), most))]
    length = usual_length(replace(table, rows=rows))
    rows = [row for row in rows if len(row) <= length and extent(row) <= table.width] or rows
    columns = {
        i: Counter(
            label_key(row[i]) for row in rows if i < len(row) and row[i].strip() not in _EMPTY
        )
        for i in range(table.width)
    }
    return {i: values for i, values in columns.items() if values}


def usual_length(table: Table) -> int:
    """Return how many cells a regular row has, empty trailing ones included."""
    padded = (len(row) for row in table.rows if row and extent(row) <= table.width)
    return max(table.width, commonest(padded))


def is_free_text(values: Counter[str]) -> bool:
    """Tell whether a column holds sentences, and not labels, ids or dates."""
    return is_prose(values) and not repeats(values)


def could_be_text(column: Counter[str], values: Values) -> bool:
    """Tell whether a column may be the texts. A count of `comments`, or a rare one, may not."""
    most = max((len(v) for v in values.values() if is_free_text(v)), default=0)
    return not most or (is_prose(column) and len(column) > most / 2)


def could_be_labels(column: Counter[str]) -> bool:
    """Tell whether a column may be the labels. One in which nothing repeats may not.

    With several labels in a cell, the labels repeat even if no whole cell does.
    """
    pieces = [x.strip() for cell in column for x in re.split(r"""[][,;|"']""", cell) if x.strip()]
    repeated = len(column) < column.total() or len(set(pieces)) < 0.9 * len(pieces)
    return repeated or column.total() < (4 if is_key(column) else 10)


def text_by_content(values: Values, labels_among: bool) -> tuple[int, ...]:
    """Return the one column of sentences. `labels_among` says that one may hold the labels."""
    left = {i: v for i, v in values.items() if not is_key(v)} or values
    if len(left) == 1 or (len(values) == 2 and labels_among):
        return (max(left, key=lambda i: sum(map(len, left[i]))),)
    prose = [i for i, v in left.items() if is_prose(v)]
    if len(prose) > 1:
        most = max(len(left[i]) for i in prose)
        prose = [i for i in prose if not repeats(left[i]) or len(left[i]) > most / 2]
    found = prose or [i for i, v in left.items() if not repeats(v)]
    return tuple(found) if len(found) == 1 else ()


def label_by_content(values: Values, texts: tuple[int, ...], has_header: bool) -> tuple[int, ...]:
    """Return the one column whose values repeat, or the one-hot columns if no other repeats."""
    rows = max((column.total() for column in values.values()), default=0)
    left = {i: v for i, v in values.items() if i not in texts}
    flags = {i for i, v in left.items() if has_header and are_flags(v)}
    if has_header or len(left) > 1:
        # A column of ticks has one value, but unlike a constant it is blank on other rows.
        left = {i: v for i, v in left.items() if len(v) > 1 or (i in flags and v.total() < rows)}
    if len(left) > 1:
        left = {i: v for i, v in left.items() if not is_key(v) or i in flags}
    if len(left) > 1:
        left = {i: v for i, v in left.items() if repeats(v) or i in flags}
    found = tuple(i for i, v in left.items() if could_be_labels(v))
    return found if len(found) == 1 or flags.issuperset(found) else ()


def repeats(values: Counter[str]) -> bool:
    """Tell whether a column's values appear twice or more on average."""
    return len(values) <= values.total() / 2


def is_key(values: Counter[str]) -> bool:
    """Tell whether a column holds dates, or ids that hardly repeat."""
    if all(map(DATE.fullmatch, values)):
        return True
    return len(values) > 0.9 * values.total() and all(map(CODE.fullmatch, values))


def is_prose(values: Counter[str]) -> bool:
    """Tell whether many of a column's values have several words."""
    wordy = sum(
        (" " in value or not value.isascii())
        and not (NUMBER.fullmatch(value) or DATE.fullmatch(value))
        for value in values
    )
    return wordy > len(values) / 3
