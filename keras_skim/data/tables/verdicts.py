"""What an annotation tool's other columns say about a row's label."""

import re

from keras_skim.data.cells import as_cell
from keras_skim.data.cleaning import Skip
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import Label
from keras_skim.data.tables.table import Table

DISPUTED = "annotators disagree"  # The key of a cell that holds each annotator's answer.
PRODIGY_ANSWERS = ("accept", "reject", "ignore")
_PRODIGY_SKIPS = {"reject": Skip("rejected in Prodigy"), "ignore": Skip("ignored in Prodigy")}


def with_verdicts(table: Table, labels: list[str], options: ReadOptions) -> list[Label | Skip]:
    """Return the label cell of each row as the tool that wrote the table means it."""
    header = table.header or []
    if table.form.startswith("Prodigy"):
        answers = (row[header.index("answer")] for row in table.rows)
        return [_PRODIGY_SKIPS.get(a, label) for a, label in zip(answers, labels, strict=True)]
    doccano = {"id", "label", "Comments"} <= set(header) or header == ["id", "data", "label"]
    if doccano and options.label_separator is None:
        return list(map(_doccano_labels, labels))
    return [Skip(DISPUTED) if x.startswith(f'{{"{DISPUTED}"') else x for x in labels]


def _doccano_labels(cell: str) -> str:
    return as_cell(cell.split("#")) if re.search(r"[^#]#[^#]", cell) and cell[0] != "[" else cell
