"""Keeping a spreadsheet from running a text as a formula, in a way that can be undone."""

import re

# Leading apostrophes are skipped so that a text which already has one gets a second.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])").match
_NUMBER = re.compile(r"\s*[-+][0-9.,]+([eE][-+]?[0-9]+)?%?\s*").fullmatch


def escaped(cell: str) -> str:
    """Put an apostrophe before a formula, so that spreadsheets show it as text."""
    return f"'{cell}" if _FORMULA(cell) and not _NUMBER(cell) else cell


def unescaped(cell: str) -> str:
    """Undo `escaped`."""
    return cell[1:] if cell[:1] == "'" and escaped(cell[1:]) == cell else cell
