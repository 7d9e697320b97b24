"""From label cells to each row's labels, with one spelling for each label in all parts."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

from keras_skim.data.cleaning import parts_of
from keras_skim.data.labels.splitting import NEGATIVE, is_missing, split_cells
from keras_skim.data.read_options import NONE, ReadOptions
from keras_skim.data.rows import DataSet, Rows, names_of
from keras_skim.errors import SkimError
from keras_skim.terminal import some_quoted
from keras_skim.text.labels import label_key

_MOST_CONFLICTS = 5
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")


def with_labels(data: DataSet, name: str, options: ReadOptions, multilabel: bool) -> DataSet:
    """Read the label cells of a data set, and refuse one that has no usable row.

    The data is multi-label if the caller says so, if a row has several labels, or if a row says
    that none applies. In other data, a row with an empty list of labels is skipped.
    """
    cells = Counter(cell for rows in parts_of(data).values() for cell in rows.labels)
    notes = [*data.notes]
    if missing := [x for x in cells if is_missing(x) and options.label_separator != NONE]:
        notes.append(
            f"Rows whose label is {some_quoted(map(str, missing))} are read as having no label. If "
            "that is a class, pass --label-separator none."
        )
    split = split_cells([x for x in cells if x not in missing], options.label_separator, name)
    counts: Counter[str] = Counter()
    for cell, names in split.items():
        for label in names:
            counts[label] += cells[cell]
    groups = _spellings(counts, options.keep_label_case)
    spelling = {label: group[0] for group in groups for label in group}
    labels = {cell: tuple(dict.fromkeys(spelling[x] for x in split[cell])) for cell in split}
    empty = [cell for cell, names in labels.items() if not names]
    if len(groups) == 1 and empty and not multilabel:
        labels |= dict.fromkeys(empty, (NEGATIVE + groups[0][0],))
        notes.append(f"There is one label, so the rows without it are {labels[empty[0]][0]!r}.")
        empty = []
    # Unlike an empty list, a row of zeros cannot be one that nobody has labelled yet.
    negatives = any(options.joins_labels or cell == () or "0" in cell for cell in empty)
    multilabel = multilabel or negatives or any(len(names) > 1 for names in labels.values())
    values = {x: names if multilabel else "".join(names) for x, names in labels.items()}
    parts, skipped = {}, Counter(data.skipped)
    for part, rows in parts_of(data).items():
        # A part with no label at all is one that nobody has labelled yet.
        every = multilabel and any(map(labels.get, rows.labels))
        wanted = {cell for cell, names in labels.items() if every or names}
        kept = rows
        if not wanted.issuperset(rows.labels):
            kept = rows.take(i for i, cell in enumerate(rows.labels) if cell in wanted)
        skipped["no label"] += len(rows) - len(kept)
        if kept:
            parts[part] = Rows(kept.texts, [values[cell] for cell in kept.labels], kept.origins)
    if "train" not in parts:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in (+skipped).items())
        raise SkimError(
            f"Found no usable row in {name}{f' ({reasons})' if reasons else ''}. "
            "Each row needs one text and one label."
        )
    notes += (_merge_note(group) for group in groups if len(group) > 1)
    notes += _conflicts(parts["train"])
    lone = [group[0] for group in groups if len(group) == counts[group[0]] == 1]
    if lone and max(counts.values()) > 3:
        notes.append(f"Labels on one row only, which may be mistakes: {some_quoted(lone, 5)}.")
    if none := sum(rows.labels.count(()) for rows in parts.values()):
        notes.append(f"Rows with an empty list of labels, read as having none: {none:,}.")
    train, valid, test = parts["train"], parts.get("valid"), parts.get("test")
    return replace(
        data, train=train, valid=valid, test=test, skipped=dict(+skipped), notes=tuple(notes)
    )


def _conflicts(rows: Rows) -> list[str]:
    """Write a note for each of the first few texts that stand under different labels."""
    first: dict[int, int] = {}
    groups: dict[int, list[int]] = {}
    for i, text in enumerate(rows.texts):
        j = first.setdefault(hash(" ".join(text.casefold().split())), i)
        if j != i and set(names_of(rows.labels[i])) != set(names_of(rows.labels[j])):
            groups.setdefault(j, [j]).append(i)
    notes = []
    for j, group in sorted(groups.items())[:_MOST_CONFLICTS]:
        origins = [rows.origins[i] for i in group[:_MOST_CONFLICTS]]
        where = " and ".join(map(str, origins))
        if len({x.file for x in origins}) == 1 and origins[0].position not in (0, origins[0].row):
            positions, shown = (" and ".join(str(x[k]) for x in origins) for k in (2, 1))
            where = f"rows {positions} of the data in {origins[0].file}"
            where += f" (a spreadsheet numbers them {shown})"
        notes.append(f"The text {rows.texts[j][:40]!r} has different labels in {where}.")
    if more := len(groups) - len(notes):
        notes.append(f"More texts that have different labels: {more:,}.")
    return notes


def _spellings(counts: Counter[str], keep_case: bool) -> list[list[str]]:
    """Group the spellings of each label, with the one to keep first."""
    keys = {x: unicodedata.normalize("NFKC", x) if keep_case else label_key(x) for x in counts}
    whole = {x: match[1] for x in counts if (match := _WHOLE_FLOAT.fullmatch(x))}
    groups: dict[str, list[str]] = {}
    if not counts.keys().isdisjoint(whole.values()):  # One export wrote 1, and another 1.0.
        keys |= whole
        groups = {number: [number] for number in sorted(set(whole.values()))}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        group = groups.setdefault(keys[label], [])
        if label not in group[:1]:
            group.append(label)
    return list(groups.values())


def _merge_note(group: list[str]) -> str:
    first, *others = group
    forms = {unicodedata.normalize("NFKC", label) for label in group}
    cased = len(forms) > len(set(map(label_key, group)))
    advice = " To keep them apart, pass --keep-label-case." if cased else ""
    return f"The label {first!r} is also spelled {some_quoted(others)}: read as one.{advice}"
