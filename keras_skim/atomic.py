"""Writing a file so that it is whole or absent, whatever interrupts the writer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` once it is complete and on disk.

    It gets the permissions of the file that it replaces, or else those of `like`.
    """
    path = path.resolve()
    temporary = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with temporary.open("xb") as file:
            if original := next((p for p in (path, like) if p and p.exists()), None):
                temporary.chmod(original.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
