"""The numbers behind the recipes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Schedule:
    """How one model is fitted.

    A round is an epoch, or as many epochs as make `round_steps` steps. Validation follows each.

    Attributes:
        learning_rate: Adam's, or a Keras schedule of it.
        row_rate: If set, embedding rows get a sparse Adagrad step at this rate in place of Adam's.
        batch_size: None picks 32 to 256, for about 300 steps an epoch.
        patience: Rounds without a better validation score before training stops.
        min_delta: A smaller gain is kept, but does not reset the patience.
        max_tokens: Large data sets get fewer rounds, at least three, to stay near this many tokens.
        average: Validate and keep a moving average of the weights over about one round.
        adversarial: The strength of adversarial training. It is left out where `max_tokens` would
            not pay for ten rounds of it.
    """

    learning_rate: float | Callable[[Any], Any]
    row_rate: float | None = None
    batch_size: int | None = None
    round_steps: int = 1
    max_rounds: int = 50
    patience: int = 3
    min_delta: float = 0.0
    max_tokens: float = float("inf")
    label_smoothing: float = 0.0
    average: bool = False
    adversarial: float = 0.0


@dataclass(frozen=True)
class SkimSettings:
    """The bag of words. Few labels and a size budget narrow it: see `budget.py`.

    Attributes:
        rarity_weighted: Scale each word's pretrained vector by its inverse document frequency.
    """

    width: int = 48
    hidden: int = 128
    dropout: float = 0.2
    word_dropout: float = 0.25
    plain_average: bool = False
    halves: bool = True
    rarity_weighted: bool = False
    schedule: Schedule = Schedule(
        learning_rate=1e-3,
        row_rate=0.05,
        round_steps=100,
        max_rounds=24,
        max_tokens=150e6,
        label_smoothing=0.05,
        min_delta=0.002,
        average=True,
        adversarial=0.1,
    )


@dataclass(frozen=True)
class ReaderSettings:
    """The BiLSTM."""

    width: int = 128
    units: int = 128
    hidden: int = 128
    dropout: float = 0.3
    input_dropout: float = 0.3
    word_dropout: float = 0.15
    schedule: Schedule = Schedule(
        learning_rate=3e-3,
        row_rate=0.3,
        round_steps=100,
        max_rounds=16,
        patience=2,
        max_tokens=40e6,
        label_smoothing=0.1,
        min_delta=0.002,
        average=True,
        adversarial=0.1,
    )


@dataclass(frozen=True)
class EncoderSettings:
    """Fine-tuning a Hugging Face encoder.

    Attributes:
        learning_rate: The peak, for a width of 384. It falls with the square of the width.
        max_pieces: Larger data sets get fewer epochs, one at least, to stay under this.
        probe_pieces: About how much text the head is first fitted on.
    """

    learning_rate: float = 1e-4
    epochs: int = 4
    max_pieces: int = 1_000_000
    batch_size: int = 32
    batch_pieces: int = 2_048
    label_smoothing: float = 0.05
    probe_pieces: int = 200_000
    probe_c: float = 3.0


@dataclass(frozen=True)
class DistillationSettings:
    """What a teacher labels, and how.

    Attributes:
        temperature: Softens the teacher's probabilities, once they are calibrated.
        label_weight: What an example's own label counts for, beside the teacher's answer.
        variations: How many are made of each training text, up to `variation_chars` in all.
        ask_about_examples: Without it, `label_weight` only smooths an example's own label.
        most_variations: A bound on their number.
    """

    temperature: float = 1.5
    label_weight: float = 0.5
    variations: float = 4
    variation_chars: int = 2_500_000
    ask_about_examples: bool = True
    most_variations: float = float("inf")


@dataclass(frozen=True)
class EncoderReaderSettings:
    """Heads on the frozen sentence encoder, for thousands of rows.

    Attributes:
        most_pieces: How much of the training text is encoded, which bounds time and memory.
        probe_pieces: How much is encoded first, where there is more, to see whether it pays.
        least_relative_gain: The share of the validation loss that the BiLSTM must save to be kept.
    """

    most_pieces: int = 450_000
    probe_pieces: int = 80_000
    least_relative_gain: float = 0.02


@dataclass(frozen=True)
class FewShotSettings:
    """Teaching the skim model on small data, with no validation rows to stop on.

    Attributes:
        variations: How many are made of each row, up to `variation_pieces` in all.
        name_boost: How much larger the target of a label's name is, where the label has no rows.
            It fades as rows come.
        row_weight: How much more often a row is drawn than a variation.
        words: How many public words the teacher labels, beside the emoji and the rows' own.
        word_share: How often a word by itself is drawn, beside all the texts.
        steps: For up to `rows` texts. They grow with the root of more, to `most_times` as many.
        fold_steps: The share of them that a fold's student takes.
        batch_tokens: Long texts get smaller batches, to stay near this.
    """

    folds: int = 5
    variations: float = 16
    variation_pieces: int = 50_000
    name_boost: float = 3.5
    row_weight: float = 2
    words: int = 5_000
    word_share: float = 0.4
    label_smoothing: float = 0.05
    steps: int = 500
    fold_steps: float = 0.5
    rows: int = 800
    most_times: float = 4
    batch_size: int = 128
    batch_tokens: int = 4_096
    learning_rate: float = 6e-3
    row_rate: float = 0.012


DEFAULT_ENCODER, DISTILLATION = EncoderSettings(), DistillationSettings()
DEFAULT_SKIM, DEFAULT_READER = SkimSettings(), ReaderSettings()
# A teacher's probabilities do most of what dropout, smoothing and adversarial training are for.
STUDENT_SKIM = SkimSettings(
    dropout=0.1,
    word_dropout=0.1,
    schedule=replace(DEFAULT_SKIM.schedule, label_smoothing=0, adversarial=0),
)
STUDENT_READER = ReaderSettings(
    dropout=0.1,
    input_dropout=0.15,
    word_dropout=0.05,
    schedule=replace(DEFAULT_READER.schedule, label_smoothing=0, adversarial=0),
)
# The encoder has been fitted on the examples, so it would only repeat their labels, and slowly.
ENCODER_DISTILLATION = DistillationSettings(
    1.0, label_weight=0.95, variation_chars=900_000, ask_about_examples=False
)
# Each of an LLM's answers is paid for.
LLM_DISTILLATION = replace(ENCODER_DISTILLATION, variations=1, most_variations=1_000)
ENCODER_READER, FEW_SHOT = EncoderReaderSettings(), FewShotSettings()
ENCODER_BILSTM = ReaderSettings(
    schedule=replace(DEFAULT_READER.schedule, max_rounds=8, max_tokens=2.5e6, adversarial=0)
)
FEW_SHOT_SKIM = SkimSettings(dropout=0.25, word_dropout=0.1, halves=False, rarity_weighted=True)
DEFAULT_GATE = Schedule(1e-3, batch_size=64, round_steps=50, max_rounds=6, average=True)

# The paper gives Adam's rate, the dropout of the last layers and the 50 epochs. The LSTM departs
# from that rate: see docs/skim-paper.md. Everything else is chosen on validation rows.
PAPER_SCHEDULE = Schedule(5e-4, batch_size=128)
PAPER_SKIM = SkimSettings(
    dropout=0.5, word_dropout=0, plain_average=True, halves=False, schedule=PAPER_SCHEDULE
)
PAPER_READER = ReaderSettings(
    dropout=0.5,
    input_dropout=0.3,
    word_dropout=0,
    schedule=Schedule(2e-3, batch_size=256, patience=4, average=True),
)
PAPER_GATE = replace(PAPER_SCHEDULE, patience=5, min_delta=0.0005, average=True)
PAPER_GATE_SHARE = 0.2

DEFAULT_VECTORS = {"default": "minilm", "paper": "glove.840B.300d"}
