"""Which row of a table is its header."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from keras_skim.data.limits import check_shape
from keras_skim.data.read_options import ReadOptions
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key

TEXT_NAMES = frozenset(
    {"text", "sentence", "review", "comment", "message", "content", "body", "tweet", "utterance"}
    | {"query", "question", "feedback", "document", "sms"}
)
LABEL_NAMES = frozenset(
    {"label", "class", "category", "target", "intent", "sentiment", "topic", "tag", "emotion"}
    | {"polarity", "annotation"}
)
NUMBER = re.compile(r"[-+]?[\d.,]+")
CODE = re.compile(r"(?=\D*\d)[!-~]+")
DATE = re.compile(
    r"([a-z]{3,9},? )?"  # The day of the week.
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d{1,2}, \d{4}"
    r"|[a-z]{3} [ \d]?\d(?= \d\d:))"
    r"([t ,]+\d{1,2}:[\d:.+\-]+z?( ([a-z]{2,4}|[-+]?\d{4})){0,3}( ?[ap]m)?)?"
)
TITLE_NAMES = frozenset({"title", "subject", "summary", "headline"})
_REPLY_NAMES = frozenset(
    {"response", "responses", "answer", "answers", "reply", "replies", "output", "outputs"}
)
_OTHER_NAMES = TITLE_NAMES | {"id", "description"}
_TITLE_ROWS = 30
_Rows = list[list[str]]


def find_header(rows: _Rows, name: str, options: ReadOptions) -> list[str] | None:
    """Return the header among a table's filled rows, if it has one.

    Raises:
        SkimError: If a row could be either the header or data.
    """
    if options.header is False:
        return None
    top, rows = rows[:_TITLE_ROWS], rows[:5000]
    sizes = [sum(bool(cell.strip()) for cell in row) for row in rows[:1000]]
    least = min(2, max(sizes))
    usual = commonest(size for size in sizes if size >= least)
    check_shape(name, max(usual, sizes[0]))
    wanted = set(map(label_key, options.column_names))
    for i, row in enumerate(top):
        asked = wanted and wanted <= set(map(label_key, row)) and sizes[i] >= least
        if not (asked or (names_both(row) and _shares_no_value(row, rows[:i] + rows[i + 1 :]))):
            continue
        above = [other for other, size in zip(top[:i], sizes, strict=False) if size >= usual]
        if above and not asked and not _reads_as_headings(row):
            continue  # A row of data, such as "Bad review,Top class".
        if any(not _shares_no_value(other, rows[i + 1 :]) for other in above):
            if options.header:
                break
            raise SkimError(
                f"In {name}, {_shown(row)} looks like a header, but the rows above it look like "
                "data. Move it to the top, or pass --no-header to read it as data."
            )
        return row
    for i, row in enumerate(top):
        if sizes[i] >= least and (
            sizes[i] >= usual - (not row[0].strip()) or _has_usual_heading(row)
        ):
            if options.header or _is_header(row, rows[i + 1 :], rows[:i]):
                return row
            if i == 0 and _might_be_header(row, rows[1:]):
                raise SkimError(
                    f"Cannot tell whether the first row of {name}, {_shown(row)}, names the "
                    "columns or is data. Pass --header or --no-header."
                )
            return None
    return top[0] if options.header else None


def repeats_header(row: list[str], header: list[str]) -> bool:
    """Tell whether a row is the header again. `header` has no empty trailing cells."""
    if len(row) < len(header) or len(row[0].strip()) != len(header[0].strip()):
        return False
    return all(label_key(a) == label_key(b) for a, b in zip(row, header, strict=False))


def is_named(cell: str, names: Collection[str]) -> bool:
    """Tell whether a heading ends in one of these words, as `Review Text` and `reviewText` do."""
    words = words_in(cell)
    return 0 < len(words) <= 3 and (words[-1] in names or words[-1].removesuffix("s") in names)


def is_reply(heading: str) -> bool:
    """Tell whether a heading names a bot's or an agent's replies, which users do not type."""
    return not _REPLY_NAMES.isdisjoint(words_in(heading))


def words_in(heading: str) -> list[str]:
    """Split a heading such as `reviewText` into lower-case words. A long one gives none."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[^\W_]+", heading) if len(heading) <= 40 else []
    return [word.lower() for word in words]


def names_both(row: Sequence[str]) -> bool:
    """Tell whether a row names a column of texts and a column of labels."""
    return all(any(is_named(cell, names) for cell in row) for names in (TEXT_NAMES, LABEL_NAMES))


