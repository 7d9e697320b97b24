"""What a user can choose about a training run, with its defaults and its checks."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Any, Literal, NamedTuple, Self, get_args

from keras_skim.errors import SkimError, wrong_type
from keras_skim.terminal import shell_word

RecipeName = Literal["default", "paper"]
Pooling = Literal["last", "mean", "max", "mean+max", "attention", "max-attention"]
Gate = Literal["threshold", "decision"]
Use = Literal["cascade", "skim", "reader"]
TextFunction = Callable[[list[str]], Any]

DEFAULT_POOLING: Pooling = "mean+max"
BUILT_IN_READERS = ("auto", "bilstm")
DEFAULT_SIZE = 2_000_000
SMALLEST_SIZE = 250_000
_UNITS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2, "g": 1000**3}
DEFAULT_REJECT = 0.05
MOST_SYNTHETIC = 200_000
LLM_PREFIX, DEFAULT_LLM_LIMIT = "llm:", 5_000


class Target(NamedTuple):
    """The least `recall` or `precision` that a label must have."""

    measure: str
    label: str
    share: float

    def at_most(self, share: float) -> "Target":
        """Return the target with a share that is rounded down to whole points."""
        return self._replace(share=int(share * 100) / 100)

    def __str__(self) -> str:
        return f"--{self.measure} {shell_word(f'{self.label}={self.share:g}')}"


@dataclass(frozen=True)
class Options:
    """The options of `train` and `fit`. None leaves the choice to the recipe.

    Attributes:
        seed: The same seed, data and machine give the same model.
        recipe: `paper` follows Johansen and Socher 2017 to the letter.
        vectors: `minilm`, a GloVe name, a GloVe or word2vec text file, or `none`.
        pooling: How the BiLSTM pools its states.
        gate: `threshold`, the default recipe's, or `decision`, the paper's decision network.
        escalate: The share of texts to escalate.
        max_loss: The accuracy that may be lost against escalating everything, as a promise.
        max_size: The most that `skim.tflite` may take: bytes, or a size such as `"1MB"`.
        reader: `auto`, `bilstm`, a Hugging Face model's name or folder, `llm:MODEL`, or a function
            from a list of texts to their probabilities. `auto` builds on a pretrained sentence
            encoder, unless `vectors`, `pooling`, `teacher` or the recipe asks for the BiLSTM.
        teacher: The same, or `none`. It teaches the skim model and the BiLSTM. By default a
            pretrained reader teaches, and a function, which may charge for each call, does not.
        synthetic: How many synthetic texts to write for the skim model to learn from. By default
            the data decides. With 0, no generator is downloaded.
        generator: What writes them: `local`, a small English model, or `llm:MODEL`.
        unknown: The label for a text that fits no other. It need have no rows.
        reject: The share of ordinary texts that may get that label: 0.05 by default.
        recall: The least recall of some labels, such as `{"hate": 0.7}`.
        precision: The same for precision.
        llm_url: The OpenAI-compatible API of a reader or a teacher that is named `llm:MODEL`.
        llm_limit: The most requests that the run may send to it, or None for no limit.
        llm_share: The share of all texts that should reach a reader that is an LLM.
        model_labelled: A model made the labels. Figures are then called agreement, and an LLM is
            not asked about these rows again.
    """

    seed: int = 0
    recipe: RecipeName = "default"
    vectors: str | None = None
    pooling: Pooling | None = None
    gate: Gate | None = None
    escalate: float | None = None
    max_loss: float | None = None
    max_size: int | None = None
    reader: str | TextFunction = "auto"
    teacher: str | TextFunction | None = None
    synthetic: int | None = None
    generator: str = "local"
    unknown: str | None = None
    reject: float | None = None
    recall: Mapping[str, float] = field(default_factory=dict)
    precision: Mapping[str, float] = field(default_factory=dict)
    llm_url: str | None = field(default=None, repr=False)
    llm_limit: int | None = DEFAULT_LLM_LIMIT
    llm_share: float | None = None
    model_labelled: bool = False

    @classmethod
    def from_keywords(cls, **given: Any) -> Self:
        """Check the names and types of a user's options, and convert each to its plain type."""
        names = [option.name for option in fields(cls)]
        for name, value in given.items():
            if name not in names:
                close = get_close_matches(name, names, 1)
                advice = f"Did you mean {close[0]}?" if close else f"There are {', '.join(names)}."
                raise SkimError(f"There is no option {name}. {advice}")
            unset = value is None and getattr(cls, name, "") is None
            if name in _CONVERTERS and not unset:
                given[name] = _CONVERTERS[name](name, value)
        return cls(**given)

    @property
    def targets(self) -> list[Target]:
        """The targets for recall and precision."""
        measures = {"recall": self.recall, "precision": self.precision}
        return [Target(name, *pair) for name, shares in measures.items() for pair in shares.items()]

    @property
    def llms(self) -> dict[str, str]:
        """Those of the `reader` and the `teacher` that are named `llm:MODEL`."""
        roles = {"reader": self.reader, "teacher": self.teacher}
        return {k: v for k, v in roles.items() if isinstance(v, str) and v.startswith(LLM_PREFIX)}

    @property
    def wants_encoder(self) -> bool:
        """Whether the encoder reads or teaches: no option names the BiLSTM, or another model."""
        llms = self.llms.values()
        others = self.reader not in ("auto", *llms) or self.teacher not in (None, "none", *llms)
        return self.recipe == "default" and not (self.vectors or self.pooling or others)

    @property
    def wants_synthetic(self) -> bool:
        """Whether an option asks for synthetic texts."""
        return self.generator != "local" if self.synthetic is None else self.synthetic > 0

    def __post_init__(self) -> None:
        check_choice("recipe", self.recipe, get_args(RecipeName))
        if self.pooling is not None:
            check_choice("pooling", self.pooling, get_args(Pooling))
        if self.gate is not None:
            check_choice("gate", self.gate, get_args(Gate))
        check_operating_point(self.escalate, self.max_loss)
        if self.reject is not None and self.unknown is None:
            raise SkimError("--reject is the share that may get the label of --unknown. Give both.")
        if self.reject is not None and not 0 < self.reject <= 0.5:
            raise SkimError("--reject is a fraction above 0, up to 0.5: write 5% as 0.05.")
        if self.llm_share is not None:
            check_llm_share(self.llm_share, self.escalate, self.max_loss)
        if self.generator != "local" and not self.generator.startswith(LLM_PREFIX):
            raise SkimError(f"--generator must be local or llm:MODEL, not {self.generator!r:.60}.")
        if self.synthetic is not None and not 0 <= self.synthetic <= MOST_SYNTHETIC:
            raise SkimError(f"--synthetic is a number of texts, from 0 to {MOST_SYNTHETIC:,}.")
        if self.wants_synthetic and (self.recipe == "paper" or self.teacher == "none"):
            raise SkimError("Synthetic texts need the default recipe, and no --teacher none.")
        if LLM_PREFIX in (*self.llms.values(), self.generator):
            raise SkimError("Name the chat model after llm:, as its API does.")
        if (bool(self.llms) or self.generator != "local") != (self.llm_url is not None):
            raise SkimError(
                "llm:MODEL, as the reader, teacher or generator, goes with --llm-url, the address "
                "of its API, such as http://127.0.0.1:8080/v1. There is no default."
            )
        if not 0 <= self.seed < 2**31:
            raise SkimError(f"--seed must be between 0 and {2**31 - 1}.")
        if self.max_size is not None and self.max_size < SMALLEST_SIZE:
            raise SkimError(
                f"--max-size is {self.max_size:,} bytes, and must be at least 250KB, such as 1MB."
            )
        if self.recipe != "paper":
            return
        if self.reader not in BUILT_IN_READERS or self.teacher not in (None, "none"):
            raise SkimError(
                "The paper recipe has a BiLSTM and no teacher: drop --reader and --teacher."
            )
        if self.max_size is not None:
            raise SkimError("The paper recipe keeps GloVe at full width: drop --max-size.")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise SkimError(f"{name} must be one of {', '.join(choices)}, not {value!r:.60}.")


