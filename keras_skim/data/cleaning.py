"""Texts and label cells as usable rows, with the unusable ones counted by reason."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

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


def merged(sets: Sequence[DataSet]) -> DataSet:
    """Join data sets into one, part by part."""
    if len(sets) == 1:
        return sets[0]
    skipped: Counter[str] = Counter()
    parts: dict[str, Rows] = {}
    for data in sets:
        skipped.update(data.skipped)
        for name, rows in parts_of(data).items():
            parts[name] = parts[name] + rows if name in parts else rows
    notes = tuple(note for data in sets for note in data.notes)
    phrases = {text: rows for data in sets for text, rows in data.phrases.items()}
    if phrases and any(data.train and not data.phrases for data in sets):
        phrases, notes = {}, (*notes, "Beside other rows, only a treebank's sentences are used.")
    valid, test = parts.get("valid") or None, parts.get("test") or None
    return DataSet(parts["train"], valid, test, phrases, dict(skipped), notes, sets[0].text_columns)


def join_parts(parts: Mapping[str, DataSet], notes: Sequence[str] = ()) -> DataSet:
    """Make one data set of lone files, named `train`, `valid` and `test`."""
    empty = Rows([], [])
    others = (
        replace(data, **{"train": empty, name: data.train}, phrases={})  # type: ignore[arg-type]
        for name, data in parts.items()
        if name != "train"
    )
    return merged([parts["train"], *others, DataSet(empty, notes=tuple(notes))])


def parts_of(data: DataSet) -> dict[str, Rows]:
    """Return the parts that a data set has, by name."""
    parts = {"train": data.train, "valid": data.valid, "test": data.test}
    return {name: rows for name, rows in parts.items() if rows is not None}
