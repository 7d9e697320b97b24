"""Which columns hold the texts and which the labels."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from keras_skim.data.cleaning import some
from keras_skim.data.labels.splitting import are_flags
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.content import (
    column_values,
    could_be_labels,
    could_be_text,
    is_free_text,
    is_prose,
    label_by_content,
    text_by_content,
)
from keras_skim.data.tables.headers import (
    LABEL_NAMES,
    REPLY_NAMES,
    TEXT_NAMES,
    TITLE_NAMES,
    is_named,
    words_in,
)
from keras_skim.data.tables.table import Table
from keras_skim.data.tables.verdicts import bookkeeping_columns, is_suggestions
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key

_Values = dict[int, Counter[str]]
_CLASS_NUMBERS = re.compile(r"[-\d\[\],. ]+")


class Columns(NamedTuple):
    """Positions from 0. Several text columns are joined, in this order."""

    texts: tuple[int, ...]
    labels: tuple[int, ...]


def choose_columns(table: Table, options: ReadOptions, labelled: bool = True) -> Columns:
    """Take the columns that the user names, then the format, then the header, then the content.

    Unless the table must be `labelled`, it may have no label column.
    """
    if is_suggestions(table):  # The options describe the user's own files.
        return Columns((0,), (1,))
    filled = any(map(any, table.rows))
    if labelled and not filled:
        raise SkimError(f"{table.name} has a header and no rows. Export the rows too.")
    named = [x for x in options.label_columns if labelled or _matching(table, x)]
    usual = options.usual_text_columns
    usual = usual if table.header and all(name in table.header for name in usual) else ()
    texts = _positions(table, options.text_columns or usual, "--text-column")
    labels = _positions(table, named, "--label-column")
    if set(texts) & set(labels):
        raise SkimError("--text-column and --label-column name the same column. Change one.")
    values = _candidates(table)
    labels = labels or _declared_labels(table, texts)
    replies = [values.get(i, Counter()) for i in labels if table.text_name == "user"]
    if (
        labelled
        and not named
        and not all(x.total() < 10 or len(x) < 0.9 * x.total() for x in replies)
    ):
        raise SkimError(
            f"The assistant's replies in {table.name} hardly ever repeat, so they are not labels. "
            'Give each record a "label", or use a log in which each reply names a class.'
        )
    texts = texts or _texts_by_name(table, labels, values)
    if not labels and table.label_names is None:
        labels = _labels_by_name(table, _without(values, texts), texts, values)
    if labelled and not (texts and labels):
        _check_there_is_a_choice(table, {*texts, *labels}, bool(labels))
    if not texts:  # A lone column is the texts, whatever it is called.
        others = _without(values, labels) or ({} if labelled else values)
        found = text_by_content(others, not labels) if filled else 0
        texts = () if found is None else (found,)
    if not labels and table.label_names is None:
        labels = label_by_content(_without(values, texts), bool(table.header), _filled(values))
    if len(labels) == 1 and not (named and table.header is None):
        labels = _with_overflow(table, labels[0], _without(values, texts))
    if len(labels) == 1 and not named:
        labels = _names_for_numbers(table, labels[0], _without(values, texts))
    if not texts or (labelled and not labels):
        missing = ["text"] * (not texts) + ["label"] * (labelled and not labels)
        raise SkimError(
            f"Cannot tell which column of {table.name} holds the {' and which the '.join(missing)}."
            f" Pass {' and '.join(f'--{role}-column' for role in missing)}, once for each column, "
            f"with a name or a position from: {_listing(table)}."
        )
    return Columns(texts, tuple(i for i in labels if i not in texts))


def columns_like(
    table: Table,
    lead: Table,
    columns: Columns,
    options: ReadOptions,
    labelled: bool = True,
    known: Collection[str] = (),
) -> Columns:
    """Choose the columns of a later file as those of the first, whose labels are `known`.

    They are found by name, or by position where a file has no header, or else as in a lone file.
    """
    texts, labels = (_same_headings(table, lead, chosen) for chosen in columns)
    if texts and (labels or not labelled):
        return Columns(texts, labels)
    if table.width == lead.width and not (table.header and lead.header):
        found = {x for i in columns.labels for x in column_values(table).get(i, ())}
        if found.intersection([*known, "-1"]) or (options.text_columns and not labelled):
            return columns
    text, label = (
        names if all(_matching(table, name) for name in names) else ()
        for names in (options.text_columns, options.label_columns)
    )
    return choose_columns(table, replace(options, text_column=text, label_column=label), labelled)


def summary(table: Table, columns: Columns, labelled: bool = True) -> list[str]:
    """Say how a table was read, and point out a column of sentences that is not used."""
    values = column_values(table)
    unused = _without(values, columns.texts + columns.labels)
    line = f"{table.name}: {table.form}, {'with a header' if table.header else 'no header'}. "
    line += f"Texts from {_titles(table, columns.texts)}"
    if labelled:
        line += f", labels from {_titles(table, columns.labels)}"
        line += f". Columns not used: {some([_title(table, i) for i in unused], 10)}" * bool(unused)
    long = [
        i
        for i, column in unused.items()
        if i not in table.list_columns and column != values.get(columns.texts[0])
        if is_prose(column) and len(column) > 1 and sum(map(len, column)) > 15 * len(column)
    ]
    hint = (
        f"{table.name}: the text in {_titles(table, long)} is not read. To join it to the texts, "
        "pass --text-column once for each column."
    )
    return [f"{line}.", *[hint] * bool(long and not table.path and not is_suggestions(table))]


def _candidates(table: Table) -> _Values:
    """Leave out the columns that `predict` or an annotation tool added."""
    header = table.header or [""] * table.width
    added = bookkeeping_columns(header)
    return {
        i: values
        for i, values in column_values(table).items()
        if header[i] not in added and not label_key(header[i]).startswith("predicted_")
    }


def _without(values: _Values, taken: Collection[int]) -> _Values:
    return {i: column for i, column in values.items() if i not in taken}


def _filled(values: _Values) -> int:
    return max((column.total() for column in values.values()), default=0)


def _matching(table: Table, column: str) -> list[int]:
    """Find a position, or each column with this heading. A nested name may be given in full."""
    if column.isdecimal() and len(column) < 9 and 1 <= int(column) <= table.width:
        return [int(column) - 1]
    header, key = table.header or [], f".{label_key(column)}"
    full = [label_key(f".{table.path}.{name}") for name in header] if table.path else []
    return (
        [i for i, name in enumerate(header) if name == column]
        or [i for i, name in enumerate(header) if f".{label_key(name)}" == key]
        or [i for i, name in enumerate(full) if name.endswith(key)][-1:]
    )


def _positions(table: Table, columns: Sequence[str], option: str) -> tuple[int, ...]:
    for column in columns:
        if not _matching(table, column):
            raise SkimError(
                f"{table.name} has no column {column!r}. "
                f"Give {option} a name or a position from: {_listing(table)}."
            )
    return tuple(dict.fromkeys(i for column in columns for i in _matching(table, column)))


def _same_headings(table: Table, lead: Table, columns: tuple[int, ...]) -> tuple[int, ...]:
    """Return where a table has these columns of another, or nothing unless it has them all."""
    names = [lead.header[i] for i in columns if lead.header[i]] if lead.header else []
    own = [label_key(name) for name in table.header or []]
    found = [[i for i, key in enumerate(own) if key == label_key(name)] for name in names]
    return tuple(dict.fromkeys(i for places in found for i in places)) if all(found) else ()


def _declared_labels(table: Table, texts: tuple[int, ...]) -> tuple[int, ...]:
    names = table.label_names or ()
    plain = [x for x in names if x.rpartition(".")[2] == "label"]
    usual = plain or [x for x in names if is_named(x, LABEL_NAMES) and table.text_name] or names
    name = usual[0] if len(usual) == 1 else None
    return tuple(i for i, x in enumerate(table.header or ()) if x == name and i not in texts)


def _texts_by_name(table: Table, labels: tuple[int, ...], values: _Values) -> tuple[int, ...]:
    """Find the text by its heading, and put a subject or a title before it."""
    header = {i: x for i, x in enumerate(table.header or ()) if i not in labels}
    if table.text_name:
        return tuple(i for i, name in header.items() if name == table.text_name)
    filled = {i: name for i, name in header.items() if i in values}
    titles = [i for i, x in filled.items() if is_named(x, TITLE_NAMES) and is_free_text(values[i])]
    found = [i for i, name in header.items() if label_key(name) == "text"] or [
        i
        for i, name in filled.items()
        if REPLY_NAMES.isdisjoint(words_in(name))
        and (
            is_named(name, TEXT_NAMES | {"description"}) and is_prose(values[i])
            if titles
            else is_named(name, TEXT_NAMES) and could_be_text(values[i], values)
        )
    ]
    return (*titles, *found) if len(found) == 1 else ()


def _labels_by_name(
    table: Table, free: _Values, texts: tuple[int, ...], values: _Values
) -> tuple[int, ...]:
    """Find the labels by their heading, which may repeat. pandas numbers repeats: `label.1`."""
    names = {
        i: re.sub(r"\.\d+$", "", x) for i, x in enumerate(table.header or ()) if i not in texts
    }
    usual = [
        i for i in free if is_named(names.get(i, ""), LABEL_NAMES) and could_be_labels(free[i])
    ]
    exact = [i for i, name in names.items() if label_key(name) == "label"]
    varied = [i for i in usual if len(free[i]) > 1]
    if varied and exact and all(len(values.get(i, ())) == 1 for i in exact):
        exact = []
    # One value is accepted only as a file of one class: not a flag, and with no better column.
    lone = [
        i
        for i in usual
        if not are_flags(free[i]) and not label_by_content(free, True, _filled(values))
    ]
    found = {label_key(names[i]) for i in exact or varied or lone}
    return tuple(i for i, name in names.items() if {label_key(name)} == found)


def _with_overflow(table: Table, label: int, values: _Values) -> tuple[int, ...]:
    """Add the columns without a heading in which a row's labels go on."""
    end, header = label + 1, table.header or [""] * table.width
    while end in values and not header[end] and values[end].keys() & values.get(label, {}).keys():
        end += 1
    return tuple(range(label, end))


