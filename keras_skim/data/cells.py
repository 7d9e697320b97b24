"""Values of any type as the strings that a table holds."""

import json
import math
import sys

EMPTY_LIST = "[]"
_CONTAINERS = (list, tuple, dict)


def as_cell(value: object) -> str:
    """Spell a value as a spreadsheet shows it: `1` for 1.0, and nothing for a missing one.

    A list or an object is written as JSON, except that a list of one value is just that value.
    """
    if isinstance(value, str):
        # Half a surrogate pair cannot be saved, and to the model a NUL is padding.
        return value.encode(errors="replace").decode().replace("\0", "")
    if isinstance(value, bytes):
        return value.decode(errors="replace").replace("\0", "")
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return ""
    if hasattr(value, "tolist") and not isinstance(plain := value.tolist(), type(value)):
        return as_cell(plain)
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if not isinstance(value, _CONTAINERS):
        return str(value)
    if not value:
        return EMPTY_LIST
    if len(value) == 1 and not isinstance(value, dict) and not isinstance(value[0], _CONTAINERS):
        return as_cell(value[0])
    try:
        return as_cell(json.dumps(value, ensure_ascii=False, default=as_cell))
    except (TypeError, ValueError, RecursionError):
        return "[[]]"  # Too odd to write out, and neither a text nor labels.


def is_bracketed(cell: str) -> bool:
    """Tell whether a cell looks as `as_cell` writes a list or an object."""
    return cell[:1] + cell[-1:] in ("[]", "{}")
