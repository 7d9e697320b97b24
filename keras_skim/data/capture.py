"""A capture: the texts that a server was sent, as one file of JSON lines.

Each batch is one append that starts with a line break. So several workers can share the file, and
a line that was cut by a kill or a full disk spoils no other. Every line carries a mark, so that a
capture is still recognised after it is renamed, split, sorted or joined to another file.
"""

import codecs
import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from keras_skim.data.files import ByteFile, opened
from keras_skim.data.limits import MAX_LINE_CHARS
from keras_skim.errors import SkimError
from keras_skim.text.encoding import MAX_CHARS, without_surrogates

FILE = "keras_skim-capture.jsonl"
MARK = "keras_skim_capture"
_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_FLAGS |= getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
_quote = json.JSONEncoder(ensure_ascii=False).encode


class Capture:
    """Writes texts to a folder that only its owner can read, up to `limit` bytes."""

    def __init__(self, folder: Path, limit: int) -> None:
        self.folder, self.limit, self._file = folder, limit, str(folder.absolute() / FILE)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not Path(self._file).exists() and not all(map(is_capture_file, folder.iterdir())):
                raise SkimError(f"{folder} holds other files. Give --capture a folder of its own.")
            folder.chmod(0o700)
            os.close(os.open(self._file, _FLAGS, 0o600))
            Path(self._file).chmod(0o600)
        except OSError as error:
            raise SkimError(f"Cannot capture in {folder}: {error.strerror or error}.") from error

    def add(self, texts: Sequence[str]) -> Literal["kept", "over_limit", "disk_error"]:
        """Append texts, and say what became of them. It never raises.

        The file is open only while it is written, because Windows cannot move an open file.
        """
        quoted = (_quote(without_surrogates(text[:MAX_CHARS])) for text in texts)
        content = "".join(f'\n{{"text": {text}, "{MARK}": true}}' for text in quoted).encode()
        with suppress(OSError), io.FileIO(os.open(self._file, _FLAGS, 0o600), "a") as file:
            if file.tell() + len(content) > self.limit:
                return "over_limit"
            if file.write(content) == len(content):
                return "kept"
        return "disk_error"


def is_capture(file: ByteFile) -> bool:
    """Tell whether a file holds captured texts. A copy to which labels were added does not.

    Version 0.4.0 wrote no mark. Its captures start with a blank line, which other JSON Lines files
    do not, and their records have no key but `text`.
    """
    if file.name == FILE:
        return True
    start = [*islice(_lines(file), 50)]
    keys = {tuple(record) for record in map(_record, start) if record}
    if not any("text" in names for names in keys):
        return False
    marked = (_record(line) for line in _lines(file) if MARK in line)
    unmarked = start[0] == "\n" and keys == {("text",)}
    return unmarked or any(record.keys() == {"text", MARK} for record in marked)


def is_capture_file(path: Path) -> bool:
    """Tell whether a path is a plain file that holds captured texts."""
    with suppress(SkimError):
        if path.is_file():
            with opened(path) as file:
                return is_capture(file)
    return False


def read_capture(file: ByteFile) -> tuple[list[str], str]:
    """Return a capture's different texts, and a note on how many there were."""
    values = [_record(line).get("text") for line in _lines(file) if line.strip()]
    texts = [without_surrogates(value) for value in values if isinstance(value, str)]
    distinct = [text for text in dict.fromkeys(texts) if text.strip()]
    note = f"{file.name}: {len(texts):,} captured texts, {len(distinct):,} of them different."
    if cut := len(values) - len(texts):
        note += f" Lines that were cut short, left out: {cut:,}."
    return distinct, note


def refusal(name: object) -> SkimError:
    """Return the error for a capture that was given where labels or a fair sample are needed."""
    return SkimError(
        f"{name} is a capture. It has no labels and only the hard texts, so it is no sample of "
        "traffic, and can set no threshold or promise. Pass it to train as --unlabelled. If serve "
        "--capture did not write these texts, remove the file's blank first line."
    )


def _lines(file: ByteFile) -> Iterator[str]:
    """Yield the lines, even if one was cut inside a character. PowerShell saves UTF-16."""
    wide = file.rewound().read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = io.TextIOWrapper(file.rewound(), "utf-16" if wide else "utf-8-sig", "replace")
    try:
        yield from iter(partial(text.readline, MAX_LINE_CHARS), "")
    finally:
        text.detach()


def _record(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line.lstrip("\ufeff")), dict):
            return record
    return {}
