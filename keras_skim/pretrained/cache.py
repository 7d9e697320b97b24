"""The folder that keeps downloads, converted encoders, synthetic texts and a teacher's answers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from keras_skim.atomic import atomic_write
from keras_skim.errors import SkimError


def cache_folder() -> Path:
    """Return the user's cache for this project, which `KERAS_SKIM_CACHE` moves."""
    return Path(os.environ.get("KERAS_SKIM_CACHE") or user_cache_path("keras_skim"))


def private_folder(name: str) -> Path:
    """Return a folder in the cache that only its owner can open, making it if need be."""
    folder = cache_folder() / name
    with _writing():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    return folder


def write_private(path: Path, content: bytes) -> None:
    """Put a whole file in a `private_folder`."""
    with _writing():
        with atomic_write(path) as file:
            file.write(content)
        path.chmod(0o600)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkimError(
            f"Cannot write to the cache in {cache_folder()}: {error.strerror or error}. "
            "Set KERAS_SKIM_CACHE to a folder that you can write to."
        ) from error
