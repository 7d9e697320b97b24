"""Writing the tables of `predict` and `suggest`. Each verb replaces only its own unchanged table.

A table is recognised by a checksum in the user's cache. Its headings would not do, because a table
in which someone has since filled in the labels has the same ones.
"""

import csv
import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from keras_skim.atomic import atomic_write
from keras_skim.data.tables.formulas import escaped
from keras_skim.errors import SkimError
from keras_skim.pretrained.cache import cache_folder

Verb = Literal["predict", "suggest"]
TABLE_SUFFIXES = (".csv", ".tsv")
_RECORD_FOLDERS = {"predict": "tables", "suggest": "suggestions"}


def table_text(rows: Iterable[Sequence[str]], separator: str) -> str:
    """Return rows as lines of CSV, with no cell that a spreadsheet would run as a formula."""
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(map(escaped, row) for row in rows)
    return out.getvalue()


def separator_for(target: Path, input_separator: str) -> str:
    """Return what to put between cells. Where Excel saves semicolons, it opens only those."""
    if target.suffix.lower() == ".tsv":
        return "\t"
    return ";" if input_separator == ";" else ","


def check_not_inputs(targets: Iterable[Path], sources: Iterable[str | Path]) -> None:
    """Refuse to write over an input under any of its names, or over what is no plain file."""
    read = {_identity(path) for path in map(Path, sources) if path.exists()}
    for target in targets:
        if target.exists() and (_identity(target) in read or not target.is_file()):
            raise SkimError(f"{target} is an input, or no plain file. Choose another --output.")


def check_replaceable(target: Path, verb: Verb) -> None:
    """Refuse a file that this verb did not write, or that has changed since."""
    if not target.exists() or not target.stat().st_size:
        return
    with suppress(OSError):
        if _record(target, verb).read_bytes() == _checksum(target):
            return
    raise SkimError(
        f"{target} exists, and {verb} did not write it, or it has been changed since. "
        "Choose another --output, or pass --overwrite to replace it."
    )


@contextmanager
def writing_table(target: Path, verb: Verb, overwrite: bool) -> Iterator[TextIO]:
    """Yield a file that becomes `target` once it is whole. An older one outlives a failure."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(target) as file:
            # Without the byte-order mark, Excel misreads everything beyond ASCII.
            text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
            yield text
            text.detach()
            if not overwrite:
                check_replaceable(target, verb)  # The run may have taken hours.
    except OSError as error:
        raise SkimError(f"Cannot write {target}: {error.strerror or error}.") from error
    with suppress(OSError):  # Without a cache, replacing this table will take --overwrite.
        (record := _record(target, verb)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.write_bytes(_checksum(target))


def _identity(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino


def _record(target: Path, verb: Verb) -> Path:
    name = hashlib.sha256(os.fsencode(target.resolve())).hexdigest()
    return cache_folder() / _RECORD_FOLDERS[verb] / name


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
