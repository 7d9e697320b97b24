"""Excel workbooks as tables."""

import io
import warnings
import zipfile
from itertools import islice
from typing import Any

from keras_skim.data.cells import as_cell
from keras_skim.data.files import ByteFile
from keras_skim.data.limits import FREE_ARCHIVE_BYTES, check_expansion, check_shape
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.headers import extent, names_both
from keras_skim.data.tables.table import Table, as_table
from keras_skim.errors import SkimError
from keras_skim.terminal import some_quoted

_SHEET_ROWS = 1 << 20  # Excel's own limit.
_PROBE_ROWS, _GAP_COLUMNS = 500, 100
_Rows = list[list[str]]


def read_workbook(file: ByteFile, options: ReadOptions) -> Table:
    """Read the only sheet with data, or the only one whose header names texts and labels."""
    name = file.name
    sheets, notes = _sheets(file)
    if not sheets:
        raise SkimError(f"{name} is empty. It needs a text and a label on each row.")
    filled = {title: [row for row in rows if row] for title, rows in sheets.items()}
    tables = [t for t in sheets if any(sum(map(bool, row)) > 1 for row in filled[t])]
    named = [title for title in tables if any(map(names_both, filled[title][:30]))]
    chosen = named or tables or list(sheets)
    if len(chosen) > 1:
        raise SkimError(
            f"{name} has data on several sheets ({some_quoted(chosen)}). "
            "Save the one that you want as its own file, or save them in one folder as train.csv, "
            "valid.csv and test.csv."
        )
    if others := [title for title in sheets if title != chosen[0]]:
        notes.append(f"{name}: sheets not read: {some_quoted(others)}.")
    return as_table(sheets[chosen[0]], name, f"xlsx, sheet {chosen[0]!r}", options, notes=notes)


def _sheets(file: ByteFile) -> tuple[dict[str, _Rows], list[str]]:
    """Return the rows of each sheet that has any, and notes on cells that are left out."""
    import openpyxl

    sheets, notes, raw = {}, [], io.BytesIO(file.rewound().read())
    try:
        with warnings.catch_warnings(action="ignore"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(raw).infolist())
            check_expansion(file.name, file.size, unpacked, FREE_ARCHIVE_BYTES)
            book = openpyxl.load_workbook(raw, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows.
                width, strays = _width(sheet)
                check_shape(file.name, width)
                if strays:
                    notes.append(f"{file.name}: cells far right of {sheet.title!r} are left out.")
                if width and (rows := _rows(sheet, width, file)):
                    sheets[sheet.title] = rows
    except (SkimError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise SkimError(
            f"{file.name} is not an xlsx workbook, or is damaged. If it is a zip archive, unpack "
            "it. Otherwise save it again as xlsx or CSV."
        ) from error
    return sheets, notes


def _width(sheet: Any) -> tuple[int, bool]:
    """Return a sheet's width up to any wide gap, and whether there are values beyond that gap."""
    used: set[int] = set()
    for row in islice(filter(None, islice(sheet.values, _SHEET_ROWS)), _PROBE_ROWS):
        left = len(row) - row.count(None)
        for column, value in enumerate(row, 1):
            if not left:
                break
            if value is not None:
                used.add(column)
                left -= 1
    width = min(used, default=0)
    for column in sorted(used):
        if column > width + _GAP_COLUMNS:
            return width, True
        width = column
    return width, False


def _rows(sheet: Any, width: int, file: ByteFile) -> _Rows:
    rows: _Rows = []
    blank: list[str] = []
    empty, size, end = None, 0, 0
    for values in islice(sheet.iter_rows(max_col=width, values_only=True), _SHEET_ROWS):
        if values is empty or values.count(None) == width:
            if values is not empty:  # openpyxl gives one tuple for all rows that a file leaves out.
                check_expansion(file.name, file.size, size := size + 8 * width)
            empty = values
            rows.append(blank)
            continue
        cells = list(map(_cell, values))
        # A workbook stores a text once, however many cells hold it.
        check_expansion(file.name, file.size, size := size + sum(map(len, cells)) + 8 * width)
        rows.append(cells[: extent(cells)])
        end = len(rows) if rows[-1] else end
    return rows[:end]


def _cell(value: object) -> str:
    return as_cell(value).replace("_x000D_\n", "\n").replace("_x000D_", "\n")