def check_operating_point(escalate: float | None, max_loss: float | None) -> None:
    """Refuse shares that are no fractions, and both ways to set the threshold at once."""
    if escalate is not None and max_loss is not None:
        raise SkimError("Give either --escalate or --max-loss, not both.")
    if escalate is not None and not 0 <= escalate <= 1:
        raise SkimError("--escalate is a fraction from 0 to 1: write 20% as 0.2.")
    if max_loss is not None and not 0 < max_loss < 1:
        raise SkimError("--max-loss is a fraction above 0 and below 1: write two points as 0.02.")


def check_llm_share(share: float, escalate: float | None, max_loss: float | None) -> None:
    """Refuse a share that is no fraction, or that another option contradicts."""
    if not 0 <= share <= 1:
        raise SkimError("--llm-share is a fraction from 0 to 1: write 10% as 0.1.")
    if max_loss is not None:
        raise SkimError("--max-loss chooses the LLM's share too. Give it or --llm-share, not both.")
    if escalate is not None and share > escalate:
        raise SkimError("Only escalated texts reach the LLM, so --llm-share is at most --escalate.")


def spelled_targets(targets: Sequence[Target], labels: list[str], unknown: bool) -> list[Target]:
    """Spell the targets' labels as a model does. With `unknown`, its last label takes none."""
    from keras_skim.text.labels import LabelIndex  # NumPy would slow `--help`.

    spelled = []
    for target in targets:
        if (position := LabelIndex(labels).find(target.label)) is None:
            close = get_close_matches(target.label, labels, 8, cutoff=0)
            raise SkimError(f"{target} names no label. There are {', '.join(map(repr, close))}.")
        if unknown and position == len(labels) - 1:
            raise SkimError(f"{target} names the unknown label, which --reject sets.")
        spelled.append(target._replace(label=labels[position]))
    return spelled


