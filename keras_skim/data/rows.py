"""Labelled texts in memory."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

_JOINER = "\0"  # No label holds it.


class LabelSet(str):
    """The labels of a row of multi-label data, as one value. There may be none.

    Example:
        LabelSet.of(["late", "broken"]).names  # ("late", "broken")
    """

    @classmethod
    def of(cls, names: Iterable[str]) -> "LabelSet":
        """Join labels."""
        return cls(_JOINER.join(names))

    @property
    def names(self) -> tuple[str, ...]:
        """The labels."""
        return tuple(self.split(_JOINER)) if self else ()


def names_of(label: str) -> tuple[str, ...]:
    """Return the labels of a row of either kind."""
    return label.names if isinstance(label, LabelSet) else (label,)


@dataclass(frozen=True)
class Rows:
    """Texts and their labels, in step. In multi-label data, each row's label is a `LabelSet`.

    Rows that were just read have `numbers`: each one's place among its file's rows, from 1.
    """

    texts: list[str]
    labels: list[str]
    numbers: list[int] = field(default_factory=list, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(self.texts + other.texts, self.labels + other.labels)

    def take(self, indices: Iterable[int]) -> "Rows":
        """Return the rows at these positions."""
        chosen = list(indices)
        numbers = [self.numbers[i] for i in chosen] if self.numbers else []
        return Rows([self.texts[i] for i in chosen], [self.labels[i] for i in chosen], numbers)

    @property
    def multilabel(self) -> bool:
        """Whether the rows have sets of labels."""
        return bool(self.labels) and isinstance(self.labels[0], LabelSet)

    def counts(self) -> Counter[str]:
        """Count the rows of each label."""
        return Counter(name for label in self.labels for name in names_of(label))

    def ordinary(self, unknown: str | None) -> "Rows":
        """Return the rows that do not have the unknown label."""
        return self.take(i for i, label in enumerate(self.labels) if unknown not in names_of(label))

    def strata(self) -> list[str]:
        """Return each row's rarest label, by which rows are drawn in proportion."""
        if not self.multilabel:
            return self.labels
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
        return np.array([ids[label] for label in self.labels], int)


def described_rows(descriptions: Mapping[str, str], multilabel: bool = False) -> Rows:
    """Return a row of each label's name, and one of its description if it has any."""
    pairs = [
        (text, LabelSet.of([label]) if multilabel else label)
        for label, description in descriptions.items()
        for text in (label.replace("_", " "), *filter(None, [description]))
    ]
    return Rows([text for text, _ in pairs], [label for _, label in pairs])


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
    """

    train: Rows
    valid: Rows | None = None
    test: Rows | None = None
    phrases: Mapping[str, Rows] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
