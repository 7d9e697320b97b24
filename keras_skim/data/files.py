"""Files as bytes, and bytes as text, whole or in parts."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet

from keras_skim.errors import SkimError

PART_CHARS = 1_000_000  # A part of a text file has this many, and the rest of its last line.
_SAMPLE_BYTES, _SAMPLES = 4096, 512
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# What Windows and Excel save in each part of the world. Their ISO twins would only confuse.
_CODE_PAGES = [f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))]
_ENCODINGS = [*_UNICODE, *_CODE_PAGES, "gb18030", "big5"]


class ByteFile:
    """An open file's content, unpacked if it is gzipped."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self.name, self._size = file, name, file.seek(0, io.SEEK_END)
        file.seek(0)
        self._content: Any = (
            gzip.GzipFile(fileobj=file, mode="rb") if file.read(2) == b"\x1f\x8b" else file
        )
        file.seek(0)

    def rewound(self) -> Any:
        """Return the content as a binary file, at its start."""
        self._content.seek(0)
        return self._content

    def start(self) -> bytes:
        """Return enough bytes to tell the format by."""
        return self.rewound().read(16)

    def whole(self) -> bytes:
        """Return all the bytes."""
        return self.rewound().read()

    def done(self) -> float:
        """Return the share of the file that has been read."""
        return self._file.tell() / (self._size or 1)


class TextFile:
    """A file's text, in parts that end at a line's end. There is always one part at least."""

    def __init__(self, file: ByteFile) -> None:
        # ASCII says nothing about an encoding, so the sample is of the stretches that hold more.
        chunks: Iterator[bytes] = iter(partial(file.rewound().read, _SAMPLE_BYTES), b"")
        sample = b"".join(islice((c for c in chunks if not c.isascii()), _SAMPLES + 1))
        sample = sample or file.rewound().read(_SAMPLE_BYTES)
        self._file = file
        self._encoding, self.form = _encoding(sample, _SAMPLES * _SAMPLE_BYTES)

    def __iter__(self) -> Iterator[str]:
        text = io.TextIOWrapper(self._file.rewound(), self._encoding)
        try:
            with _decoding(self._file.name):
                part = (text.read(PART_CHARS) + text.readline()).lstrip("\ufeff")
                yield part.replace("\0", "")
                while part := text.read(PART_CHARS) + text.readline():
                    yield part.replace("\0", "")
        finally:
            if not text.closed:
                text.detach()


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


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is gzipped."""
    with opened(path) as file:
        return file.whole()


def decode(raw: bytes, name: str) -> tuple[str, str]:
    """Return the text, with every line ending as a line feed, and the name of its encoding."""
    text = TextFile(ByteFile(io.BytesIO(raw), name))
    return "".join(text), text.form


def lines_of(content: str) -> list[str]:
    """Split decoded text at line feeds only. The last line's ending adds no empty line."""
    return content.removesuffix("\n").split("\n") if content else []


def suffix_of(path: Path) -> str:
    """Return the ending that names a file's format: `.csv` for `Reviews.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _encoding(sample: bytes, most: int) -> tuple[str, str]:
    sample = sample.replace(b"\x1b", b" ")  # Colour codes from a log would pass for binary.
    encoding = chardet.detect(
        sample, max_bytes=most, include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    guess = "" if encoding in _UNICODE else " (a guess: if texts look wrong, use UTF-8)"
    return encoding or "undefined", f"{encoding}{guess}"  # That codec refuses everything.


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise SkimError(
            f"{name} is not text in an encoding that can be read. "
            "Save it as CSV in UTF-8, or as xlsx."
        ) from error