def _names_for_numbers(table: Table, label: int, values: _Values) -> tuple[int, ...]:
    """Prefer a column such as `label_text` that names each class number."""
    if table.header and label in values and all(map(_CLASS_NUMBERS.fullmatch, values[label])):
        rows = [row for row in table.rows if len(row) == table.width]
        for i, column in values.items():
            named = not LABEL_NAMES.isdisjoint(words_in(table.header[i]))
            if named and not any(map(_CLASS_NUMBERS.fullmatch, column)):
                pairs = {(row[label], row[i]) for row in rows}
                if len(pairs) == len(dict(pairs)) == len({name for _, name in pairs}):
                    return (i,)
    return (label,)


def _check_there_is_a_choice(table: Table, chosen: set[int], has_labels: bool) -> None:
    if not has_labels and table.label_names == ():
        raise SkimError(
            f"{table.name} has no annotations with a class. Export the annotated tasks, or name "
            "a column of their data with --label-column."
        )
    if len(column_values(table).keys() | chosen) < 2:
        advice = (
            " If they are separated by something other than a comma, a semicolon, a tab or a bar, "
            "pass --separator."
        )
        raise SkimError(
            f"{table.name} has only one column with values, and each row needs a text and a "
            f"label.{advice * ('one column' in table.form or bool(table.separator))}"
        )


def _title(table: Table, i: int) -> str:
    return f"{i + 1} {table.header[i][:60]!r}" if table.header and table.header[i] else str(i + 1)


def _titles(table: Table, columns: Sequence[int]) -> str:
    return f"column{'s' * (len(columns) > 1)} {some([_title(table, i) for i in columns], 10)}"


def _listing(table: Table) -> str:
    entries = []
    for i in range(min(table.width, 30)):
        example = next((row[i] for row in table.rows if i < len(row) and row[i].strip()), "")
        shown = f"such as {example[:30]!r}" if example else "empty"
        entries.append(f"{_title(table, i)} ({shown})")
    return some(entries + [""] * (table.width - len(entries)), 30)
