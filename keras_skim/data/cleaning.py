"""Pairs of cells as usable rows, with the others counted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from keras_skim.data.cells import EmptyList, Several, Withheld
from keras_skim.data.rows import DataSet, Origin, Rows

PART_NAMES = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "dev", "val"),
    "test": ("test", "testing"),
}


def usable(
    pairs: Iterable[tuple[str, str]],
    skipped: Mapping[str, int] | None = None,
    notes: Sequence[str] = (),
    blank_is_none: bool = False,
) -> DataSet:
    """Keep the pairs that have a text and a label cell, and add the others to `skipped`.

    With `blank_is_none`, a blank label cell is an empty list of labels.
    """
    texts, labels, origins, reasons = [], [], [], Counter(skipped)
    for number, (text, label) in enumerate(pairs, 1):
        if isinstance(label, EmptyList) or (
            blank_is_none and not label.strip() and not isinstance(label, Withheld)
        ):
            label = Several("[]")
        if not text.strip():
            reasons["no text"] += 1
        elif isinstance(label, Withheld):
            reasons[label.reason] += 1
        elif not label.strip():
            reasons["no label"] += 1
        elif isinstance(text, Several):
            reasons["several texts"] += 1
        else:
            origins.append(Origin("", number))
            texts.append(text.strip())
            labels.append(label if isinstance(label, Several) else label.strip())
    return DataSet(Rows(texts, labels, origins), skipped=dict(+reasons), notes=tuple(notes))


def join_parts(parts: Mapping[str, DataSet], notes: Sequence[str] = ()) -> DataSet:
    """Make one data set of lone files, named `train`, `valid` and `test`."""
    skipped: Counter[str] = Counter()
    for part in parts.values():
        skipped.update(part.skipped)
    rows = {name: part.train for name, part in parts.items()}
    told = (*(note for part in parts.values() for note in part.notes), *notes)
    phrases = parts["train"].phrases
    return DataSet(
        rows["train"],
        rows.get("valid") or None,
        rows.get("test") or None,
        phrases,
        dict(skipped),
        told,
    )


def parts_of(data: DataSet) -> dict[str, Rows]:
    """Return the parts that a data set has, by name."""
    parts = {"train": data.train, "valid": data.valid, "test": data.test}
    return {name: rows for name, rows in parts.items() if rows is not None}


def some(names: Sequence[object], limit: int = 5) -> str:
    """List the first few for a message, and count the rest."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + more
