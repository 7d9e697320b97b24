"""What a user can choose about a training run, with its defaults and its checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self, get_args

from keras_skim import arguments
from keras_skim.arguments import check_choice, check_names
from keras_skim.errors import SkimError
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
        check_names(given, [option.name for option in fields(cls)])
        for name, value in given.items():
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
        self._check_ranges()
        self._check_combinations()

    def _check_ranges(self) -> None:
        if self.escalate is not None and not 0 <= self.escalate <= 1:
            raise SkimError("--escalate is a fraction from 0 to 1: write 20% as 0.2.")
        if self.max_loss is not None and not 0 < self.max_loss < 1:
            raise SkimError(
                "--max-loss is a fraction above 0 and below 1: write two points as 0.02."
            )
        if self.reject is not None and not 0 < self.reject <= 0.5:
            raise SkimError("--reject is a fraction above 0, up to 0.5: write 5% as 0.05.")
        if self.llm_share is not None and not 0 <= self.llm_share <= 1:
            raise SkimError("--llm-share is a fraction from 0 to 1: write 10% as 0.1.")
        if self.generator != "local" and not self.generator.startswith(LLM_PREFIX):
            raise SkimError(f"--generator must be local or llm:MODEL, not {self.generator!r:.60}.")
        if LLM_PREFIX in (*self.llms.values(), self.generator):
            raise SkimError("Name the chat model after llm:, as its API does.")
        if self.synthetic is not None and not 0 <= self.synthetic <= MOST_SYNTHETIC:
            raise SkimError(f"--synthetic is a number of texts, from 0 to {MOST_SYNTHETIC:,}.")
        if not 0 <= self.seed < 2**31:
            raise SkimError(f"--seed must be between 0 and {2**31 - 1}.")
        if self.max_size is not None and self.max_size < SMALLEST_SIZE:
            raise SkimError(
                f"--max-size is {self.max_size:,} bytes, and must be at least 250KB, such as 1MB."
            )

    def _check_combinations(self) -> None:
        if self.escalate is not None and self.max_loss is not None:
            raise SkimError("Give either --escalate or --max-loss, not both.")
        if self.reject is not None and self.unknown is None:
            raise SkimError("--reject is the share that may get the label of --unknown. Give both.")
        if self.llm_share is not None and self.max_loss is not None:
            raise SkimError(
                "--max-loss chooses the LLM's share too. Give it or --llm-share, not both."
            )
        if self.escalate is not None and (self.llm_share or 0) > self.escalate:
            raise SkimError(
                "Only escalated texts reach the LLM, so --llm-share is at most --escalate."
            )
        if self.wants_synthetic and (self.recipe == "paper" or self.teacher == "none"):
            raise SkimError("Synthetic texts need the default recipe, and no --teacher none.")
        if (bool(self.llms) or self.generator != "local") != (self.llm_url is not None):
            raise SkimError(
                "llm:MODEL, as the reader, teacher or generator, goes with --llm-url, the address "
                "of its API, such as http://127.0.0.1:8080/v1. There is no default."
            )
        if self.recipe != "paper":
            return
        if self.reader not in BUILT_IN_READERS or self.teacher not in (None, "none"):
            raise SkimError(
                "The paper recipe has a BiLSTM and no teacher: drop --reader and --teacher."
            )
        if self.max_size is not None:
            raise SkimError("The paper recipe keeps GloVe at full width: drop --max-size.")


_CONVERTERS: dict[str, Callable[[str, Any], Any]] = {
    "seed": arguments.checked_integer,
    "vectors": arguments.checked_name,
    "escalate": arguments.checked_number,
    "max_loss": arguments.checked_number,
    "max_size": arguments.checked_size,
    "reader": arguments.checked_model,
    "teacher": arguments.checked_model,
    "synthetic": arguments.checked_integer,
    "generator": arguments.checked_name,
    "unknown": arguments.checked_label,
    "llm_url": arguments.checked_name,
    "model_labelled": arguments.checked_flag,
    "llm_share": arguments.checked_number,
    "llm_limit": arguments.checked_llm_limit,
    "reject": arguments.checked_number,
    "recall": arguments.checked_shares,
    "precision": arguments.checked_shares,
}
