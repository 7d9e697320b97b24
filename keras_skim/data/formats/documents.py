"""Where the records are in one JSON document, such as those that pandas' `to_json` writes."""

from collections.abc import Collection
from typing import Any

from keras_skim.data.cleaning import some
from keras_skim.data.formats.annotations import annotated
from keras_skim.data.limits import check_shape
from keras_skim.data.tables.headers import TEXT_NAMES, is_named
from keras_skim.errors import SkimError


def records_in(document: Any, name: str) -> tuple[list[Any], str]:
    """Return a document's records, and the name of its layout.

    Raises:
        SkimError: If it holds several lists of records, or none.
    """
    if isinstance(document, list):
        return document, "a JSON list"
    if not isinstance(document, dict) or not document:
        raise SkimError(f"{name} holds no records. Write one JSON object a line.")
    texts = [key for key, value in document.items() if isinstance(value, str)]
    keys = [key for key, value in document.items() if _is_list_of(value, dict | list)]
    # In {"message": "ok", "data": [...]} the message is not the text.
    if annotated(document) or "text" in texts or (_names_text(texts) and not keys):
        return [document], "one JSON object"
    if found := _pandas_records(document, name):
        return found
    if len(keys) == 1:
        return document[keys[0]], f"a JSON list under the key {keys[0]!r}"
    if keys:
        raise SkimError(
            f"{name} has records under several keys ({some(list(map(repr, keys)))}). Save each key "
            "as a file, such as train.json, valid.json and test.json, and pass their folder."
        )
    inner = [value for value in document.values() if isinstance(value, dict)]
    lists = [value for item in inner for value in item.values() if isinstance(value, list)]
    if lists or (not texts and any(isinstance(value, list) for value in document.values())):
        raise SkimError(
            f"The records of {name} are nested in a way that is not read. "
            'Write one object a line, such as {"text": "Great app", "label": "positive"}.'
        )
    return [document], "one JSON object"


def _pandas_records(document: dict[str, Any], name: str) -> tuple[list[Any], str] | None:
    """Read each `orient` that gives an object. `records` and `values` give plain lists."""
    match document:
        case {"columns": list(columns), "data": list(data)} if _is_list_of(data, list):
            names = list(map(str, columns))
            return [dict(zip(names, row, strict=False)) for row in data], "pandas' JSON (split)"
        case {"schema": {"fields": _}, "data": list(data)}:
            return data, "pandas' JSON (table)"
    values = list(document.values())
    if all(map(str.isdecimal, document)) and _is_list_of(values, str | None):
        return [{"text": value} for value in values], "pandas' JSON (a Series)"
    if _is_list_of(values, list) and len(set(map(len, values))) == 1 and _names_text(document):
        rows = zip(*values, strict=True)
        return [dict(zip(document, row, strict=True)) for row in rows], "a JSON object of columns"
    if not _is_list_of(values, dict):
        return None
    if any(_is_list_of(cell, dict) for cell in values[0].values()) and len(values) == 1:
        return None
    outer, inner = document.keys(), dict.fromkeys(key for value in values for key in value)
    even = all(len(value) == len(inner) for value in values)
    if not (even or _names_text(outer) or _names_text(inner)):
        return None
    if _row_likeness(outer) > _row_likeness(inner):
        return values, "pandas' JSON (index)"
    check_shape(name, len(outer), len(inner), sum(map(len, values)))
    records = [{key: document[key].get(row) for key in outer} for row in inner]
    return records, "pandas' JSON (columns)"


def _row_likeness(keys: Collection[str]) -> tuple[bool, bool, int]:
    """Rank keys as an index: they name no text, are numbers, and outnumber the columns."""
    return not _names_text(keys), all(map(str.isdecimal, keys)), len(keys)


def _names_text(keys: Collection[str]) -> bool:
    return any(is_named(key, TEXT_NAMES) for key in keys)


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, kind) for x in value)
