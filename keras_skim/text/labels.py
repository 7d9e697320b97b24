"""Matching label names that are spelled in different ways."""

import unicodedata
from collections.abc import Iterable

from keras_skim.errors import SkimError
from keras_skim.terminal import some_quoted


def label_key(label: str) -> str:
    """Return what spellings of one label share: case, surrounding spaces and Unicode form aside."""
    return unicodedata.normalize("NFKC", label).strip().casefold()


class LabelIndex:
    """Finds a name among a model's labels: as it is spelled, or else by its `label_key`."""

    def __init__(self, labels: list[str]) -> None:
        self._exact = {label: position for position, label in enumerate(labels)}
        self._by_key: dict[str, int | None] = {}
        for label, position in self._exact.items():
            key = label_key(label)
            self._by_key[key] = None if key in self._by_key else position

    def find(self, name: str) -> int | None:
        """Return the label's position, or None if no label fits, or several do."""
        return self._exact[name] if name in self._exact else self._by_key.get(label_key(name))


def label_order(names: Iterable[object], labels: list[str], whose: str) -> list[int]:
    """Return where each label stands among a reader's names. They must be the same labels."""
    theirs, index = [str(name) for name in names], LabelIndex(labels)
    found = [index.find(name) for name in theirs]
    if len(found) == len(labels) and set(found) == set(range(len(labels))):
        return sorted(range(len(found)), key=lambda column: found[column] or 0)
    extra = [name for name, position in zip(theirs, found, strict=True) if position is None]
    missing = [label for position, label in enumerate(labels) if position not in found]
    faults = [
        f"{verb} {some_quoted(wrong)}"
        for verb, wrong in (("has", extra), ("lacks", missing))
        if wrong
    ]
    raise SkimError(
        f"{whose} does not have the data's labels: it {' and '.join(faults) or 'repeats one'}. "
        "Labels are matched by name, so rename them on one side."
    )
