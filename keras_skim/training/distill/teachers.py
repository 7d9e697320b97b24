"""Distillation (Hinton et al. 2015): a teacher labels more texts for the skim model to learn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_skim.data.rows import Rows
from keras_skim.data.sampling import without
from keras_skim.data.splits import NO_FOLD
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.temperature import fit_weights
from keras_skim.terminal import note
from keras_skim.training.distill.augmentation import augmented
from keras_skim.training.distill.examples import Examples, labelled
from keras_skim.training.loop.classifier import validate
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.settings import DistillationSettings

TextsByFold = dict[int, list[str]]


@dataclass(frozen=True)
class Teacher:
    """A model that labels texts.

    Attributes:
        logits: Gives calibrated `[texts, fits, labels]` logits. Fit `n` never saw fold `n`.
        variations: How many variations to make of each row.
        relabels_rows: Whether its answers to the rows are averaged with their own labels.
        word_logits: The same for the words of the vocabulary, if it has read those already.
        english: Whether it is the English encoder, which also labels negated texts.
    """

    logits: Callable[[list[str]], Floats]
    variations: float
    relabels_rows: bool = False
    word_logits: Callable[[list[str]], Floats] | None = None
    english: bool = False

    @classmethod
    def of_reader(
        cls,
        read: Callable[[Sequence[str]], Floats],
        data: TrainingData,
        how: DistillationSettings,
        encoder: tuple["Teacher", Floats] | None = None,
    ) -> Self:
        """Calibrate a reader on the held-out rows.

        `encoder` is the encoder's teacher and its logits on those rows. The two are then added,
        each weighted by what it contributes.
        """
        rows, task = data.answered()[0], data.task
        answers, truth = task.logits(read(rows.texts)), rows.truth(data.labels)
        note(f"Teacher: it gets {validate(answers, truth)[0]:.1%} of the held-out rows right")
        weights, _ = fit_weights([answers, encoder[1]] if encoder else [answers], truth)

        def logits(texts: list[str]) -> Floats:
            own = weights[0] * task.logits(read(texts))[:, None]
            return (
                own + weights[1] * encoder[0].logits(texts) if encoder else own
            ) / how.temperature

        chars = how.variation_chars / sum(map(len, data.train.texts))
        variations = min(how.variations, chars, how.most_variations / len(data.train))
        return cls(logits, variations, how.relabels_rows)


def reader_lessons(teacher: Teacher, data: TrainingData, seed: int) -> tuple[list[str], Floats]:
    """Return the texts and targets from which a teacher teaches the BiLSTM, which has no folds."""
    rows, more = labelled(data), variations(data, teacher.variations, seed)
    more[NO_FOLD] += [*data.unlabelled, *data.excerpts]
    rows = relabelled(rows, teacher, data) if teacher.relabels_rows else rows
    examples = Examples.joined([rows, *taught(teacher, more, data, 1)])
    return examples.texts, examples.targets[:, -1]


def relabelled(rows: Examples, teacher: Teacher, data: TrainingData) -> Examples:
    """Average the rows' own labels with a teacher's answers."""
    answers = data.task.probabilities(teacher.logits(rows.texts)).astype(np.float32)
    return rows._replace(targets=(rows.targets + answers) / 2)


def taught(
    teacher: Teacher, texts: TextsByFold, data: TrainingData, weight: float
) -> list[Examples]:
    """Have a teacher label texts. Those that are held-out texts by chance are left out."""
    parts = []
    for fold, own in texts.items():
        if own := without(Rows(own, own), data.held_out()).texts:
            targets = data.task.probabilities(teacher.logits(own)).astype(np.float32)
            parts.append(Examples(own, np.full(len(own), fold), np.full(len(own), weight), targets))
    return parts


def variations(data: TrainingData, times: float, seed: int) -> TextsByFold:
    """Make `times` as many texts as each fold has rows, each of that fold's rows alone."""
    return {
        fold: augmented(own, int(times * len(own)), seed) for fold, own in by_fold(data).items()
    }


def by_fold(data: TrainingData) -> TextsByFold:
    """Return the training texts of each fold. The descriptions are in none."""
    sources: TextsByFold = {NO_FOLD: data.descriptions_only()}
    for text, fold in zip(data.train.texts, data.folds(data.train.texts).tolist(), strict=True):
        sources.setdefault(fold, []).append(text)
    return sources
