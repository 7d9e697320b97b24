"""Which columns hold the texts and which the labels."""

import re
from collections.abc import Collection
from dataclasses import replace

from keras_skim.data.labels.splitting import are_flags, is_missing
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables import content
from keras_skim.data.tables.content import Values, column_values
from keras_skim.data.tables.headers import (
    LABEL_NAMES,
    TEXT_NAMES,
    TITLE_NAMES,
    is_named,
    is_reply,
    words_in,
)
from keras_skim.data.tables.naming import Columns, listing, matching, positions
from keras_skim.data.tables.table import Table
from keras_skim.data.tables.verdicts import bookkeeping_columns, is_suggestions
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key

_CLASS_NUMBERS = re.compile(r"[-\d\[\],. ]+")
_Chosen = tuple[int, ...]


def choose_columns(table: Table, options: ReadOptions, labelled: bool = True) -> Columns:
    """Take the columns that the user names, then the format, then the header, then the content.

    Unless the table must be `labelled`, it may have no label column.
    """
    if is_suggestions(table):  # The options describe the user's own files.
        return Columns((0,), (1,))
    filled, values = any(map(any, table.rows)), _candidates(table)
    if labelled and not filled:
        raise SkimError(f"{table.name} has a header and no rows. Export the rows too.")
    texts, named = _named_by_user(table, options, labelled)
    labels = named or _declared_labels(table, texts)
    texts = texts or _texts_by_name(table, _without(values, labels), labels)
    if not labels and table.label_names is None:
        labels = _labels_by_name(table, values, texts)
    if labelled and not (texts and named):
        _check_could_have_labels(table, values, texts, labels)
    if not texts:  # A lone column is the texts, whatever it is called.
        others = _without(values, labels) or ({} if labelled else values)
        texts = content.text_by_content(others, not labels) if filled else (0,)
    if not labels and table.label_names is None:
        labels = content.label_by_content(values, texts, bool(table.header))
    if len(labels) == 1 and not named:
        labels = _names_for_numbers(table, _without(values, texts), labels[0])
    if len(labels) == 1 and (table.header or not named):
        labels = _with_overflow(table, _without(values, texts), labels[0], bool(named))
    if missing := ["text"] * (not texts) + ["label"] * (labelled and not labels):
        raise SkimError(
            f"Cannot tell which column of {table.name} holds the {' and which the '.join(missing)}."
            f" Pass {' and '.join(f'--{role}-column' for role in missing)}, once for each column, "
            f"with a name or a position from: {listing(table)}."
        )
    return Columns(texts, tuple(i for i in labels if i not in texts))


def columns_like(
    table: Table, lead: Table, columns: Columns, options: ReadOptions, known: Collection[str] | None
) -> Columns:
    """Choose a later file's columns as the first file's, whose labels are `known` if needed.

    They are found by name, or by position where a file has no header, or else as in a lone file.
    """
    texts, labels = (_same_headings(table, lead, chosen) for chosen in columns)
    if texts and (labels or known is None):
        return Columns(texts, labels)
    if table.width == lead.width and not (table.header and lead.header):
        found = {x for i in columns.labels for x in column_values(table).get(i, ())}
        if options.text_columns if known is None else found.intersection([*known, "-1"]):
            return columns
    text, label = (
        names if all(matching(table, name) for name in names) else ()
        for names in (options.text_columns, options.label_columns)
    )
    own = replace(options, text_column=text, label_column=label)
    return choose_columns(table, own, labelled=known is not None)


def _candidates(table: Table) -> Values:
    """Leave out the columns that `predict` or an annotation tool added."""
    header = table.header or [""] * table.width
    added = bookkeeping_columns(header)
    return {
        i: values
        for i, values in column_values(table).items()
        if header[i] not in added and not label_key(header[i]).startswith("predicted_")
    }


def _without(values: Values, taken: Collection[int]) -> Values:
    return {i: column for i, column in values.items() if i not in taken}


def _named_by_user(table: Table, options: ReadOptions, labelled: bool) -> Columns:
    usual = options.usual_text_columns
    usual = usual if set(usual) <= set(table.header or ()) else ()
    texts = positions(table, options.text_columns or usual, "--text-column")
    wanted = [name for name in options.label_columns if labelled or matching(table, name)]
    labels = positions(table, wanted, "--label-column")
    if set(texts) & set(labels):
        raise SkimError("--text-column and --label-column name the same column. Change one.")
    return Columns(texts, labels)


def _same_headings(table: Table, lead: Table, columns: _Chosen) -> _Chosen:
    """Return where a table has these columns of another, or nothing unless it has them all."""
    names = [lead.header[i] for i in columns if lead.header[i]] if lead.header else []
    own = [label_key(name) for name in table.header or []]
    found = [[i for i, key in enumerate(own) if key == label_key(name)] for name in names]
    return tuple(dict.fromkeys(i for places in found for i in places)) if all(found) else ()


