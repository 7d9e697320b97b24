"""One file, in whichever format it has."""

from collections.abc import Collection
from pathlib import Path

from keras_skim.data import sst
from keras_skim.data.delimited import read_delimited
from keras_skim.data.files import decode, read_bytes, suffix_of
from keras_skim.data.headers import Table
from keras_skim.data.records import looks_like_fasttext, looks_like_json, read_fasttext, read_json
from keras_skim.data.rows import DataSet
from keras_skim.data.workbooks import read_workbook
from keras_skim.errors import SkimError

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_ZIP = b"PK\x03\x04"
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF file",
}


def read_labelled(path: Path, columns: Collection[str | None] = ()) -> Table | DataSet:
    """Read a file by its content: trees as a data set, and anything else as a table.

    Args:
        path: The file, which may be gzipped.
        columns: Names or positions of columns that will be asked for. Names help find the header.
    """
    raw, wanted = read_bytes(path), column_names(columns)
    if is_workbook(raw, path.name):
        return read_workbook(raw, path.name, wanted)
    content, encoding = decode(raw, path.name)
    if sst.looks_like_trees(content):
        return sst.read_trees(content, path.name)
    if is_json(path, content):
        return read_json(content, path.name, encoding, wanted)
    if looks_like_fasttext(content):
        return read_fasttext(content, path.name, encoding)
    return read_delimited(content, path.name, encoding, wanted)


def is_workbook(start: bytes, name: str) -> bool:
    """Tell an xlsx file from text by its first bytes, and refuse other formats by name."""
    for mark, kind in _UNREAD.items():
        if start.startswith(mark):
            raise SkimError(f"{name} is {kind}, which cannot be read. Save it as CSV or xlsx.")
    return start.startswith(_ZIP)


def is_json(path: Path, start: str) -> bool:
    """Tell whether a file is JSON or JSON Lines."""
    return looks_like_json(start) or suffix_of(path) in _JSON_SUFFIXES


def column_names(columns: Collection[str | None]) -> list[str]:
    """Return those of the asked columns that are names, and not positions."""
    return [str(column) for column in columns if column and not str(column).isdecimal()]