def checked_number(name: str, value: object) -> float:
    """Return an argument as a float, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_type(name, "a number", value)
    return float(value)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(name, "True or False", value)
    return value


def _integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_type(name, "a whole number", value)
    return int(value)


def checked_llm_limit(name: str, value: object) -> int | None:
    """Return a number of requests, or None for no limit."""
    if (limit := None if value is None else _integer(name, value)) and limit < 0:
        raise SkimError("--llm-limit is a number of requests: 0 or more.")
    return limit


def checked_size(name: str, value: object) -> int:
    """Return bytes, or a size such as `1.5MB`, as bytes."""
    text = value if isinstance(value, str) else f"{checked_number(name, value):f}"
    match = re.fullmatch(r"(\d{1,12}\.?\d*|\.\d+) ?([km]i?|g|)b?", text.strip().lower())
    if not match:
        raise SkimError(
            f"{name} (--{name.replace('_', '-')}) takes a size such as 1.5MB, not {text!r}."
        )
    return int(float(match[1]) * _UNITS[match[2]])


def _name(name: str, value: object, expected: str = "a name or a file") -> str:
    value = fspath(value) if isinstance(value, PathLike) else value
    if not isinstance(value, str):
        raise wrong_type(name, expected, value)
    if not value.strip():
        raise SkimError(f"{name} is empty. It must be {expected}.")
    return value


def _model(name: str, value: Any) -> str | TextFunction:
    return value if callable(value) else _name(name, value, "a name, a folder or a function")


def _label(name: str, value: object) -> str:
    number = isinstance(value, Integral) and not isinstance(value, bool)
    label = _name(name, str(value) if number else value, "a label").strip()
    if "\0" in label or label.encode(errors="replace").decode() != label:
        raise SkimError(f"{name} holds a character that no label can.")
    return label


def _shares(name: str, value: Any) -> dict[str, float]:
    """Read a dict from label to share, or strings such as `hate=0.7`."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, Iterable | None):
        pairs = [_share_of(name, x) for x in ([value] if isinstance(value, str) else value or ())]
    else:
        raise wrong_type(name, 'a dict from label to share, such as {"spam": 0.9}', value)
    shares = {_label(name, label): checked_number(name, share) for label, share in pairs}
    if len(shares) < len(pairs):
        raise SkimError(f"--{name} names a label twice.")
    if not all(0 <= share < 1 for share in shares.values()):
        raise SkimError(f"--{name} takes a fraction from 0 to below 1: write 70% as 0.7.")
    return shares


def _share_of(name: str, value: object) -> tuple[str, float]:
    label, equals, share = str(value).rpartition("=")
    if not (equals and re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*", share)):
        raise SkimError(f"--{name} takes LABEL=SHARE, such as spam=0.9, not {value!r:.60}.")
    return label, float(share)


_CONVERTERS: dict[str, Callable[[str, Any], Any]] = {
    "seed": _integer,
    "vectors": _name,
    "escalate": checked_number,
    "max_loss": checked_number,
    "max_size": checked_size,
    "reader": _model,
    "teacher": _model,
    "synthetic": _integer,
    "generator": _name,
    "unknown": _label,
    "llm_url": _name,
    "model_labelled": _flag,
    "llm_share": checked_number,
    "llm_limit": checked_llm_limit,
    "reject": checked_number,
    "recall": _shares,
    "precision": _shares,
}
