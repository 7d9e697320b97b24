"""The errors that the user can fix."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any


class SkimError(ValueError):
    """A mistake in data, options or files. The message names the cause and says what to do."""


class ServerRefusedError(SkimError):
    """The server is up, but the token is wrong or its model has other labels.

    Attributes:
        fallback: From `predict`, the skim model's results, for a program that carries on.
    """

    fallback: list[Any] | None = None


def wrong_type(name: str, expected: str, value: object) -> SkimError:
    """Return the error for an argument of the wrong type. It does not quote the value."""
    return SkimError(f"{name} must be {expected}, not {type(value).__name__}.")


def require_tensorflow(what: str) -> None:
    """Say what to install, where only `export/requirements.txt` has been."""
    if find_spec("tensorflow") is None:
        raise SkimError(
            f"{what} needs TensorFlow, which is not installed. Install keras_skim with all of its "
            "dependencies. In a clone, that is: pip install ."
        )


def checked_path(path: object, name: str = "path") -> Path:
    """Return an argument as a path with `~` expanded. An unknown `~user` stays as it is."""
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(name, "a string or a Path", path)
    if "\0" in str(path):
        raise SkimError(f"{name} holds a NUL character, which no path can.")
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises for `~nobody`.)
