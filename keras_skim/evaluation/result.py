"""What `Cascade.evaluate` returns."""

from dataclasses import dataclass, field
from typing import Any

from keras_skim.data.rows import Origin

Figures = dict[str, Any]


@dataclass(frozen=True)
class Example:
    """A labelled row, and the answer that it got.

    Attributes:
        text: The row's text.
        origin: Its `file`, and its `row` as a spreadsheet numbers it. None if training made it.
        labels: The labels that the row has.
        answer: The labels that the model gave it.
        confidence: How sure the model was, from 0 to 1.
        source: `skim` if the text stayed on the device, and `reader` if it was escalated.
    """

    text: str
    origin: Origin | None
    labels: list[str]
    answer: list[str]
    confidence: float
    source: str


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's results on labelled rows.

    Attributes:
        figures: Everything that `evaluate --json` prints. It holds none of the texts.
        mistakes: Every row that the cascade answered wrongly, in the order of the rows.
        unfamiliar: The rows that are unlike the training texts.
        label_errors: After training, the rows whose label is most likely wrong.
    """

    figures: Figures
    mistakes: list[Example] = field(default_factory=list)
    unfamiliar: list[Example] = field(default_factory=list)
    label_errors: list[Example] = field(default_factory=list)

    @property
    def rows(self) -> int:
        """How many rows were measured."""
        return self.figures["rows"]

    @property
    def accuracy(self) -> dict[str, float]:
        """The share of rows that got exactly their labels, for `skim`, `cascade` and `reader`."""
        return self.figures["accuracy"]

    @property
    def interval(self) -> dict[str, list[float]]:
        """The 95% interval of each accuracy."""
        return self.figures["interval"]

    @property
    def macro_f1(self) -> dict[str, float]:
        """The mean of the labels' F1, for `skim`, `cascade` and `reader`."""
        return self.figures["macro_f1"]

    @property
    def escalated(self) -> float:
        """The share of texts that were escalated."""
        return self.figures["escalated"]

    @property
    def warnings(self) -> list[str]:
        """What to know before trusting the figures, such as that the model learned these rows."""
        return self.figures["warnings"]

    def __repr__(self) -> str:
        accuracy = {use: round(self.accuracy[use], 4) for use in ("skim", "cascade", "reader")}
        return f"Evaluation(rows={self.rows}, accuracy={accuracy}, escalated={self.escalated:.4f})"
