"""The numbers behind the recipes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np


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
    """The bag of words. Few labels and a size budget narrow it: see `budget.py`."""

    width: int = 48
    hidden: int = 128
    dropout: float = 0.1
    word_dropout: float = 0.1
    plain_average: bool = False
    halves: bool = True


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
    """What a teacher that is not the encoder labels, and how.

    Attributes:
        temperature: Softens the teacher's probabilities, once they are calibrated.
        variations: How many are made of each row, up to `variation_chars` and `most_variations`.
        relabels_rows: Average each row's own label with the teacher's answer to it.
    """

    temperature: float = 1.5
    variations: float = 4
    variation_chars: int = 2_500_000
    most_variations: float = float("inf")
    relabels_rows: bool = True


@dataclass(frozen=True)
class ExampleSettings:
    """What the skim model learns from. A weight says how often a text is drawn, beside a variation.

    Attributes:
        variations: How many the encoder labels for each row.
        variation_pieces: They take about twice the rows' word pieces, within these bounds.
        name_boost: How much more a label's name counts where the label has no rows. It fades as
            rows come.
        row_weight: The weight of a row, and of a real unlabelled text.
        negations: How many texts with a "not" or a "but" are made of English data.
        padded: How many texts also come with a greeting, a sign-off or emoji. Long texts are
            fewer, to stay near `padded_chars`.
        padded_share: Their weight together, as a share of that of the other texts, up to 1 each.
        words: How many public words the encoder labels, beside the emoji and the rows' own.
        word_share: Their weight together, as a share of that of the texts, up to `word_weight`.
    """

    variations: float = 16
    variation_pieces: tuple[int, int] = (30_000, 150_000)
    name_boost: float = 3.5
    row_weight: float = 2
    negations: int = 2_000
    padded: int = 6_000
    padded_chars: int = 2_000_000
    padded_share: float = 0.25
    words: int = 16_000
    word_share: float = 0.4
    word_weight: float = 5_000
    label_smoothing: float = 0.05


@dataclass(frozen=True)
class StudentSettings:
    """Training the skim model. It takes a fixed number of steps, so it needs no validation rows.

    Attributes:
        steps: The steps for up to `texts` texts. For more, they scale with the square root.
        fewest_epochs: More steps are taken if those would not cover the texts this many times.
        fold_steps: The share of the steps that a fit without one fold takes.
        batch_tokens: Long texts get smaller batches, to stay near this many tokens.
        row_rate: The learning rate of each word's own row.
        adversarial: The strength of adversarial training.
    """

    steps: int = 600
    texts: int = 800
    fewest_epochs: float = 4
    fold_steps: float = 0.5
    batch_size: int = 128
    batch_tokens: int = 4_096
    learning_rate: float = 4e-3
    row_rate: float = 0.007
    adversarial: float = 0

    def for_data(self, rows: int, labels: int, words: float) -> Self:
        """Move gradually from these settings, which suit few rows, to those for many.

        With few rows, the model learns mostly from a teacher's probabilities. With many, it learns
        from the rows' own labels, and adversarial training keeps it from overfitting them. Many
        labels need less of that, and more of each word's own row, to be told apart.

        `words` is the mean length of a row. The perturbations of a long text's words add up until
        they hide its label, so the adversarial strength falls in proportion beyond 12 words.
        """
        many_rows = np.interp(rows, [1_000, 2_500], [0, 1])
        many_labels = np.interp(labels, [8, 32], [0, 1])
        own_rows = max(np.interp(rows, [8_000, 22_000], [0, 1]), 0.7 * many_rows * many_labels)
        strength = many_rows * np.interp(many_labels, [0, 1], [0.1, 0.04]) * 12 / max(words, 12)
        return replace(
            self,
            learning_rate=float(self.learning_rate / 2 ** (many_rows * (1 - many_labels))),
            row_rate=float(np.interp(own_rows, [0, 1], [self.row_rate, 0.04])),
            adversarial=float(strength) if strength >= 0.01 else 0,  # Less is not worth its time.
        )


@dataclass(frozen=True)
class SyntheticSettings:
    """How many synthetic texts are written by default.

    Attributes:
        most_texts: The most, for short texts. Longer ones are fewer, to stay near `most_tokens`.
        most_from_llm: The most that a chat model writes.
        enough_real: The count falls as real texts come, and is 0 from this many on.
        leads: It is 0 where the reader beats a plain bag of words by under the first of these, and
            is not reduced from the second on.
    """

    most_texts: int = 10_000
    most_tokens: int = 130_000
    most_from_llm: int = 4_000
    enough_real: int = 5_000
    leads: tuple[float, float] = (0.02, 0.06)


DEFAULT_ENCODER, DEFAULT_SKIM, DEFAULT_READER = EncoderSettings(), SkimSettings(), ReaderSettings()
# A treebank shows each word in many phrases, which a model would otherwise learn by heart.
PHRASES_SKIM = SkimSettings(dropout=0.25, word_dropout=0.25)
EXAMPLES, STUDENT, SYNTHETIC = ExampleSettings(), StudentSettings(), SyntheticSettings()
DISTILLATION = DistillationSettings()
# Each of an LLM's answers is paid for.
LLM_DISTILLATION = DistillationSettings(1.0, 1, most_variations=1_000, relabels_rows=False)
# A reader that has no teacher labels only the unlabelled texts: it knows no more than the rows.
SELF_TRAINING = DistillationSettings(variations=0, relabels_rows=False)
# A teacher's probabilities do most of what dropout, smoothing and adversarial training are for.
STUDENT_READER = ReaderSettings(
    dropout=0.1,
    input_dropout=0.15,
    word_dropout=0.05,
    schedule=replace(DEFAULT_READER.schedule, label_smoothing=0, adversarial=0),
)
# The encoder reads at most this many word pieces of the rows. If that is under this share of them,
# the BiLSTM, which learns from all, is the reader.
MOST_PIECES, LEAST_ENCODED_SHARE = 600_000, 0.2
DEFAULT_GATE = Schedule(1e-3, batch_size=64, round_steps=50, max_rounds=6, average=True)

# The paper gives Adam's rate, the dropout of the last layers and the 50 epochs. The LSTM departs
# from that rate: see docs/skim-paper.md. Everything else is chosen on validation rows.
PAPER_SCHEDULE = Schedule(5e-4, batch_size=128)
PAPER_SKIM = SkimSettings(dropout=0.5, word_dropout=0, plain_average=True, halves=False)
PAPER_READER = ReaderSettings(
    dropout=0.5,
    input_dropout=0.3,
    word_dropout=0,
    schedule=Schedule(2e-3, batch_size=256, patience=4, average=True),
)
PAPER_GATE = replace(PAPER_SCHEDULE, patience=5, min_delta=0.0005, average=True)
PAPER_GATE_SHARE = 0.2

DEFAULT_VECTORS = {"default": "minilm", "paper": "glove.840B.300d"}
