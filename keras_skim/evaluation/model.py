"""What measuring, calibrating and suggesting need of a `Cascade`, which is in a layer above."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from keras_skim.options import Use
from keras_skim.policy.answers import Answers
from keras_skim.policy.policy import Policy
from keras_skim.policy.seen import Seen
from keras_skim.readers import Reader


class Model(Protocol):
    """The parts of a `Cascade`."""

    labels: list[str]
    reader: Reader
    policy: Policy

    @property
    def skim(self) -> Callable[[Sequence[str]], Answers]:
        """The skim model."""

    @property
    def files(self) -> Any:
        """The model's `ModelFiles`."""

    @property
    def seen(self) -> Seen:
        """The record of the texts that the model has used."""

    def predict(self, texts: list[str], use: Use) -> object:
        """Answer texts."""
