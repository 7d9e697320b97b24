"""Checking one argument's type and converting it. Each error names the argument."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Any

from keras_skim.errors import SkimError, wrong_type

_UNITS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2, "g": 1000**3}


def check_names(given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a keyword that names no option, and suggest the closest one."""
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, 1)
            advice = f"Did you mean {close[0]}?" if close else f"There are {', '.join(known)}."
            raise SkimError(f"There is no option {name}. {advice}")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise SkimError(f"{name} must be one of {', '.join(choices)}, not {value!r:.60}.")


def checked_number(name: str, value: object) -> float:
    """Return an argument as a float, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_type(name, "a number", value)
    return float(value)


def checked_flag(name: str, value: object) -> bool:
    """Return True or False, and refuse anything else."""
    if not isinstance(value, bool):
        raise wrong_type(name, "True or False", value)
    return value


def checked_integer(name: str, value: object) -> int:
    """Return a whole number. True and False do not count."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_type(name, "a whole number", value)
    return int(value)


def checked_llm_limit(name: str, value: object) -> int | None:
    """Return a number of requests, or None for no limit."""
    if (limit := None if value is None else checked_integer(name, value)) and limit < 0:
        raise SkimError("--llm-limit is a number of requests: 0 or more.")
    return limit


def checked_size(name: str, value: object) -> int:
    """Return bytes, or a size such as `1.5MB`, as bytes."""
    text = value if isinstance(value, str) else f"{checked_number(name, value):f}"
    match = re.fullmatch(r"(\d{1,12}\.?\d*|\.\d+) ?([km]i?|g|)b?", text.strip().lower())
    if not match:
        raise SkimError(
            f"{name} (--{name.replace('_', '-')}) takes a size such as 1.5MB, not {text!r}."
        )
    return int(float(match[1]) * _UNITS[match[2]])


def checked_name(name: str, value: object, expected: str = "a name or a file") -> str:
    """Return a string or a path as a string that is not empty."""
    value = fspath(value) if isinstance(value, PathLike) else value
    if not isinstance(value, str):
        raise wrong_type(name, expected, value)
    if not value.strip():
        raise SkimError(f"{name} is empty. It must be {expected}.")
    return value


def checked_model(name: str, value: Any) -> str | Callable[..., Any]:
    """Return a function, or the name or folder of a model."""
    return value if callable(value) else checked_name(name, value, "a name, a folder or a function")


def checked_label(name: str, value: object) -> str:
    """Return a label as a string. A whole number is spelled out."""
    number = isinstance(value, Integral) and not isinstance(value, bool)
    label = checked_name(name, str(value) if number else value, "a label").strip()
    if "\0" in label or label.encode(errors="replace").decode() != label:
        raise SkimError(f"{name} holds a character that no label can.")
    return label


def checked_shares(name: str, value: Any) -> dict[str, float]:
    """Read a dict from label to share, or strings such as `hate=0.7`."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, Iterable | None):
        pairs = [_share_of(name, x) for x in ([value] if isinstance(value, str) else value or ())]
    else:
        raise wrong_type(name, 'a dict from label to share, such as {"spam": 0.9}', value)
    shares = {checked_label(name, label): checked_number(name, share) for label, share in pairs}
    if len(shares) < len(pairs):
        raise SkimError(f"--{name} names a label twice.")
    if not all(0 <= share < 1 for share in shares.values()):
        raise SkimError(f"--{name} takes a fraction from 0 to below 1: write 70% as 0.7.")
    return shares


def _share_of(name: str, value: object) -> tuple[str, float]:
    label, equals, share = str(value).rpartition("=")
    if not (equals and re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*", share)):
        raise SkimError(f"--{name} takes LABEL=SHARE, such as spam=0.9, not {value!r:.60}.")
    return label, float(share)
