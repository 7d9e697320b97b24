"""`--labels`: the labels' names, and what each one means."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike

from keras_skim.data.cells import as_cell
from keras_skim.data.formats.detection import read_tables
from keras_skim.data.read_options import AUTOMATIC, ReadOptions
from keras_skim.errors import SkimError, checked_path, wrong_type
from keras_skim.terminal import note
from keras_skim.text.labels import label_key

_COLUMNS = ("label", "description")
_MOST_CHARS = 2_000
_SPACED_HEADER = re.compile(
    r"(?:label|description) ?([,;|]) +(?:label|description) *", re.IGNORECASE
)
_BLANK = re.compile(r"\s*(```\w*)?\s*")  # Or the fence around a table from a chat.


def descriptions_of(given: object, options: ReadOptions = AUTOMATIC) -> dict[str, str]:
    """Return each label with its description or "", from a file, a dict or a list of names.

    Example:
        >>> descriptions_of(["late", "broken"])
        {'late': '', 'broken': ''}
    """
    pairs: Iterable[tuple[object, object]]
    if isinstance(given, str | PathLike):
        pairs = _read(given, options)
    elif isinstance(given, Mapping):
        pairs = given.items()
    elif isinstance(given, Iterable) and not hasattr(given, "columns"):
        pairs = ((name, "") for name in given)
    else:
        raise wrong_type("The labels", "a file, a list or a dict from label to description", given)
    found: dict[str, tuple[str, str]] = {}
    for label, description in ((as_cell(a).strip(), as_cell(b).strip()) for a, b in pairs):
        key = label if options.keep_label_case else label_key(label)
        if not label:
            raise SkimError(f"The description {description[:60]!r} has no label.")
        if key in found and found[key][1] != description:
            raise SkimError(f"The label {label[:60]!r} has two descriptions. Keep one.")
        if len(label + description) > _MOST_CHARS:
            raise SkimError(
                f"{label[:60]!r} and its description have over {_MOST_CHARS:,} characters."
            )
        found.setdefault(key, (label, description))
    return dict(found.values())


def _read(source: "str | PathLike[str]", options: ReadOptions) -> list[tuple[str, str]]:
    """Read the two columns by name, or a file with no header and only names."""
    path = checked_path(source, "--labels")
    if not path.exists() or path.is_dir():
        raise SkimError(f"There is no file {str(source)!r}. --labels takes a table.")
    own = replace(AUTOMATIC, encoding=options.encoding)
    tables = list(read_tables(path, own))
    # With a space after each separator, the lines pass for sentences.
    if tables[0].rows and (named := _SPACED_HEADER.fullmatch("".join(tables[0].rows[0]))):
        tables = list(read_tables(path, replace(own, separator=named[1])))
    lines = (row for table in tables for row in table.rows)
    first, rows = tables[0], [row for row in lines if not _BLANK.fullmatch("".join(row))]
    for table in tables:
        if table.unread:
            raise SkimError(f"{table.notes[-1]} Mend or remove them.")
    header = [*map(label_key, first.header or ())]
    if "label" not in header and rows and "label" in map(label_key, rows[0]):
        header, rows = [*map(label_key, rows[0])], rows[1:]
    if "label" not in header and first.width == 1:
        header = ["label"]
    if "label" not in header or (len([*filter(None, header)]) > 1 and "description" not in header):
        raise SkimError(f"{path.name} needs a header that names its columns: label,description")
    width, pairs = max(len(header), 1), []
    for row in rows:
        # A last column of descriptions may hold separators that nobody put in quotes.
        if any(row[width:]) and header[-1] != "description":
            raise SkimError(f"The row of {row[0][:60]!r} in {path.name} has too many cells.")
        cells = [*row[: width - 1], first.separator.join(row[width - 1 :]).rstrip(first.separator)]
        by_name = dict(zip(header, cells, strict=False))
        pairs.append((by_name.get(_COLUMNS[0], ""), by_name.get(_COLUMNS[1], "")))
    described = sum(bool(description) for _, description in pairs)
    note(f"{path.name}: {len(pairs):,} labels, {described:,} with a description.")
    return pairs
