"""Opening a file, and reading its text whole or in parts."""

import gzip
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from keras_skim.data.limits import CELL_BYTES, MAX_LINE_CHARS, check_expansion
from keras_skim.errors import SkimError

PART_CHARS = 1_000_000  # A part of a text file has this many, and the rest of its last line.
_CHUNK_BYTES = 1 << 20
_MIN_CONFIDENCE = 0.01  # A line or two of cp1252 scores 0.02, and a wrong code page under 0.01.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# What Windows and Excel save in each part of the world. Their ISO twins would only confuse.
_CODE_PAGES = [*(f"cp{n}" for n in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5"]


class ByteFile:
    """An open file's content, unpacked if it is gzipped. `size` is its size on disk."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self.name, self.size = file, name, file.seek(0, io.SEEK_END)
        self._content: Any = file
        if self.rewound().read(2) == b"\x1f\x8b":
            file.seek(0)
            self._content, unpacked = gzip.GzipFile(fileobj=file, mode="rb"), 0
            while chunk := self._content.read(_CHUNK_BYTES):
                cells = len(chunk) - len(chunk.translate(None, b"\r\n\t,;|"))
                unpacked += len(chunk) + CELL_BYTES * cells
                check_expansion(name, file.tell(), unpacked)

    def rewound(self) -> Any:
        """Return the content as a binary file, at its start."""
        self._content.seek(0)
        return self._content

    def done(self) -> float:
        """Return the share of the file that has been read."""
        return self._file.tell() / (self.size or 1)


class TextFile:
    """A file's text, with line feeds as line endings, and without NULs or byte-order marks.

    Attributes:
        form: The encoding, as a note names it.
        start: The first part, cut short if its last line is over the limit.
    """

    def __init__(self, file: ByteFile, encoding: str | None) -> None:
        self._file, self.name = file, file.name
        self._encoding = encoding or _detected(file)
        guessed = encoding is None and self._encoding in _CODE_PAGES
        self.form = self._encoding + " (a guess: if texts look wrong, pass --encoding)" * guessed
        with self._stream() as text:
            self.start = _cleaned(text.read(PART_CHARS) + text.readline(MAX_LINE_CHARS))

    def __iter__(self) -> Iterator[str]:
        """Yield parts that end at a line's end. There is always one at least."""
        with self._stream() as text:
            first = True
            while (part := text.read(PART_CHARS)) or first:
                rest, first = text.readline(MAX_LINE_CHARS + 1), False
                if len(part) - part.rfind("\n") - 1 + len(rest.rstrip("\n")) > MAX_LINE_CHARS:
                    raise SkimError(
                        f"{self.name} has a line of over {MAX_LINE_CHARS:,} characters, "
                        "which is the limit. Put each text on a line of its own."
                    )
                yield _cleaned(part + rest)

    def whole(self) -> str:
        """Return all the text, however long its lines are."""
        with self._stream() as text:
            return _cleaned(text.read())

    @contextmanager
    def _stream(self, errors: str = "strict") -> Iterator[IO[str]]:
        text = io.TextIOWrapper(self._file.rewound(), self._encoding, errors)
        try:
            yield text
        except UnicodeError as error:
            where = f" at line {self._bad_line()}" if errors == "strict" else ""
            raise SkimError(
                f"{self.name} is not text in {self._encoding.upper()}{where}. Mend that line, save "
                "the file as UTF-8, or name its encoding with --encoding."
            ) from error
        finally:
            if not text.closed:
                text.detach()

    def _bad_line(self) -> int:
        line = 1
        with self._stream("surrogateescape") as text:
            while part := text.read(PART_CHARS):
                good, *rest = re.split("[\udc80-\udcff]", part, maxsplit=1)
                line += good.count("\n")
                if rest:
                    break
        return line


@contextmanager
def opened(path: Path) -> Iterator[ByteFile]:
    """Open a file. A pipe, which can be read only once, is first copied to a temporary one."""
    try:
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not file.seekable():
                shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
            yield ByteFile(file, path.name)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SkimError(f"{path} is a damaged gzip file. Copy or pack it again.") from error
    except OSError as error:
        raise SkimError(f"Could not read {path} ({error.strerror}). Check the path.") from error


def lines_of(content: str) -> list[str]:
    """Split decoded text at line feeds only. The last line's ending adds no empty line."""
    return content.removesuffix("\n").split("\n") if content else []


def suffix_of(path: Path) -> str:
    """Return the ending that names a file's format: `.csv` for `Reviews.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _cleaned(text: str) -> str:
    """Remove NULs, and the byte-order mark of each file that was joined with `cat`."""
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").replace("\0", "")


def _detected(file: ByteFile) -> str:
    """Detect the encoding from the first block that is not ASCII. The default is UTF-8."""
    content = file.rewound()
    blocks = iter(partial(content.read, 4096), b"")
    raw = next((x for x in blocks if not x.isascii() or 0 in x), b"") + content.read(_CHUNK_BYTES)
    # chardet can be sure of a code page for UTF-8 with one bad line, which would garble the rest.
    valid = [x.decode(errors="ignore").encode() == x for x in raw.splitlines() if not x.isascii()]
    if sum(valid) >= len(valid) / 10 and raw.count(0) <= len(raw) / 20:
        return "utf-8"
    import chardet

    found = chardet.detect(raw, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)
    if found["encoding"] is None and 0 in raw:
        raise SkimError(f"{file.name} is not text. Save the data as CSV or xlsx.")
    return (found["confidence"] >= _MIN_CONFIDENCE and found["encoding"]) or "utf-8"
