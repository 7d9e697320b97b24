"""Which separator and quote a file has, and whether a `.txt` file is a table at all."""

import re
from collections.abc import Sequence

from keras_skim.data.formats.delimited import SEPARATORS, Dialect, Parsed, parse, split_lines
from keras_skim.data.read_options import NONE
from keras_skim.data.tables.headers import TEXT_NAMES, commonest, names_both
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key

_HINT = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
# Marks beside a line's first or last word. Those that sentences and addresses have don't count.
_MARKS = r"""(?![-:] |://|- ?\w)([^\w\s.,;|!?'"()\[\]\u2010-\u30ff\uff00-\U0010ffff]{1,9}+)"""
_UNUSUAL = (rf"^(?P<label>[\w-]+) ?{_MARKS}", rf"{_MARKS} ?(?P<label>[\w-]+)$")
_SAMPLE_CHARS, _SAMPLE_ROWS = 300_000, 1000


def find_dialect(start: str, name: str, separator: str | None) -> Dialect:
    """Take the user's separator, or that of Excel's `sep=` line, or the one that fits best."""
    hint = _HINT.match(start)
    separator = separator or (hint[1] if hint else _best_separator(_sample(start), name))
    separator = "" if separator == NONE else separator
    return Dialect(separator, _quote(start[:_SAMPLE_CHARS], separator), skip=bool(hint))


def is_table(start: str, name: str, dialect: Dialect) -> bool:
    """Tell a `.txt` table from a file with a text a line, whose texts may hold commas too.

    Raises:
        SkimError: If it could be either.
    """
    if dialect.skip or not dialect.separator:
        return bool(dialect.skip)
    rows = _parsed(_sample(start), dialect, name).rows
    split = [row for row in rows if sum(bool(cell.strip()) for cell in row) > 1]
    if any(map(_names_text, split[:5])):
        return True
    if dialect.separator == "\t" or len(split) < 0.9 * len(rows):
        return dialect.separator == "\t" and len(split) > len(rows) / 2
    columns = ([row[place] for row in split] for place in (0, 1, -2, -1))
    labelled = any(_are_labels(column, len(set(map(tuple, rows)))) for column in columns)
    spaced = _has_space_after([[row[0], row[-1]] for row in split], dialect.separator)
    spaced = spaced and _has_space_after(split, dialect.separator)
    if labelled and not spaced:
        return True
    if not labelled and (spaced or dialect.separator == ","):
        return False
    raise _unclear(name, dialect.separator)


def _sample(start: str) -> list[str]:
    lines = split_lines(start.lstrip("\n")[:_SAMPLE_CHARS])
    return [line for line in lines if line != "\n"]


def _parsed(lines: list[str], dialect: Dialect, name: str) -> Parsed:
    return parse(lines, dialect, name, 0, min(len(lines), _SAMPLE_ROWS))


def _best_separator(lines: list[str], name: str) -> str:
    parsed = {separator: _parsed(lines, Dialect(separator), name) for separator in SEPARATORS}
    scores = {separator: _score(parsed[separator], separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 1.9 or (scores[best] <= 2 and _has_space_after(parsed[best].rows, best)):
        _refuse_unusual([line.strip() for line in lines[:_SAMPLE_ROWS]], name)
    return best if scores[best] else ""


def _refuse_unusual(lines: list[str], name: str) -> None:
    """Refuse lines in which some other mark always stands beside what looks like a label."""
    if not lines or lines[0].lower() in TEXT_NAMES:
        return
    ends = [f"{line[:80]} {line[-80:]}" for line in lines]
    for pattern in _UNUSUAL:
        found = [match for line in ends if (match := re.search(pattern, line))]
        marks = [match[0].replace(match["label"], "").strip() for match in found]
        mark = max(sorted(set(marks)), key=marks.count, default="")
        labels = [match["label"] for match in found]
        if marks.count(mark) > 0.9 * len(lines) and _are_labels(labels, len(set(lines))):
            raise _unclear(name, mark)


def _has_space_after(rows: list[list[str]], separator: str) -> bool:
    """Tell whether a space follows most separators, as it does in sentences."""
    split = [row for row in rows if len(row) > 1]
    return separator != "\t" and sum(row[1][:1] == " " for row in split) > len(split) / 2


def _score(parsed: Parsed, separator: str) -> float:
    """Rate how much the file's start looks like a table with this separator. 0 is not at all."""
    sample = parsed.rows
    split = [row for row in sample if len(row) > 1]
    if not split:
        return 0
    width = commonest(map(len, split))
    even = [row for row in split if len(row) == width]
    score = (len(split) + len(even) - min(len(parsed.strays), len(split)) / 2) / len(sample)
    header = next((i for i, row in enumerate(sample[:30]) if names_both(row)), None)
    if header == 0 or (header and len(split) > (len(sample) - header) / 2 + 1):
        return score + 2
    heading = sample[0][0].strip() if len(sample[0]) == 1 else ""
    regular = len(even) > 0.9 * len(sample) and width > 2 and len(even) > 3
    columns = [*zip(*even, strict=True), [row[-1] for row in split]]
    repeats = any(len(set(column)) <= len(column) / 2 for column in columns)
    doubtful = _has_space_after(split, separator) and not _names_text(sample[0])
    doubtful = doubtful or heading.lower() in TEXT_NAMES
    prose = heading in TEXT_NAMES or (doubtful and not (repeats or regular))
    return 0 if prose or len(split) <= len(sample) / 2 else score


def _names_text(row: list[str]) -> bool:
    names = [label_key(cell) for cell in row]
    named = not TEXT_NAMES.isdisjoint(names) or names_both(row)
    return named and all(len(name.split()) < 3 for name in names)


def _are_labels(column: Sequence[str], distinct_rows: int) -> bool:
    """Tell whether a column has a few short values, which repeat more than whole rows do."""
    values = {cell.strip() for cell in column}
    few = 1 < len(values) <= distinct_rows / 2
    return few and all(re.fullmatch(r"[-+]?[\w/-]+( [\w/-]+)?|\d+\.\d+", v) for v in values)


def _quote(start: str, separator: str) -> str:
    """Choose `'` only where cells are wrapped in it as a CSV writer would wrap them."""
    if len(separator) != 1:
        return '"'
    edge = f"[^{re.escape(separator)}\n]"
    rest, doubles = re.subn(f'(?<!{edge}) ?"(?:[^"]++|"")*+"(?!{edge})', "", start)
    opened = len(re.findall(f"(?<!{edge}) ?'", rest))
    wrapped = re.findall(f"(?<!{edge}) ?'((?:[^']++|'')*+)'(?!{edge})", rest)
    needed = any(separator in cell or "''" in cell or "\n" in cell for cell in wrapped)
    usual = needed or len(wrapped) > start.count("\n") / 2
    return "'" if usual and len(wrapped) > max(doubles, 0.8 * opened) else '"'


def _unclear(name: str, separator: str) -> SkimError:
    return SkimError(
        f"{name} may be a table with {separator!r} between texts and labels. If so, pass "
        f"--separator {separator!r}. If each line is one text, pass --separator none."
    )
