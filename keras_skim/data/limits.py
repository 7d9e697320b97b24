"""Limits that keep a small file from costing gigabytes. See docs/reference/limits.md."""

from keras_skim.errors import SkimError

MAX_LINE_CHARS = 5_000_000
MAX_COLUMNS = 5_000
MAX_TREE_DEPTH = 100
MAX_TREE_NODES = 2_000
MAX_EXPANSION = 200  # Unpacked bytes for each packed byte. Real text has 3 to 20.
FREE_BYTES = 32_000_000  # Unpacked bytes that any file may have.
FREE_ARCHIVE_BYTES = 2_000_000  # The same for a workbook's XML and for Parquet's pages.
CELL_BYTES = 60  # What a cell costs in memory, apart from its characters.
_FREE_CELLS, _MAX_PADDING = 5_000_000, 20


def allowance(packed: int, free: int = FREE_BYTES) -> int:
    """Return how many bytes a compressed file of this size may unpack to."""
    return free + MAX_EXPANSION * packed


def check_expansion(name: str, packed: int, unpacked: float, free: int = FREE_BYTES) -> None:
    """Refuse a compressed file that holds far more than its size suggests."""
    if unpacked > allowance(packed, free):
        raise SkimError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it is real data, unpack it or save it as plain CSV."
        )


def check_shape(name: str, columns: int, rows: int = 0, cells: int = 0) -> None:
    """Refuse a table that is too wide, or whose rows would be nearly all padding."""
    if columns > MAX_COLUMNS:
        raise SkimError(
            f"{name} has over {MAX_COLUMNS:,} columns or keys, which is the limit. "
            "Save only the texts and the labels."
        )
    if rows * columns > _FREE_CELLS + _MAX_PADDING * cells:
        raise SkimError(
            f"{name} has {columns:,} columns or keys, but its rows fill under 1 in {_MAX_PADDING}, "
            "which is the limit. Save only the texts and the labels."
        )


def check_depth(name: str, depth: int) -> None:
    """Refuse a document whose lists and objects are nested too deeply."""
    if depth > MAX_TREE_DEPTH:
        raise SkimError(f"{name} is nested over {MAX_TREE_DEPTH} deep, which is the limit.")
