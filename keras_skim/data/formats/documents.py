"""Where the records are in one JSON or YAML document, such as those that pandas writes."""

from collections.abc import Collection
from typing import Any

from keras_skim.data.formats.annotations import annotated, plain_records
from keras_skim.data.formats.nested import Nested, nested_records
from keras_skim.data.limits import check_shape
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.headers import LABEL_NAMES, TEXT_NAMES, is_named, names_both
from keras_skim.errors import SkimError


def records_in(document: Any, name: str, size: int, options: ReadOptions) -> tuple[Nested, str]:
    """Return the records of a document of `size` characters, and the name of its layout.

    Raises:
        SkimError: If it holds several lists of records, or none.
    """
    if not isinstance(document, list | dict) or document == {}:
        raise SkimError(f"{name} holds no records. Write one JSON object a line.")
    if isinstance(document, list):
        document = [record for value in document for record in plain_records(value)]
        if not (document and type(document[0]) is dict) or annotated(document[0]):
            return Nested(document), "a list"
    else:
        texts = [key for key, value in document.items() if isinstance(value, str)]
        # In {"message": "ok", "data": [...]} the message is not the text.
        has_records = any(_is_list_of(value, dict | list) for value in document.values())
        if annotated(document) or "text" in texts or (_names_text(texts) and not has_records):
            return Nested([document]), "one object"
        if found := _pandas_records(document, name):
            return Nested(found[0]), found[1]
    if nested := nested_records(document, name, size, options):
        records = [record for value in nested.records for record in plain_records(value)]
        layout = f"a list under {nested.path!r}" if nested.path else "a list"
        return nested._replace(records=records), layout
    return Nested([document]), "one object"


def _pandas_records(document: dict[str, Any], name: str) -> tuple[list[Any], str] | None:
    """Read each `orient` that gives an object. `records` and `values` give plain lists."""
    match document:
        case {"columns": list(columns), "data": list(data)} if _is_list_of(data, list):
            names = list(map(str, columns))
            return [dict(zip(names, row, strict=False)) for row in data], "pandas' layout (split)"
        case {"schema": {"fields": _}, "data": list(data)}:
            return data, "pandas' layout (table)"
    values = list(document.values())
    if all(map(str.isdecimal, document)) and _is_list_of(values, str | None):
        return [{"text": value} for value in values], "pandas' layout (a Series)"
    if _is_list_of(values, str) and len(set(values)) <= len(values) / 2:
        records = [{"text": text, "label": label} for text, label in document.items()]
        return records, "an object from text to label"
    if _is_list_of(values, list) and _are_columns(document):
        rows = zip(*values, strict=True)
        return [dict(zip(document, row, strict=True)) for row in rows], "an object of columns"
    if not _is_list_of(values, dict):
        return None
    if any(_is_nested(key, cell) for value in values for key, cell in value.items()):
        return None
    outer, inner = document.keys(), dict.fromkeys(key for value in values for key in value)
    even = all(len(value) == len(inner) for value in values)
    if not (even or _names_text(outer) or _names_text(inner)):
        return None
    if _row_likeness(outer) > _row_likeness(inner):
        return values, "pandas' layout (index)"
    check_shape(name, len(outer), len(inner), sum(map(len, values)))
    records = [{key: document[key].get(row) for key in outer} for row in inner]
    return records, "pandas' layout (columns)"


def _are_columns(lists: dict[str, list[Any]]) -> bool:
    """Tell lists that are a table's columns from lists of examples that are keyed by label."""
    values = list(lists.values())
    if len(set(map(len, values))) > 1 or _is_list_of(values[0], dict):
        return False
    distinct = min(len(set(map(str, column))) for column in values) / (len(values[0]) or 1)
    named = len(lists) == 1 or "text" in lists or names_both([*lists])
    return distinct <= 0.5 or (_names_text(lists) and (named or distinct < 1))


def _is_nested(key: str, cell: Any) -> bool:
    """Tell whether a cell holds more than a DataFrame's does: records, or a list of examples."""
    if isinstance(cell, dict):
        return any(isinstance(value, list) for value in cell.values())
    if not isinstance(cell, list) or key.isdecimal():
        return False
    return dict in map(type, cell) or not is_named(key, LABEL_NAMES)


def _row_likeness(keys: Collection[str]) -> tuple[bool, bool, int]:
    """Rank keys as an index: they name no text, are numbers, and outnumber the columns."""
    return not _names_text(keys), all(map(str.isdecimal, keys)), len(keys)


def _names_text(keys: Collection[str]) -> bool:
    return any(is_named(key, TEXT_NAMES) for key in keys)


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, kind) for x in value)
