"""JSON Lines, and lists of records, as tables."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from keras_skim.data.cells import as_cell
from keras_skim.data.files import TextFile, lines_of
from keras_skim.data.formats.annotations import annotated, plain_records
from keras_skim.data.formats.documents import records_in
from keras_skim.data.formats.nested import flat, is_group
from keras_skim.data.limits import check_shape
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.table import Table, as_table, continued
from keras_skim.errors import SkimError
from keras_skim.terminal import some

_JSON = re.compile(r"""\s*+((\[\s*+)?\{|\[\s*+\[)\s*+("|'\w+': )""")
_NESTED = {list, dict}
_decode = json.JSONDecoder(strict=False).decode


class Schema:
    """The keys of a file's records, which become its columns. Inner ones are `outer.inner`."""

    def __init__(self, name: str) -> None:
        self.name, self.tool, self._text_name = name, "", ""
        self.keys: dict[str, Any] = {}
        self._label_keys: dict[str, Any] = {}
        self._list_keys: set[str] = set()

    def add(self, record: dict[str, Any]) -> dict[str, Any]:
        """Note a record's keys, and return it flattened."""
        if found := annotated(record):
            self.tool, record = found.tool, flat(found.fields) | found.labels
            self._text_name = found.text_name
            self._label_keys |= found.labels
        elif dict in map(type, record.values()):
            record = flat(record)
        if not _NESTED.isdisjoint(map(type, record.values())):
            self._list_keys.update(key for key, x in record.items() if type(x) in _NESTED)
        if not record.keys() <= self.keys.keys():
            self.keys |= dict.fromkeys(record)
            check_shape(self.name, len(self.keys))
        return record

    def table(self, records: Iterable[dict[str, Any]], form: str) -> Table:
        """Return records as rows."""
        flattened = [self.add(record) for record in records]
        keys = list(self.keys) or ["text"]
        check_shape(self.name, len(keys), len(flattened), sum(map(len, flattened)))
        rows = [
            [as_cell(record[key]) if key in record else "" for key in keys] for record in flattened
        ]
        lists = frozenset(i for i, key in enumerate(keys) if key in self._list_keys)
        table = Table(self.name, form, [*map(as_cell, keys)], rows, len(keys), list_columns=lists)
        if self.tool:
            form, labels = f"{self.tool}, {form}", tuple(self._label_keys)
            return replace(table, form=form, label_names=labels, text_name=self._text_name)
        return table


def looks_like_json(start: str) -> bool:
    """Tell whether a file starts with a JSON object, or a list of records."""
    return _JSON.match(start) is not None


def json_tables(text: TextFile, options: ReadOptions) -> Iterator[Table]:
    """Yield JSON Lines a part at a time. One JSON document is read whole."""
    first, _, rest = text.start.lstrip().partition("\n")
    if rest.strip() and (record := _record(first)) is not None:
        if not is_group(record):
            return _line_tables(text, options, "")
        lines = [x.rstrip(", ") for x in lines_of(text.whole()) if x.strip()]
        content = f"[{','.join(lines)}]"
    else:
        content = text.whole()
    try:
        document = _decode(content)
    except (ValueError, RecursionError) as error:  # It may be JSON Lines with a bad first line.
        return _line_tables(text, options, f" ({str(error)[:100]})")
    return iter([document_table(document, text.name, len(content), f"JSON, {text.form}", options)])


def document_table(document: Any, name: str, size: int, form: str, options: ReadOptions) -> Table:
    """Return the records of a parsed JSON or YAML document of `size` characters."""
    found, layout = records_in(document, name, size, options)
    table = _table(
        dict(enumerate(found.records, 1)), Schema(name), None, f"{form}, {layout}", options
    )
    labels = found.label_names or table.label_names
    return replace(
        table, path=found.path, text_name=found.text_name or table.text_name, label_names=labels
    )


def _line_tables(text: TextFile, options: ReadOptions, cause: str) -> Iterator[Table]:
    """Read the file twice, because a key may first appear on its last line."""
    schema, lines, good = Schema(text.name), 0, 0
    for part in text:
        for record in map(_record, filter(str.strip, lines_of(part))):
            lines, good = lines + 1, good + (record is not None)
            if isinstance(record, dict):
                schema.add(record)
        if good < lines / 2:
            break
    if good < lines / 2 or (cause and lines and not schema.keys):
        raise SkimError(
            f"{text.name} is not valid JSON or JSON Lines{cause}. "
            'Mend it, or write one object a line, such as {"text": "Great", "label": "good"}.'
        )
    first, line = None, 1
    for part in text:
        numbered = {n: _record(x) for n, x in enumerate(lines_of(part), line) if x.strip()}
        line += part.count("\n")
        if numbered or not lines:
            yield (table := _table(numbered, schema, first, f"JSON Lines, {text.form}", options))
            first = first or replace(table, rows=[], unread={})


def _table(
    numbered: dict[int, Any], schema: Schema, first: Table | None, form: str, options: ReadOptions
) -> Table:
    """Make a table of objects or, where there are none, of lists or bare texts."""
    has_objects = schema.keys or dict in map(type, numbered.values())
    kinds: tuple[type, ...] = (dict,) if has_objects else (list, str)
    numbers = [number for number, value in numbered.items() if isinstance(value, kinds)]
    values = [numbered[number] for number in numbers]
    if has_objects:
        table = replace(schema.table(values, form), numbers=numbers)
    elif values and all(isinstance(value, str) for value in values) and not first:
        table = Table(schema.name, form, ["text"], [[as_cell(v)] for v in values], 1)
    else:
        values = [[value] if isinstance(value, str) else value for value in values]
        rows = [list(map(as_cell, row)) for row in values]
        table = (
            continued(first, rows, numbers)
            if first
            else as_table(rows, schema.name, form, options, numbers=numbers)
        )
        lists = (i for row in values for i, x in enumerate(row) if type(x) in _NESTED)
        table = replace(table, list_columns=table.list_columns.union(lists))
    if bad := [number for number, value in numbered.items() if not isinstance(value, kinds)]:
        where = "on lines" if form.startswith("JSON Lines") else "at positions"
        note = f"{schema.name}: no JSON record {where} {some(bad)}."
        return replace(table, unread={"not a JSON record": len(bad)}, notes=(*table.notes, note))
    return table


def _record(line: str) -> Any:
    """Parse a line as an object, a list or a text. Return None for anything else."""
    try:
        value = _decode(line.rstrip(", "))
    except (ValueError, RecursionError):
        return None
    if isinstance(value, list):
        return plain_records(value)[0]
    return value if isinstance(value, dict | str) else None
