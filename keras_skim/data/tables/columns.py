"""Which column holds the texts and which the labels."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from keras_skim.data.cleaning import some
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.content import (
    column_values,
    could_be_labels,
    could_be_text,
    label_by_content,
    text_by_content,
)
from keras_skim.data.tables.headers import LABEL_NAMES, TEXT_NAMES, is_named
from keras_skim.data.tables.table import Table
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key

_LABEL_STUDIO_COLUMNS = frozenset(
    {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
)


class Columns(NamedTuple):
    """Positions from 0."""

    text: int
    label: int


def choose_columns(table: Table, options: ReadOptions) -> Columns:
    """Take the columns that the user names, then the format, then the header, then the content."""
    if not any(map(any, table.rows)):
        raise SkimError(f"{table.name} has a header and no rows. Export the rows too.")
    values = _candidates(table)
    text, label = _named_columns(table, options, values)
    if text is not None and label is not None:
        return Columns(text, label)
    if label is None and table.label_names == ():
        raise SkimError(
            f"{table.name} has no annotations with a class. Export the annotated tasks, or name "
            "a column of their data with --label-column."
        )
    if len(column_values(table).keys() | {text, label} - {None}) < 2:
        raise SkimError(
            f"{table.name} has only one column with values, and each row needs a text and a "
            "label. If they are separated by something other than a comma, a semicolon, a tab or "
            "a bar, pass --separator."
        )
    if text is None:
        text = text_by_content({i: v for i, v in values.items() if i != label}, label is None)
    if label is None and table.label_names is None:
        label = label_by_content({i: v for i, v in values.items() if i != text})
    if text is None or label is None:
        raise _ambiguous(table, [r for r, i in (("text", text), ("label", label)) if i is None])
    return Columns(text, label)


def choose_text(table: Table, options: ReadOptions) -> int:
    """Find the texts as `choose_columns` does, in a table that may have no labels."""
    values = _candidates(table)
    if options.label_column is not None and not _matching(table, options.label_column):
        options = replace(options, label_column=None)
    text, label = _named_columns(table, options, values)
    if text is None:
        others = {i: v for i, v in values.items() if i != label}
        if label is not None and not others:
            others = values  # A lone column is the texts, whatever it is called.
        text = text_by_content(others, label is None) if any(map(any, table.rows)) else 0
    if text is None:
        raise _ambiguous(table, ["text"])
    return text


def summary(table: Table, text: int, label: int | None = None) -> str:
    """Say how a table was read."""
    unused = [_title(table, i) for i in column_values(table) if i not in (text, label)]
    return (
        f"{table.name}: {table.form}, {'with a header' if table.header else 'no header'}. "
        f"Texts from column {_title(table, text)}"
        + ("." if label is None else f", labels from column {_title(table, label)}.")
        + (f" Columns not used: {some(unused, 10)}." if unused and label is not None else "")
    )


def _candidates(table: Table) -> dict[int, Counter[str]]:
    """Leave out the columns that `predict` or an annotation tool added."""
    header = table.header or [""] * table.width
    added = _LABEL_STUDIO_COLUMNS if {"annotation_id", "annotator"} <= set(header) else ()
    return {
        i: values
        for i, values in column_values(table).items()
        if header[i] not in added and not label_key(header[i]).startswith("predicted_")
    }


def _named_columns(
    table: Table, options: ReadOptions, values: dict[int, Counter[str]]
) -> tuple[int | None, int | None]:
    text = _position(table, options.text_column, "--text-column")
    label = _position(table, options.label_column, "--label-column")
    if text is not None and text == label:
        raise SkimError("--text-column and --label-column name the same column. Change one.")
    names = table.label_names
    if label is None and names and table.header and (len(names) == 1 or "label" in names):
        label = table.header.index("label" if "label" in names else names[0])
    if text is None:
        text = _by_name(table, [i for i in values if i != label], "text", TEXT_NAMES, values)
    if label is None and names is None:
        label = _by_name(table, [i for i in values if i != text], "label", LABEL_NAMES, values)
    return text, None if label == text else label


def _matching(table: Table, column: str) -> list[int]:
    column, header = str(column), table.header or []
    if column.isdecimal() and len(column) < 9 and 1 <= int(column) <= table.width:
        return [int(column) - 1]
    return [i for i, name in enumerate(header) if name == column] or [
        i for i, name in enumerate(header) if label_key(name) == label_key(column)
    ]


def _position(table: Table, column: str | None, option: str) -> int | None:
    if column is None:
        return None
    if len(found := _matching(table, column)) == 1:
        return found[0]
    raise SkimError(
        f"{table.name} has {'more than one' if found else 'no'} column {str(column)!r}. "
        f"Give {option} a name or a position from: {_listing(table)}."
    )


def _by_name(
    table: Table,
    free: list[int],
    plain: str,
    names: Collection[str],
    values: dict[int, Counter[str]],
) -> int | None:
    if table.header is None:
        return None
    exact = [i for i, name in enumerate(table.header) if label_key(name) == plain]
    found = [i for i in exact if i in free or i not in values] or [
        i
        for i in free
        if is_named(table.header[i], names)
        and (could_be_text(values[i], values) if plain == "text" else could_be_labels(values[i]))
    ]
    return found[0] if len(found) == 1 else None


def _title(table: Table, i: int) -> str:
    return f"{i + 1} {table.header[i][:60]!r}" if table.header and table.header[i] else str(i + 1)


def _listing(table: Table) -> str:
    entries = []
    for i in range(min(table.width, 30)):
        example = next((row[i] for row in table.rows if i < len(row) and row[i].strip()), "")
        shown = f"such as {example[:30]!r}" if example else "empty"
        entries.append(f"{_title(table, i)} ({shown})")
    return some(entries + [""] * (table.width - len(entries)), 30)


def _ambiguous(table: Table, roles: list[str]) -> SkimError:
    return SkimError(
        f"Cannot tell which column of {table.name} holds the {' and which the '.join(roles)}. "
        f"Pass {' and '.join(f'--{role}-column' for role in roles)}, with a name or a position "
        f"from: {_listing(table)}."
    )
