"""The right answers to labelled rows, against which a model's answers are marked."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from keras_skim.data.labels.matching import check_one_label_each
from keras_skim.data.rows import Rows, names_of
from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Flags
from keras_skim.terminal import some_quoted
from keras_skim.text.labels import LabelIndex
from keras_skim.text.near_copies import near_copy_groups


class AnswerKey:
    """The rows' labels, matched by name with a model's.

    A label that the model lacks gets a column of its own, so its rows count as mistakes.

    Attributes:
        missing: The rows' labels that the model lacks.
        labels: The model's labels, and then the missing ones.
        truth: `[rows, labels]` flags.
        groups: For each row, a number that it shares with its near-copies.
    """

    def __init__(self, rows: Rows, labels: list[str], multilabel: bool) -> None:
        known, counts = LabelIndex(labels), rows.counts()
        self.missing = [name for name, _ in counts.most_common() if known.find(name) is None]
        if counts and len(self.missing) == len(counts):
            raise SkimError(
                f"The rows have the labels {some_quoted(self.missing)}, and the model has none of "
                f"them: its labels are {some_quoted(labels)}. Check --label-column and the "
                "spelling."
            )
        if not multilabel:
            check_one_label_each(rows, "the rows")
        self.rows, self.labels = rows, [*labels, *self.missing]
        self._known = known
        self.truth = self.flags([*map(names_of, rows.labels)])
        self.groups = near_copy_groups(rows.texts)

    def flags(self, names: Sequence[Iterable[str]]) -> Flags:
        """Turn each row's label names into `[rows, labels]` flags."""
        flags = np.zeros((len(names), len(self.labels)), bool)
        for row, own in zip(flags, names, strict=True):
            row[[*map(self._column, own)]] = True
        return flags

    def names(self, flags: Flags) -> list[str]:
        """Return the labels that one row's flags stand for."""
        return [*compress(self.labels, flags)]

    def right(self, chosen: Flags) -> Flags:
        """Tell which rows got exactly their own labels."""
        return (chosen == self.truth).all(1)

    def warnings(self, lacking: str = "the model lacks") -> list[str]:
        """Say how many rows have a missing label, if any do."""
        if not self.missing:
            return []
        count = self.truth[:, -len(self.missing) :].any(1).sum()
        return [
            f"Counted as mistakes: {count:,} of the rows, whose label {lacking} "
            f"({some_quoted(self.missing)})."
        ]

    def _column(self, name: str) -> int:
        return self.labels.index(name) if (found := self._known.find(name)) is None else found
