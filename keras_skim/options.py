"""What a user can choose about a training run."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any, Literal, get_args

from keras_skim.errors import SkimError

RecipeName = Literal["default", "paper"]
Pooling = Literal["last", "mean", "max", "mean+max", "attention", "max-attention"]
Gate = Literal["threshold", "decision"]
Use = Literal["cascade", "skim", "reader"]
Model = str | Callable[[list[str]], Any]

DEFAULT_SIZE = 2_000_000
SMALLEST_SIZE = 250_000


@dataclass(frozen=True)
class Options:
    """The options of `train` and `fit`. None leaves the choice to the recipe.

    Attributes:
        seed: The same seed, data and machine give the same model.
        recipe: `paper` follows Johansen and Socher 2017 to the letter.
        vectors: `minilm`, a GloVe name, a GloVe or word2vec text file, or `none`.
        pooling: How the reader pools its states.
        gate: Forces a gate. The default recipe otherwise keeps the one that wins on validation.
        escalate: The share of texts to escalate.
        max_loss: The accuracy that may be lost against escalating everything, as a promise.
        max_size: The most bytes that `skim.tflite` may take.
        reader: `bilstm`, a Hugging Face model's name or folder, or a function from a list of texts
            to their probabilities.
        teacher: The same, or `none`. It teaches the skim model and the BiLSTM. By default a Hugging
            Face reader teaches, and a function, whose calls may be dear, does not.
    """

    seed: int = 0
    recipe: RecipeName = "default"
    vectors: str | None = None
    pooling: Pooling = "mean+max"
    gate: Gate | None = None
    escalate: float | None = None
    max_loss: float | None = None
    max_size: int | None = None
    reader: Model = "bilstm"
    teacher: Model | None = None

    def __post_init__(self) -> None:
        for role in ("reader", "teacher"):
            model = getattr(self, role)
            if isinstance(model, PathLike):
                object.__setattr__(self, role, model := fspath(model))
            unset = role == "teacher" and model is None
            if not (unset or callable(model) or (isinstance(model, str) and model.strip())):
                raise SkimError(
                    f"The {role} must be a name, a folder or a function, not {model!r:.60}."
                )
        if self.recipe == "paper" and (
            self.reader != "bilstm" or self.teacher not in (None, "none")
        ):
            raise SkimError(
                "The paper recipe has a BiLSTM and no teacher: drop --reader and --teacher."
            )
        check_choice("recipe", self.recipe, get_args(RecipeName))
        check_choice("pooling", self.pooling, get_args(Pooling))
        if self.gate is not None:
            check_choice("gate", self.gate, get_args(Gate))
        check_operating_point(self.escalate, self.max_loss)
        if not 0 <= self.seed < 2**31:
            raise SkimError(f"--seed must be between 0 and {2**31 - 1}.")
        if self.max_size is not None and self.max_size < SMALLEST_SIZE:
            raise SkimError(
                f"--max-size is {self.max_size:,} bytes, and must be at least 250KB, such as 1MB."
            )
        if self.max_size is not None and self.recipe == "paper":
            raise SkimError("The paper recipe keeps GloVe at full width: drop --max-size.")


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not among the choices."""
    if value not in choices:
        raise SkimError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def check_operating_point(escalate: float | None, max_loss: float | None) -> None:
    """Refuse shares that are no fractions, and both ways to set the threshold at once."""
    if escalate is not None and max_loss is not None:
        raise SkimError("Give either --escalate or --max-loss, not both.")
    if escalate is not None and not 0 <= escalate <= 1:
        raise SkimError("--escalate is a fraction from 0 to 1: write 20% as 0.2.")
    if max_loss is not None and not 0 < max_loss < 1:
        raise SkimError("--max-loss is a fraction above 0 and below 1: write two points as 0.02.")
