"""Texts and label cells as usable rows, with the unusable ones counted by reason."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from keras_skim.data.rows import DataSet, Label, Origin, Rows

PART_NAMES = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "dev", "val"),
    "test": ("test", "testing"),
}


@dataclass(frozen=True)
class Skip:
    """Stands in place of the label of a row that must not be used."""

    reason: str


def usable(
    records: Iterable[tuple[str, Label | Skip, Origin]],
    skipped: Mapping[str, int] | None = None,
    notes: Sequence[str] = (),
) -> DataSet:
    """Keep the records that have a text and a label, and add the others to `skipped`.

    A label is still a cell as it was written, or a tuple if its labels are already known.
    """
    texts, labels, origins, reasons = [], [], [], Counter(skipped)
    for text, label, origin in records:
        if not text.strip():
            reasons["no text"] += 1
        elif isinstance(label, Skip):
            reasons[label.reason] += 1
        elif isinstance(label, str) and not label.strip():
            reasons["no label"] += 1
        else:
            texts.append(text.strip())
            labels.append(label.strip() if isinstance(label, str) else label)
            origins.append(origin)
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
