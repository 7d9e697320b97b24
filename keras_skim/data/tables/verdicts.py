"""Reading the label cells of Prodigy, Label Studio and doccano, which each have conventions."""

import re
from collections import defaultdict
from collections.abc import Sequence

from keras_skim.data.cells import EMPTY_LIST
from keras_skim.data.cleaning import Skip
from keras_skim.data.labels.splitting import NEGATIVE, parse_label_list
from keras_skim.data.read_options import NONE, ReadOptions
from keras_skim.data.rows import Label
from keras_skim.data.tables.table import Table
from keras_skim.text.labels import label_key

DISPUTED = "annotators disagree"  # The key of a cell that holds each annotator's answer.
PRODIGY_ANSWERS = ("accept", "reject", "ignore")
SUGGESTION_HEADINGS = ["text", "label", "predicted_label", "group"]
_PRODIGY_SKIPS = {"reject": Skip("rejected in Prodigy"), "ignore": Skip("ignored in Prodigy")}
_LABEL_STUDIO_COLUMNS = frozenset(
    {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
    | {"was_cancelled"}
)


def is_suggestions(table: Table) -> bool:
    """Tell whether `suggest` wrote a table, for the user to fill in its labels."""
    return [*map(label_key, table.header or ())][:4] == SUGGESTION_HEADINGS


def bookkeeping_columns(header: list[str]) -> frozenset[str]:
    """Return the columns that Label Studio's exports add to the user's."""
    return _LABEL_STUDIO_COLUMNS if {"annotation_id", "annotator"} <= set(header) else frozenset()


def with_verdicts(
    table: Table, column: int, texts: Sequence[object], options: ReadOptions
) -> list[Label | Skip]:
    """Return each row's label cell as its tool means it. The rows must all be full."""
    header, cells = table.header or [], [row[column] for row in table.rows]
    if "answer" in header and header[column] in ("label", "accept"):
        answers = [row[header.index("answer")] for row in table.rows]
        if {*answers} - {""} and {*answers} <= {*PRODIGY_ANSWERS, ""}:
            return _prodigy(cells, answers, header[column] == "label")
    if bookkeeping_columns(header):
        return _label_studio(table, cells, texts)
    older = header == ["id", "data", "label"] or (
        header == ["id", "text", "label"] and table.list_columns
    )
    if older or {"id", "label", "Comments"} <= set(header):
        return [_doccano(cell, options) for cell in cells]
    if is_suggestions(table):
        marks = "|" if options.label_separator != NONE else ""
        return [_split(cell, marks) if cell.strip() else Skip("no label") for cell in cells]
    return [*cells]


def _prodigy(cells: list[str], answers: list[str], binary: bool) -> list[Label | Skip]:
    """With one label throughout, `reject` is the other class. With several it names none."""
    verdicts: dict[str, Label | Skip] = {**_PRODIGY_SKIPS}
    labels = {label_key(cell): cell.strip() for cell in cells if cell.strip()}
    if binary and len(labels) == 1:
        verdicts["reject"] = NEGATIVE + labels.popitem()[1]
    return [verdicts.get(answer, cell) for cell, answer in zip(cells, answers, strict=True)]


def _label_studio(table: Table, cells: list[str], texts: Sequence[object]) -> list[Label | Skip]:
    """Keep one row for each task. The CSV and JSON-MIN exports have one for each annotator."""
    labels: list[Label | Skip] = [Skip("no label")] * len(cells)
    tasks = defaultdict(list)
    for i, row in enumerate(table.rows):
        fields = dict(zip(table.header or (), row, strict=True))
        if fields["annotation_id"] and fields.get("was_cancelled", "").lower() != "true":
            tasks[fields.get("id") or i, texts[i]].append(i)
            labels[i] = Skip("another annotation of the same task")
        elif not fields["annotation_id"] and cells[i]:
            labels[i] = cells[i]
    for first, *others in tasks.values():
        answers = {cells[i].strip() for i in (first, *others)}
        disputed = any(x.startswith(f'{{"{DISPUTED}"') for x in answers)
        if len(answers) > 1 and not disputed:  # The same choices may be in another order.
            disputed = len({frozenset(parse_label_list(x, table.name) or [x]) for x in answers}) > 1
        labels[first] = Skip(DISPUTED) if disputed else cells[first].strip() or EMPTY_LIST
    return labels


def _doccano(cell: str, options: ReadOptions) -> Label | Skip:
    """It exports the examples that nobody annotated too. Its CSV joins labels with `#`."""
    if cell.strip() in ("", EMPTY_LIST):
        return Skip("not annotated in doccano")
    joined = options.label_separator is None and re.search(r"[^#]#[^#]", cell)
    return _split(cell, "#") if joined else cell


def _split(cell: str, mark: str) -> Label:
    return tuple(cell.split(mark)) if mark and mark in cell and cell[0] != "[" else cell
