"""A table's chosen columns as rows. A text that unquoted separators split is joined again."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, repeat
from typing import NamedTuple

from keras_skim.data.cells import EMPTY_LIST
from keras_skim.data.cleaning import Skip, usable
from keras_skim.data.labels.columns import labels_across
from keras_skim.data.labels.splitting import parse_label_list
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import DataSet, Label, Origin, names_of
from keras_skim.data.tables.content import column_values, is_free_text, repeats, usual_length
from keras_skim.data.tables.headers import extent
from keras_skim.data.tables.naming import Columns, summary
from keras_skim.data.tables.table import Table
from keras_skim.data.tables.verdicts import with_verdicts
from keras_skim.errors import SkimError
from keras_skim.terminal import some
from keras_skim.text.labels import label_key

# Rasa's `[March](month)` and `[March]{"entity": "month"}`, but not a Markdown link to a web page.
ENTITY_MARKUP = re.compile(r"\[([^][]+)\](?:\((?![^()]*//)[^()]+\)|\{[^{}]+\}|\[\{[^][]+\}\])")
_Fitted = tuple[list[str], list[str]] | None


class _Repaired(NamedTuple):
    """A table's rows, each with as many cells as the table is wide.

    Attributes:
        lost: The start of each row that could not be repaired, by its position. It is left blank.
        more_labels: The labels that a row had in extra cells, by its position.
        rejoined: How many texts had been split at unquoted separators.
    """

    rows: list[list[str]]
    lost: dict[int, str]
    more_labels: dict[int, list[str]]
    rejoined: int


def labelled_rows(table: Table, columns: Columns, options: ReadOptions) -> DataSet:
    """Take the chosen columns as rows, with a note on each kind of repair that they needed."""
    rows, lost, more_labels, rejoined = _repaired(table, columns)
    texts = _texts(table, rows, columns.texts)
    labels = [*_label_cells(replace(table, rows=rows), columns.labels, texts, options)]
    for i, more in more_labels.items():
        if not isinstance(cell := labels[i], Skip):
            labels[i] = (*names_of(cell), *more)
    marked = []
    for i, text in enumerate(texts):
        if i in lost:
            texts[i], labels[i] = lost[i], Skip("more separators than columns")
        elif text is None:
            texts[i], labels[i] = "...", Skip("several texts")
        elif "]" in text and ENTITY_MARKUP.search(text):
            marked.append(table.numbers[i])
    remarks = {
        "texts with unquoted separators, kept whole": f"{rejoined:,}" * bool(rejoined),
        "rows with more labels in extra cells": f"{len(more_labels):,}" * bool(more_labels),
        "rows that need quotes around a text": some([*lost.values()], 3),
        "entity markup such as [March](month) is kept as text, though users do not type it. "
        "Remove it from rows": some(marked),
    }
    notes = [*summary(table, columns), *table.notes]
    notes += [f"{table.name}: {remark}: {detail}." for remark, detail in remarks.items() if detail]
    chosen = table.header if len(columns.texts) > 1 or options.text_columns else None
    origins = map(Origin, repeat(table.name), table.numbers, count(1))
    data = usable(zip(map(str, texts), labels, origins, strict=True), table.unread, notes)
    return replace(data, text_columns=tuple(chosen[i] for i in columns.texts) if chosen else ())


def _repaired(table: Table, columns: Columns) -> _Repaired:
    """Fit the rows to the table's width. One that is too long is kept if another has its label."""
    irregular = [i for i, row in enumerate(table.rows) if len(row) != table.width]
    if not irregular:
        return _Repaired(table.rows, {}, {}, 0)
    mend, length, label = _row_fitter(table, columns), usual_length(table), columns.labels[0]
    counts = Counter(label_key(found[0][label]) for found in map(mend, table.rows) if found)
    rows, lost, more_labels, rejoined = [*table.rows], {}, {}, 0
    for i in irregular:
        row = table.rows[i]
        found, surplus = mend(row), extent(row) > table.width
        overlong = table.separator and (len(row) > length or surplus)
        if found is None or (overlong and counts[label_key(found[0][label])] < 2):
            lost[i] = repr(table.separator.join(row)[:40])
        elif found[1]:
            more_labels[i] = found[1]
        else:
            rejoined += surplus
        rows[i] = found[0] if found else [""] * table.width
    return _Repaired(rows, lost, more_labels, rejoined)


