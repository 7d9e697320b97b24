"""The labels in a cell: one, a list, a 0/1 vector, or several joined by a separator."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from keras_skim.data.cells import EMPTY_LIST, as_cell
from keras_skim.data.read_options import NONE
from keras_skim.data.rows import Label
from keras_skim.errors import SkimError

PREFIX = "__label__"  # fastText's mark before a label.
NEGATIVE = "not_"  # Before the one label of a file, this names the class of the other rows.
_MISSING = frozenset({"na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "\\n", "#ref!", "#value!"})
FLAGS = dict.fromkeys(["1", "1.0", "true", "yes", "y", "x"], True)
FLAGS |= dict.fromkeys(["0", "0.0", "false", "no", "n"], False)
_NUMBER = re.compile(r"[-+]?(\d+|\d*\.\d+|\d,\d{3,})(e-\d+)?%?", re.IGNORECASE)
_COMMA_SHARE = re.compile(r"[01]|0,(?!1$)\d+|1,0+")  # A lone `0,1` is two class numbers.
_WHOLE_NUMBER = re.compile(r"[-+]?\d+(\.0*)?")
_BRACKETED = re.compile(r"\[.*\]|\{.*\}|\(['\"\d].*,.*\)", re.DOTALL)
_MISSING_COMMA = re.compile(r"""(?<=['"\d.])\s+(?=['"\d])""")  # NumPy prints ['a' 'b'] and [0 1].
_BITS = re.compile(r"[01](\.0*)?([ ,;|] *[01](\.0*)?)+")
_LONGEST_LITERAL = 100_000


def split_cells(
    cells: Collection[Label], separator: str | None, name: str
) -> dict[Label, tuple[str, ...]]:
    """Return the labels in each of a column's distinct cells.

    Raises:
        SkimError: If cells hold something other than labels, or seem to hold joined labels and
            `separator` is None.
    """
    whole = separator == NONE
    lists: dict[Label, list[str]] = {c: list(c) for c in cells if isinstance(c, tuple)}
    plain = [cell for cell in cells if isinstance(cell, str)]
    for cell in plain:
        if (not whole or cell == EMPTY_LIST) and (
            items := parse_label_list(cell, name)
        ) is not None:
            lists[cell] = items
    if not whole:
        lists |= _bare_lists([cell for cell in plain if cell not in lists]).items()
    plain = [cell for cell in plain if cell not in lists]
    if separator is None:
        _refuse_scores(plain, name)
        _refuse_joined(plain, name)
    joiner = None if whole else separator
    lists |= {cell: cell.split(joiner) if joiner else [cell] for cell in plain}
    if _are_vectors(lists.values()):
        lists = {c: [str(i) for i, x in enumerate(v) if float(x)] for c, v in lists.items()}
    return {cell: tuple(filter(None, map(_bare, labels))) for cell, labels in lists.items()}


def is_missing(cell: Label) -> bool:
    """Tell whether a cell is what R, SQL, pandas or Excel write for a missing value."""
    return isinstance(cell, str) and cell.strip().lower() in _MISSING


def are_flags(cells: Iterable[str]) -> bool:
    """Tell whether lower-case cells say only yes or no, as those of a one-hot column do."""
    return all(cell in FLAGS or is_missing(cell) for cell in cells)


def true_keys(scores: dict[Any, Any]) -> list[str]:
    """Return the labels that apply, from scores such as spaCy's `{"spam": 1.0, "ham": 0.0}`."""
    return [str(key) for key, x in scores.items() if isinstance(x, int | float) and x >= 0.5]


def label_studio_labels(value: Any) -> list[Any] | None:
    """Return the labels in one of Label Studio's values. A taxonomy's path is one label."""
    if not isinstance(value, dict):
        return None
    if isinstance(paths := value.get("taxonomy"), list):
        return [" > ".join(map(str, path)) for path in paths if isinstance(path, list)]
    if isinstance(choices := value.get("choices"), list) and "start" not in value:
        return choices
    return [value["rating"]] if "rating" in value and len(value) == 1 else None


def _bare(label: str) -> str:
    return label.strip().removeprefix(PREFIX)


def parse_label_list(cell: str, name: str) -> list[str] | None:
    """Read a cell that is written as JSON, as a Python value, or as several `__label__`s."""
    if cell.count(PREFIX) > 1 and cell.startswith(PREFIX):
        return [label.strip(" ,;|") for label in cell.split(PREFIX)]
    value = _literal(cell) if _BRACKETED.fullmatch(cell) else None
    if value is None:
        return None
    items: list[Any] = []
    for item in [value] if isinstance(value, dict) else value:
        scores = isinstance(item, dict) and all(
            type(x) in (int, float, bool) for x in item.values()
        )
        choices = label_studio_labels(item)
        items += choices if choices is not None else true_keys(item) if scores else [item]
    if any(isinstance(x, list | tuple | dict) or (type(x) is float and 0 < x < 1) for x in items):
        raise SkimError(
            f"The labels of {name} are spans, scores or objects, such as {cell[:60]!r}. "
            "Give each text the name of its class, or pass another --label-column."
        )
    return [as_cell(item) for item in items]


def _literal(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    if len(cell) > _LONGEST_LITERAL:
        return None
    source = cell if "," in cell else _MISSING_COMMA.sub(",", cell)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        value = ast.literal_eval(source)
        return sorted(value, key=str) if isinstance(value, set) else value
    return None


def _bare_lists(cells: list[str]) -> dict[str, list[str]]:
    """Read `[a, b]` and `{a,b}`. Where no such cell has a comma, `[a]` is a label as written."""
    inner = {cell: cell[1:-1] for cell in cells if re.fullmatch(r"\[[^][]*\]|\{[^{}]*\}", cell)}
    if not any("," in text for text in inner.values()):
        return {}
    return {cell: [x.strip(' "') for x in text.split(",")] for cell, text in inner.items()}


def _are_vectors(lists: Collection[list[str]]) -> bool:
    """Tell whether all lists have one length, and hold only 0 and 1."""
    lengths = {len(items) for items in lists if items}
    bits = (re.fullmatch(r"\s*[01](\.0*)?\s*", item) for items in lists for item in items)
    return len(lengths) == 1 and min(lengths) > 1 and all(bits)


def _refuse_scores(cells: list[str], name: str) -> None:
    fractions = [cell for cell in cells if not _WHOLE_NUMBER.fullmatch(cell)]
    if fractions and any(all(map(form.fullmatch, cells)) for form in (_NUMBER, _COMMA_SHARE)):
        raise SkimError(
            f"The labels of {name} are scores, such as {fractions[0][:60]!r}, and not classes. "
            "Turn each into a class, such as 1 from 0.5 up, or pass another --label-column. If "
            "each value really is a class, pass --label-separator none."
        )


def _refuse_joined(cells: list[str], name: str) -> None:
    """Refuse labels such as `a|b`, or `a, b` where `a` or `b` is also a label in other cells.

    Names such as `Sci/Tech`, `very good` and `Food, drink` pass, because their pieces are not.
    """
    alone = {cell.casefold() for cell in cells}
    vectors = len(cells) > 1 and all(map(_BITS.fullmatch, cells))
    for mark in "|;,#+&/ ":
        split = {
            cell: pieces
            for cell in cells
            if mark in cell
            and len(pieces := [x.strip() for x in cell.casefold().split(mark) if x.strip()]) > 1
        }
        places: dict[str, set[int]] = {}
        for pieces in split.values():
            for place, piece in enumerate(pieces):
                places.setdefault(piece, set()).add(place)
        known = alone | {piece for piece, seen in places.items() if len(seen) > 1}
        for cell, pieces in split.items():
            if mark in "+&/ ":  # These are common within names.
                joined = alone.issuperset(pieces)
            else:
                in_names = mark == "#" or (mark != "|" and f"{mark} " in cell)
                joined = not (in_names and known.isdisjoint(pieces))
            if joined or vectors:
                raise SkimError(
                    f"Some label cells of {name}, such as {cell[:60]!r}, seem to hold several "
                    f"labels. If so, pass --label-separator {mark!r}. If each cell is one label, "
                    "pass --label-separator none."
                )