def _declared_labels(table: Table, texts: _Chosen) -> _Chosen:
    """Return the label column that the format names, if it leaves no choice."""
    names = table.label_names or ()
    plain = [x for x in names if x.rpartition(".")[2] == "label"]
    found = plain or [x for x in names if is_named(x, LABEL_NAMES) and table.text_name] or names
    return tuple(i for i, x in enumerate(table.header or ()) if [x] == [*found] and i not in texts)


def _texts_by_name(table: Table, values: Values, labels: _Chosen) -> _Chosen:
    """Find the text by its heading, and put a subject or a title before it."""
    names = {i: x for i, x in enumerate(table.header or ()) if i not in labels}
    if table.text_name:
        return tuple(i for i, name in names.items() if name == table.text_name)
    filled = {i: x for i, x in names.items() if i in values and not is_reply(x)}
    bodies = [i for i, x in filled.items() if is_named(x, {"body", "description"})]
    # Beside a column `text`, a `subject` that repeats is a category. Beside a `body` it is not.
    title = [
        i
        for i, x in filled.items()
        if is_named(x, TITLE_NAMES) and not content.is_key(values[i])
        if bodies or content.is_free_text(values[i])
    ][:1]
    usual = [i for i, x in filled.items() if is_named(x, TEXT_NAMES) or (title and i in bodies)]
    found = [i for i, x in names.items() if label_key(x) == "text"] or [
        i
        for i in usual
        if (content.is_prose(values[i]) if title else content.could_be_text(values[i], values))
    ]
    return (*title, *found) if len(found) == 1 else ()


def _labels_by_name(table: Table, values: Values, texts: _Chosen) -> _Chosen:
    """Find the labels by their heading, which may repeat."""
    names = {i: label_key(x) for i, x in enumerate(table.header or ()) if i not in texts}
    usual = [i for i in names if i in values and is_named((table.header or [])[i], LABEL_NAMES)]
    usual = [i for i in usual if content.could_be_labels(values[i])]
    exact = [i for i, name in names.items() if name == "label"]
    found = [i for i in exact if len(values.get(i, ())) != 1] or [
        i for i in usual if len(values[i]) > 1
    ]
    # A column of one value is the labels only in a file of one class, with no better column.
    if not found and not (usual and content.label_by_content(values, texts, True)):
        found = exact or [i for i in usual if not are_flags(values[i])]
    return tuple(i for i, name in names.items() if {name} == {names[j] for j in found})


def _with_overflow(table: Table, values: Values, label: int, named: bool) -> _Chosen:
    """Add the columns in which some rows' labels go on: `label_2`, or one with no heading."""
    stems = [re.sub(r"[ ._]?\d+$", "", name) for name in table.header or [""] * table.width]
    end = label + 1
    while label in values and end in values:
        alike = values[end].keys() & values[label].keys() or content.repeats(values[end])
        follows = stems[end] == stems[label] and not named if stems[end] else alike
        if not follows or values[end].total() >= values[label].total():
            break
        end += 1
    return tuple(range(label, end))


def _names_for_numbers(table: Table, values: Values, label: int) -> _Chosen:
    """Prefer a column such as `label_text` that names each class number."""
    numbers = [x for x in values.get(label, ()) if not is_missing(x)]
    if table.header and numbers and all(map(_CLASS_NUMBERS.fullmatch, numbers)):
        for i, column in values.items():
            named = not LABEL_NAMES.isdisjoint(words_in(table.header[i]))
            if named and not any(map(_CLASS_NUMBERS.fullmatch, column)):
                cells = {(row[label], row[i]) for row in table.rows if len(row) == table.width}
                pairs = {(x, label_key(y)) for x, y in cells if _CLASS_NUMBERS.fullmatch(x) and y}
                if len(pairs) == len(dict(pairs)) == len({name for _, name in pairs}):
                    return (i,)
    return (label,)


def _check_could_have_labels(table: Table, values: Values, texts: _Chosen, labels: _Chosen) -> None:
    """Refuse a table in which no choice of columns would give labels."""
    if not labels and table.label_names == ():
        raise SkimError(
            f"{table.name} has no annotations with a class. Export the annotated tasks, or name "
            "a column of their data with --label-column."
        )
    replies = [values[i] for i in labels if table.text_name == "user" and i in values]
    if any(column.total() >= 10 and len(column) > 0.9 * column.total() for column in replies):
        raise SkimError(
            f"The assistant's replies in {table.name} hardly ever repeat, so they are not labels. "
            'Give each record a "label", or use a log in which each reply names a class.'
        )
    if len(column_values(table).keys() | {*texts, *labels}) < 2:
        message = (
            f"{table.name} has only one column with values, and each row needs a text and a label."
        )
        if table.separator or table.form.startswith("one column"):
            message += (
                " If they are separated by something other than a comma, a semicolon, a tab or a "
                "bar, pass --separator."
            )
        raise SkimError(message)