def row_reader(
    first: Table, columns: Columns
) -> Callable[[Table], tuple[list[list[str]], list[str]]]:
    """Return a function that gives the rows and the texts of each part of a table.

    The rows are as wide as the first part. A blank row counts, as an empty text, only in a
    one-column table.
    """
    mend, numbers = _row_fitter(first, columns), count(1)
    alone = first.blanks or len(column_values(first)) < 2

    def read(table: Table) -> tuple[list[list[str]], list[str]]:
        if table.unread:
            raise SkimError(f"{table.notes[-1]} Mend or remove them.")
        rows = []
        for row, number in zip(table.rows, numbers, strict=False):
            found = (row, []) if len(row) == first.width else mend(row)
            if found is None or (
                table.list_columns and None in _texts(table, [found[0]], columns.texts)
            ):
                fix = "Give it one text" if found else "Put quotes around its text"
                raise SkimError(
                    f"Row {number} of the data in {table.name} has too many values. {fix}."
                )
            if row or alone:
                rows.append(found[0])
        return rows, [text or "" for text in _texts(table, rows, columns.texts)]

    return read


def _texts(table: Table, rows: list[list[str]], columns: tuple[int, ...]) -> list[str | None]:
    """Return each row's text, with several columns on a line each. A list gives None."""
    if len(columns) == 1 and columns[0] not in table.list_columns:
        return [row[columns[0]].strip() for row in rows]
    texts: list[str | None] = []
    for row in rows:
        cells = {i: row[i].strip() for i in columns if row[i] != EMPTY_LIST}
        several = any(table.holds_list(i, cell) for i, cell in cells.items())
        texts.append(None if several else "\n".join(filter(None, cells.values())))
    return texts


def _label_cells(
    table: Table, columns: tuple[int, ...], texts: Sequence[object], options: ReadOptions
) -> Sequence[Label | Skip]:
    if len(columns) > 1:
        headings = [table.header[i] if table.header else str(i + 1) for i in columns]
        if len({name.partition(".")[0] for name in headings}) == 1 and "." in headings[0]:
            headings = [name.partition(".")[2] for name in headings]  # The keys of one object.
        return labels_across(headings, [[row[i] for row in table.rows] for i in columns], options)
    labels = with_verdicts(table, columns[0], texts, options)
    if not options.label_separator:
        return labels
    for i, cell in enumerate(labels):
        if isinstance(cell, str) and options.joins_labels and not cell.strip():
            labels[i] = EMPTY_LIST
        elif isinstance(cell, str) and table.holds_list(columns[0], cell):
            labels[i] = tuple(parse_label_list(cell, table.name) or ()) or cell
    return labels


def _row_fitter(table: Table, columns: Columns) -> Callable[[list[str]], _Fitted]:
    """Return a function that fits a row to the table's width, or gives None if it cannot be sure.

    Surplus cells go back into the text, unless another column could have spilled them. Those that
    are further labels, beside the label column, are returned apart.
    """
    values, length, (text, *more) = column_values(table), usual_length(table), columns.texts
    label = columns.labels[0] if columns.labels else -1  # No column.
    safe = not more and not any(
        is_free_text(v) for i, v in values.items() if i not in (text, label)
    )
    next_values = {"", *values.get(text + 1, ())}
    regular = (row for row in table.rows if len(row) == length and extent(row) <= table.width)
    known = {row[label] for row in regular if label >= 0} - {""}
    # What follows the text is a label, and not more of the text, if it repeats as labels do.
    after = Counter(row[label] for row in table.rows if len(row) > length and label == text + 1)
    if repeats(after) and after.total() > len(table.rows) / 10:
        known |= {cell for cell in after if cell[:1].strip()}

    def mend(row: list[str]) -> _Fitted:
        if len(row) == table.width:
            return row, []
        surplus = extent(row) - table.width
        if surplus <= 0:
            spilled = table.separator and len(row) > length  # Into a last column that was empty.
            if spilled and label_key(row[text + 1]) not in next_values:
                return None
            return (row + [""] * table.width)[: table.width], []
        extra = [cell for cell in row[table.width :] if cell.strip()]
        if (
            label == table.width - 1
            and row[label] in known
            and all(x in known or " " not in x for x in extra)
        ):
            return row[: table.width], extra
        if not table.separator or not safe:
            return None
        pieces, labels = row[text : text + surplus + 1], []
        for end in (0, -1) if label == text - 1 else (-1,):
            while len(pieces) > 1 and pieces[end] in known and not _in_number(pieces, end, known):
                labels.append(pieces.pop(end))
        return [*row[:text], table.separator.join(pieces), *row[text + surplus + 1 :]], labels

    return mend


def _in_number(pieces: list[str], end: int, known: set[str]) -> bool:
    """Tell whether a text's first or last piece is part of a number, as the 2 of `2,500 fans`."""
    left, right = pieces[-2:] if end else pieces[:2]
    return (left[-1:] + right[:1]).isdecimal() and not known.issuperset([left, right])
