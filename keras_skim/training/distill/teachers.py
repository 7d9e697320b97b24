"""Distillation (Hinton et al. 2015): a teacher labels more texts for the skim model to learn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_skim.data.rows import Rows
from keras_skim.data.sampling import without
from keras_skim.data.splits import NO_FOLD, Splits
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.task import task_for
from keras_skim.policy.temperature import fit_weights
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.distill.augmentation import augmented, mistyped
from keras_skim.training.distill.examples import Examples, labelled
from keras_skim.training.loop.classifier import validate
from keras_skim.training.prepare.vocabulary import Vocabulary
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
    """

    logits: Callable[[list[str]], Floats]
    variations: float
    relabels_rows: bool = False
    word_logits: Callable[[list[str]], Floats] | None = None

    @classmethod
    def of_reader(
        cls,
        read: Callable[[Sequence[str]], Floats],
        data: Splits,
        how: DistillationSettings,
        encoder: tuple["Teacher", Floats] | None = None,
    ) -> Self:
        """Calibrate a reader on the held-out rows.

        `encoder` is the encoder's teacher and its logits on those rows. The two are then added,
        each weighted by what it contributes.
        """
        rows, task = data.answered()[0], task_for(data.multilabel)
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


def distil(
    teachers: Sequence[Teacher],
    synthetic: TextsByFold,
    vocabulary: Vocabulary,
    data: Splits,
    seed: int,
) -> Examples:
    """Return all that the skim model learns from, with private words masked.

    Each teacher labels variations on the rows. The first also labels the synthetic texts, and the
    last, which may be paid for, labels the real unlabelled ones.
    """
    how, mask, rows = settings.EXAMPLES, vocabulary.corpus.masked, labelled(data)
    if teachers and teachers[-1].relabels_rows:
        rows = relabelled(rows, teachers[-1], data)
    rows = rows._replace(texts=mask(rows.texts))
    parts = [rows, Examples(mistyped(rows.texts, seed), rows.folds, rows.weights / 2, rows.targets)]

    def add(teacher: Teacher, texts: TextsByFold, weight: float, worth: float, real: bool) -> None:
        for part in taught(teacher, texts, data, weight):
            parts.append(
                part._replace(texts=mask(part.texts, not real), size=worth * len(part.texts))
            )

    for number, teacher in enumerate(teachers):
        add(teacher, variations(data, teacher.variations, seed + number), 1 + number, 0, True)
    if teachers:
        add(teachers[0], synthetic, how.synthetic_weight, 0.25, real=False)
        add(teachers[-1], {NO_FOLD: [*data.unlabelled]}, how.row_weight, 1, real=True)
        add(teachers[0], {NO_FOLD: [*data.excerpts]}, how.row_weight, 1, real=False)
    if teachers and (word_logits := teachers[0].word_logits):
        # Single words carry what the encoder knows of the words that no row has.
        words = vocabulary.common(how.words)
        weight = how.word_weight / len(words)
        parts += taught(replace(teachers[0], logits=word_logits), {NO_FOLD: words}, data, weight)
    return Examples.joined(parts)


def reader_lessons(teacher: Teacher, data: Splits, seed: int) -> tuple[list[str], Floats]:
    """Return the texts and targets from which a teacher teaches the BiLSTM, which has no folds."""
    rows, more = labelled(data), variations(data, teacher.variations, seed)
    more[NO_FOLD] += [*data.unlabelled, *data.excerpts]
    rows = relabelled(rows, teacher, data) if teacher.relabels_rows else rows
    examples = Examples.joined([rows, *taught(teacher, more, data, 1)])
    return examples.texts, examples.targets[:, -1]


def relabelled(rows: Examples, teacher: Teacher, data: Splits) -> Examples:
    """Average the rows' own labels with a teacher's answers."""
    answers = task_for(data.multilabel).probabilities(teacher.logits(rows.texts)).astype(np.float32)
    return rows._replace(targets=(rows.targets + answers) / 2)


def taught(teacher: Teacher, texts: TextsByFold, data: Splits, weight: float) -> list[Examples]:
    """Have a teacher label texts. Those that are held-out texts by chance are left out."""
    parts = []
    for fold, own in texts.items():
        if own := without(Rows(own, own), data.held_out()).texts:
            targets = (
                task_for(data.multilabel).probabilities(teacher.logits(own)).astype(np.float32)
            )
            parts.append(Examples(own, np.full(len(own), fold), np.full(len(own), weight), targets))
    return parts


def variations(data: Splits, times: float, seed: int) -> TextsByFold:
    """Make `times` as many texts as each fold has rows, each of that fold's rows alone."""
    sources: TextsByFold = {NO_FOLD: data.descriptions_only()}
    for text, fold in zip(data.train.texts, data.folds(data.train.texts).tolist(), strict=True):
        sources.setdefault(fold, []).append(text)
    return {fold: augmented(own, int(times * len(own)), seed) for fold, own in sources.items()}