def extent(row: Sequence[str]) -> int:
    """Return a row's length without its empty trailing cells."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end


def commonest(sizes: Iterable[int]) -> int:
    """Return the commonest size: the first seen of equals, and 0 of none."""
    counts = Counter(sizes)
    return max(counts, key=counts.__getitem__, default=0)


def _shown(row: list[str]) -> str:
    return repr(", ".join(row[: extent(row)])[:60])


def _has_usual_heading(row: list[str]) -> bool:
    return any(label_key(cell) in TEXT_NAMES | LABEL_NAMES for cell in row)


def _reads_as_headings(row: list[str]) -> bool:
    """Tell whether a row has a heading that is one usual word, or none with a space."""
    numbers = any(NUMBER.fullmatch(cell.strip()) for cell in row)
    return not numbers and (_has_usual_heading(row) or not any(" " in cell.strip() for cell in row))


def _columns_under(row: list[str], below: _Rows) -> list[Counter[str]]:
    row = row[: extent(row)]
    columns: list[Counter[str]] = [Counter() for _ in row]
    for other in below[: 1 + 200_000 // len(row)]:
        if len(row) == 1 or not repeats_header(other, row):
            for column, cell in zip(columns, other, strict=False):
                if cell.strip():
                    column[label_key(cell)] += 1
    return columns


def _shares_no_value(row: list[str], others: _Rows) -> bool:
    """Tell whether a row shares no value with the others, as a header does."""
    columns = _columns_under(row, others)
    shared = any(label_key(cell) in column for cell, column in zip(row, columns, strict=False))
    return not shared or {"text", "label"} <= set(map(label_key, row))


def _is_short(cells: list[str]) -> bool:
    return all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in cells)


def _is_header(row: list[str], below: _Rows, above: _Rows) -> bool:
    """Tell whether the first full row is a header, by its names or by how it differs."""
    cells = [cell.strip() for cell in row[: extent(row)]]
    if len(cells) > 1 and [c for c in cells if c] == [str(i) for i in range(sum(map(bool, cells)))]:
        return True  # pandas numbers columns that have no names.
    if any(NUMBER.fullmatch(cell) or DATE.fullmatch(cell.lower()) for cell in cells):
        return False
    if len(cells) == 1:
        one_word = " " not in cells[0]
        return _has_usual_heading(row) or (
            one_word and is_named(cells[0], TEXT_NAMES | _OTHER_NAMES)
        )
    if not _shares_no_value(row, above + below):
        return False
    short, names = _is_short(cells), TEXT_NAMES | LABEL_NAMES
    if short and any(is_named(cell, names) or cell.lower() in _OTHER_NAMES for cell in cells):
        return True
    for cell, column in zip(cells, _columns_under(row, below), strict=True):
        if not cell or not column:
            continue
        once = sum(count == 1 for count in column.values())
        if all(map(NUMBER.fullmatch, column)) or all(map(DATE.fullmatch, column)):
            return True
        if short and once <= 0.2 * column.total() and column.total() > 2:
            return True
        if not once and column.total() >= 5 * len(column):
            return True
    return False


def _might_be_header(row: list[str], below: _Rows) -> bool:
    """Tell whether the user must say if this is a header, as for short words above sentences."""
    cells = [cell.strip() for cell in row[: extent(row)]]
    if len(below) < 3:
        return False
    if not _shares_no_value(row, below):  # As in `comments,spam`, where a heading is also a label.
        columns = zip(cells, _columns_under(row, below), strict=True)
        return any(
            " " not in cell and is_named(cell, TEXT_NAMES) and len(column) > column.total() / 2
            for cell, column in columns
        )
    one_word = len(cells) == 1 and not is_named(cells[0], TEXT_NAMES)
    words = r"[^\W\d]\w*" if one_word else r"([^\W\d][\w ./-]*)?"
    names = _is_short(cells) and all(re.fullmatch(words, cell) for cell in cells)
    for cell, column in zip(cells, _columns_under(row, below), strict=True):
        ids = len(cells) > 1 and len(column) == column.total() > 2
        if ids and all(map(CODE.fullmatch, column)) and not re.search(r"\d", cell):
            return True
        longer = sum(
            count
            for value, count in column.items()
            if len(value.split()) > len(cell.split()) + 1
            or (not value.isascii() and len(value) > 2 * len(cell))
        )
        if names and longer > (0.9 if len(cells) == 1 else 0.5) * column.total():
            return True
    return False
