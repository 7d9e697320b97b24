"""Tables: cells in rows, before any column has a meaning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from keras_skim.data.cells import is_bracketed
from keras_skim.data.limits import check_shape
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.formulas import unescaped
from keras_skim.data.tables.headers import commonest, extent, find_header, repeats_header
from keras_skim.errors import SkimError


@dataclass(frozen=True)
class Table:
    """A file's rows, or some of them. A large file is read as several tables with one header.

    Attributes:
        name: The file's name, for messages.
        form: How the cells were read, such as "xlsx, sheet 'Reviews'". Empty for plain lines.
        header: The columns' names, if the file has any.
        rows: The data. A blank row is an empty list, and a row may be too short or too long.
        width: How many columns there are.
        numbers: Each row's number as a spreadsheet shows it. Empty if they simply count from 1.
        list_columns: The columns in which the file has real lists or objects, spelled as JSON.
        separator: What the cells were split at, if they were.
        unread: How many lines gave no row, by the reason.
        notes: What else the user should know.
        blanks: Whether a blank row is an empty text, as it is in any one-column table.
        label_names: The columns that hold labels, where the format itself says so.
        text_name: The column that holds the texts, where the format itself says so.
        path: For records from a nested document, the dotted name of their list.
        trees: The text of a file of sentiment trees, whose phrases do not fit in rows.
        captured: Whether these are texts that a server captured.
        done: About how much of the file has been read, from 0 to 1.
    """

    name: str
    form: str
    header: list[str] | None
    rows: list[list[str]]
    width: int
    separator: str = ""
    unread: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    blanks: bool = False
    label_names: tuple[str, ...] | None = None
    text_name: str = ""
    path: str = ""
    trees: str = ""
    captured: bool = False
    done: float = 1.0
    numbers: Sequence[int] = ()
    list_columns: frozenset[int] = frozenset()

    def holds_list(self, column: int, cell: str) -> bool:
        """Tell whether a cell of this column stands for a list or an object."""
        return column in self.list_columns and is_bracketed(cell)


def as_table(
    rows: list[list[str]],
    name: str,
    form: str,
    options: ReadOptions,
    separator: str = "",
    notes: Sequence[str] = (),
    numbers: Sequence[int] = (),
) -> Table:
    """Find the header, if any, and leave out the title above it."""
    rows, numbers = _blanked(rows), numbers or range(1, len(rows) + 1)
    filled = [row for row in rows if row]
    if not filled:
        raise SkimError(f"{name} is empty. It needs a text and a label on each row.")
    header, told = find_header(filled, name, options), list(notes)
    if header is not None:
        start = next(i for i, row in enumerate(rows) if row is header)
        if title := [row for row in rows[:start] if row]:
            first = " ".join(filter(None, title[0]))[:60]
            told.append(f"{name}: rows above the header, left out: {len(title)} ({first!r}).")
        rows, numbers = rows[start + 1 :], numbers[start + 1 :]
        header = [cell.strip() for cell in header]
    width = _width(header, [row for row in rows if row], separator)
    if header is not None:
        header = (header + [""] * width)[:width]
    return continued(Table(name, form, header, [], width, separator), rows, numbers, told)


def continued(
    first: Table, rows: list[list[str]], numbers: Sequence[int], notes: Sequence[str] = ()
) -> Table:
    """Return rows under the header of `first`, without repeats of that header."""
    kept = rows = _blanked(rows)
    if first.header and extent(first.header) > 1:
        header = first.header[: extent(first.header)]
        kept = [row for row in rows if not repeats_header(row, header)]
    if repeats := len(rows) - len(kept):
        notes = [*notes, f"{first.name}: repeats of the header, left out: {repeats}."]
        numbers = [n for n, x in zip(numbers, rows, strict=True) if not repeats_header(x, header)]
    # `predict` and `suggest` escape the cells that look like formulas.
    if "predicted_label" in map(str.lower, first.header or ()):
        kept = [[*map(unescaped, row)] for row in kept]
    check_shape(first.name, first.width, sum(map(bool, kept)), sum(map(len, kept)))
    return replace(first, rows=kept, numbers=numbers, notes=tuple(notes))


def _blanked(rows: list[list[str]]) -> list[list[str]]:
    blank: list[str] = []
    return [row if row and any(map(str.strip, row)) else blank for row in rows]


def _width(header: list[str] | None, rows: list[list[str]], separator: str) -> int:
    """Count the columns. In a separated file, cells beyond the usual ones are overflow."""
    if not separator:
        return max(map(extent, [*rows, header or []]))
    usual = commonest(size for size in map(extent, rows) if size > 1) or 1
    if header:
        return min(len(header), max(extent(header), usual))
    # Where most texts hold unquoted separators, the shortest rows show the true width.
    lengths = Counter(len(row) for row in rows if extent(row) > 1)
    return min([usual, *(n for n, count in lengths.items() if count > max(1, len(rows) / 10))])
