"""From label cells to each row's labels, with one spelling for each label in all parts."""

import re
import unicodedata
from collections import Counter

from keras_skim.data.cleaning import parts_of, some
from keras_skim.data.labels.splitting import split_cells
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import DataSet, Rows
from keras_skim.errors import SkimError
from keras_skim.text.labels import label_key

_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")


def with_labels(data: DataSet, name: str, options: ReadOptions, multilabel: bool) -> DataSet:
    """Read the label cells of a data set, and refuse one that has no usable row.

    The data is multi-label if the caller says so, if a row has several labels, or if a row has
    none under `--label-separator`. In other data, a row with no label is skipped.
    """
    cells = Counter(cell for rows in parts_of(data).values() for cell in rows.labels)
    split = split_cells(cells, options.label_separator, name)
    counts: Counter[str] = Counter()
    for cell, count in cells.items():
        for label in split[cell]:
            counts[label] += count
    groups = _spellings(counts, options.keep_label_case)
    spelling = {label: group[0] for group in groups for label in group}
    labels = {cell: tuple(dict.fromkeys(spelling[x] for x in split[cell])) for cell in cells}
    sizes = set(map(len, labels.values()))
    multilabel = multilabel or max(sizes, default=0) > 1 or (0 in sizes and options.joins_labels)
    values = {x: names if multilabel else "".join(names) for x, names in labels.items()}
    parts, skipped = {}, Counter(data.skipped)
    for part, rows in parts_of(data).items():
        # A part with no label at all is one that nobody has labelled yet.
        every = multilabel and any(labels[cell] for cell in rows.labels)
        kept = rows.take(i for i, cell in enumerate(rows.labels) if every or labels[cell])
        skipped["no label"] += len(rows) - len(kept)
        if kept:
            parts[part] = Rows(kept.texts, [values[cell] for cell in kept.labels], kept.origins)
    if "train" not in parts:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in (+skipped).items())
        raise SkimError(
            f"Found no usable row in {name}{f' ({reasons})' if reasons else ''}. "
            "Each row needs one text and one label."
        )
    notes = [*data.notes, *(_merge_note(group) for group in groups if len(group) > 1)]
    lone = [repr(group[0][:40]) for group in groups if len(group) == counts[group[0]] == 1]
    if lone and max(counts.values()) > 3:
        notes.append(f"Labels on one row only, which may be mistakes: {some(lone)}.")
    if empty := sum(rows.labels.count(()) for rows in parts.values()):
        notes.append(f"Rows with an empty list of labels, read as having none: {empty:,}.")
    train, valid, test = parts["train"], parts.get("valid"), parts.get("test")
    return DataSet(train, valid, test, data.phrases, dict(+skipped), tuple(notes))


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
    spelled = some([repr(other) for other in others])
    return f"The label {first!r} is also spelled {spelled}: read as one.{advice}"
