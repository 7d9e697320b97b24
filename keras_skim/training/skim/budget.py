"""How wide the skim model can be, and how many rows it can have, in a file of a given size."""

import json
from dataclasses import replace

from keras_skim.errors import SkimError
from keras_skim.training.settings import SkimSettings

_FIXED_BYTES = 164_500  # The character table and the graphs.
_ROW_BYTES = 13.7  # A row's share of the hash table, and its count and typicality.
_HEAD_UNITS = 64  # Room is kept for a decision head.
_FEWEST_ROWS = 500
# Up to this many labels lose nothing in a narrower, quicker model, and gain from its halves.
_FEW_LABELS, _FEW_WIDTH, _FEW_HIDDEN = 8, 32, 64


def fit_budget(settings: SkimSettings, size: int, labels: list[str]) -> tuple[SkimSettings, int]:
    """Return settings narrowed to suit the labels and `size`, and the table rows that then fit."""
    room = size - _FIXED_BYTES - 2 * len(json.dumps(labels))  # They are in the metadata too.
    few = len(labels) <= _FEW_LABELS
    width = 16 if size < 400_000 else _FEW_WIDTH if few or size < 1_200_000 else settings.width
    hidden, halves = _FEW_HIDDEN if few else settings.hidden, settings.halves and few

    def dense_bytes(hidden: int) -> int:
        return 4 * (hidden + 1) * ((2 + halves) * (width + 3) + len(labels) + _HEAD_UNITS + 2)

    while hidden > 16 and dense_bytes(hidden) > room / 4:
        hidden -= 16
    rows = int((room - dense_bytes(hidden)) / (width + _ROW_BYTES))
    if rows < _FEWEST_ROWS:
        raise SkimError(f"{len(labels):,} labels do not fit in {size:,} bytes. Raise --max-size.")
    return replace(settings, width=width, hidden=hidden, halves=halves), rows
