"""Labelled texts in memory."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Label = str | tuple[str, ...]  # In multi-label data, every row has a tuple, which may be empty.


def names_of(label: Label) -> tuple[str, ...]:
    """Return a row's labels as a tuple, whether or not the data is multi-label."""
    return (label,) if isinstance(label, str) else label


class Origin(NamedTuple):
    """Where the user can find a row.

    Attributes:
        file: The file's name, or "" for rows that were passed in Python.
        row: The number that a spreadsheet shows, so the header and blank rows count. It is the
            line in JSON Lines, the position from 1 in a list, and 0 if the whole file is one text.
        position: Its place from 1 among a table's rows of data, or 0 outside a table.
    """

    file: str
    row: int
    position: int = 0

    def __str__(self) -> str:
        return " of ".join(filter(None, [f"row {self.row}" if self.row else "", self.file]))


@dataclass(frozen=True)
class Rows:
    """Texts and their labels, in the same order. Rows that were read also have `origins`."""

    texts: list[str]
    labels: Sequence[Label]
    origins: list[Origin] = field(default_factory=list, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Rows") -> "Rows":
        texts, origins = self.texts + other.texts, self.origins + other.origins
        return Rows(texts, [*self.labels, *other.labels], origins * (len(origins) == len(texts)))

    def take(self, indices: Iterable[int]) -> "Rows":
        """Return the rows at these positions."""
        chosen = list(indices)
        origins = [self.origins[i] for i in chosen] if self.origins else []
        return Rows([self.texts[i] for i in chosen], [self.labels[i] for i in chosen], origins)

    @property
    def multilabel(self) -> bool:
        """Whether each row has a tuple of labels."""
        return bool(self.labels) and isinstance(self.labels[0], tuple)

    def counts(self) -> Counter[str]:
        """Count the rows of each label."""
        return Counter(name for label in self.labels for name in names_of(label))

    def ordinary(self, unknown: str | None) -> "Rows":
        """Return the rows that do not have the unknown label."""
        return self.take(i for i, label in enumerate(self.labels) if unknown not in names_of(label))

    def strata(self) -> list[str]:
        """Return each row's rarest label, by which rows are drawn in proportion."""
        counts = self.counts()
        return [min(names_of(x), key=lambda n: (counts[n], n), default="") for x in self.labels]

    def flags(self, labels: list[str]) -> NDArray[np.bool_]:
        """Tell which of a model's labels each row has, as `[rows, labels]`."""
        ids = {label: number for number, label in enumerate(labels)}
        flags = np.zeros((len(self), len(labels)), bool)
        for row, label in zip(flags, self.labels, strict=True):
            row[[ids[name] for name in names_of(label)]] = True
        return flags

    def truth(self, labels: list[str]) -> NDArray[Any]:
        """Return each row's place among a model's labels, or the `flags` of multi-label rows."""
        if self.multilabel:
            return self.flags(labels)
        ids = {label: number for number, label in enumerate(labels)}
        return np.array([ids[str(label)] for label in self.labels], int)


def described_rows(descriptions: Mapping[str, str], multilabel: bool = False) -> Rows:
    """Return a row of each label's name, and one of its description if it has any."""
    pairs = [
        (text, (label,) if multilabel else label)
        for label, description in descriptions.items()
        for text in (label.replace("_", " "), *filter(None, [description]))
    ]
    return Rows([text for text, _ in pairs], [label for _, label in pairs])


class Unlabelled(NamedTuple):
    """Texts without labels.

    Attributes:
        captured: Those of the texts that only a capture holds. A server sees just the hard texts,
            so these are no fair sample of what users write.
    """

    texts: list[str]
    captured: frozenset[str] = frozenset()


@dataclass(frozen=True)
class DataSet:
    """What a `DATA` argument holds. A lone file is all `train`.

    Attributes:
        train: The rows to learn from.
        valid: The source's own validation rows, if it has any.
        test: The source's own test rows, if it has any.
        phrases: For a treebank, each training sentence's labelled phrases, itself among them. A
            sentence that has no label of its own, and so no row, can still have phrases.
        skipped: How many rows could not be used, by the reason.
        notes: How the source was read, a sentence each, for the user.
        text_columns: The headings of the text columns, if there are several or the user chose them.
    """

    train: Rows
    valid: Rows | None = None
    test: Rows | None = None
    phrases: Mapping[str, Rows] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        """The labels of the training rows, in sorted order."""
        return sorted(self.train.counts())
