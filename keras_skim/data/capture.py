"""A capture folder: the texts that a server was sent, as one file of JSON lines.

Each batch is one append that starts with a line break. So several workers can share the file, and
a line that was cut by a kill or a full disk spoils no other.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Literal

from keras_skim.errors import SkimError, checked_path
from keras_skim.terminal import note
from keras_skim.text.encoding import MAX_CHARS, without_surrogates

FILE = "keras_skim-capture.jsonl"
_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_FLAGS |= getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
_quote = json.JSONEncoder(ensure_ascii=False).encode


class Capture:
    """Writes to a folder that only its owner can read, up to `limit` bytes.

    Example:
        Capture(Path("captured"), limit=10**8).add(["It used to be good"])  # "kept"
    """

    def __init__(self, folder: Path, limit: int) -> None:
        self.folder, self.limit, self._file = folder, limit, str(folder.absolute() / FILE)
        self._open: FileIO | None = None
        self._until = 0.0
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not is_capture(folder) and any(folder.iterdir()):
                raise SkimError(f"{folder} holds other files. Give --capture a folder of its own.")
            folder.chmod(0o700)
            os.close(os.open(self._file, _FLAGS, 0o600))
            Path(self._file).chmod(0o600)
        except OSError as error:
            raise SkimError(f"Cannot capture in {folder}: {error.strerror or error}.") from error

    def add(self, texts: Sequence[str]) -> Literal["kept", "over_limit", "disk_error"]:
        """Append texts, and say what became of them. It never raises. Call it from one thread."""
        quoted = (_quote(without_surrogates(text[:MAX_CHARS])) for text in texts)
        content = "".join(f'\n{{"text": {text}}}' for text in quoted).encode()
        with suppress(OSError):
            file = self._opened()
            if file.seek(0, os.SEEK_END) + len(content) > self.limit:
                return "over_limit"
            if file.write(content) == len(content):
                return "kept"
        return "disk_error"

    def _opened(self) -> FileIO:
        """Open the file again each second, so that it can be moved or deleted meanwhile."""
        if self._open is None or time.monotonic() > self._until:
            older, self._open = self._open, None
            if older:
                older.close()
            self._open = FileIO(os.open(self._file, _FLAGS, 0o600), "a")
            self._until = time.monotonic() + 1
        return self._open


def is_capture(source: str | Path) -> bool:
    """Tell whether a path is a capture folder, or its file."""
    path = checked_path(source, "The data")
    return path.name == FILE or os.path.isfile(path / FILE)  # noqa: PTH113  (Names may be long.)


def read_capture(source: str | Path) -> list[str]:
    """Return a capture's different texts, and say how many there were."""
    path, texts, cut = checked_path(source), [], 0
    with (path if path.name == FILE else path / FILE).open("rb") as file:
        for line in filter(bytes.strip, file):
            try:
                texts.append(without_surrogates(json.loads(line)["text"]))
            except (ValueError, LookupError, TypeError, RecursionError):
                cut += 1
    distinct = [text for text in dict.fromkeys(texts) if text.strip()]
    damaged = f" Lines that were cut short, left out: {cut:,}." if cut else ""
    note(f"{source}: {len(texts):,} captured texts, {len(distinct):,} of them different.{damaged}")
    return distinct


def refuse_capture(source: str | Path) -> None:
    """Refuse a capture where labels, or a sample of traffic, are needed."""
    if is_capture(source):
        raise SkimError(
            f"{source} is a capture. It has no labels and only the hard texts, so it is no sample "
            "of traffic, and can set no threshold or promise. Pass it to train as --unlabelled."
        )
