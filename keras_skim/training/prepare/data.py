"""Everything that a run learns from: the split rows, and what the user gave beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Literal, Self

from keras_skim.data.rows import Rows, described_rows
from keras_skim.data.splits import Splits
from keras_skim.policy.task import Task, task_for
from keras_skim.text.labels import LabelIndex

LabelSource = Literal["user", "model", "made up"]


@dataclass(frozen=True)
class TrainingData(Splits):
    """Split rows, with the texts that have no part in a split.

    Attributes:
        descriptions: What some of the labels mean. They need have no rows.
        origin: Who labelled the rows: the `user` or a `model`. A model also labels rows that are
            `made up` or captured, which are no fair sample of the texts to come.
        unlabelled: More texts for a teacher to label, none of which overlaps a held-out row.
        excerpts: The later sentences of long unlabelled texts. They add no word to the vocabulary.
        must_pass: The phrases that the skim file answers from a table. Nothing learns from them.
    """

    descriptions: Mapping[str, str] = field(default_factory=dict)
    origin: LabelSource = "user"
    unlabelled: Sequence[str] = ()
    excerpts: Sequence[str] = ()
    must_pass: Rows = field(default_factory=lambda: Rows([], []))

    @classmethod
    def of(
        cls,
        splits: Splits,
        descriptions: Mapping[str, str] | None = None,
        origin: LabelSource = "user",
    ) -> Self:
        """Start from split rows. The described labels are spelled as the rows spell them."""
        index, labels = LabelIndex(splits.labels), splits.labels
        spelled = {labels[index.find(name) or 0]: x for name, x in (descriptions or {}).items()}
        parts = {part.name: getattr(splits, part.name) for part in fields(Splits)}
        return cls(**parts, descriptions=spelled, origin=origin)

    @property
    def task(self) -> Task:
        """One label a text, or several."""
        return task_for(self.train.multilabel)

    def described(self, named: bool = True) -> Rows:
        """Return rows of the names and descriptions: of all labels, or else of those given."""
        names = dict.fromkeys(self.labels if named else (), "")
        return described_rows(names | dict(self.descriptions), self.train.multilabel)

    def descriptions_only(self) -> list[str]:
        """Return the names and the descriptions that the user gave."""
        return self.described(named=False).texts

    def examples(self) -> Rows:
        """Add the given descriptions, each of which is an example of its label."""
        return super().examples() + self.described(named=False)
