"""Distillation (Hinton et al. 2015): a student learns a teacher's probabilities."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, without
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.temperature import fit_weights
from keras_skim.terminal import note
from keras_skim.training.distill.augmentation import augmented
from keras_skim.training.loop.classifier import Classifier, validate
from keras_skim.training.settings import DistillationSettings


class SoftLabels(NamedTuple):
    """What a student learns from.

    Attributes:
        rows: The texts, each with its likeliest label.
        probabilities: The `[rows, labels]` targets.
        real: The training and unlabelled texts alone, from which words and pairs are chosen.
    """

    rows: Rows
    probabilities: Floats
    real: Rows


def soft_labels(
    teacher: Callable[[Sequence[str]], Floats],
    skim: Classifier,
    data: Splits,
    how: DistillationSettings,
    seed: int,
) -> SoftLabels | None:
    """Label the examples, variations on them and the unlabelled texts.

    Return None if the teacher is no better than the skim model on the validation rows, or would
    add almost nothing to the examples.
    """
    task = skim.task
    answers, truth = task.logits(teacher(data.valid.texts)), skim.targets(data.valid)
    accuracy, loss = validate(answers, truth)
    skim_accuracy, skim_loss = validate(skim.logits(data.valid.texts), truth)
    note(
        f"Teacher: validation accuracy {accuracy:.1%}, loss {loss:.3f}, against the skim model's "
        f"{skim_accuracy:.1%} and {skim_loss:.3f}"
    )
    if loss >= skim_loss and accuracy <= skim_accuracy:
        note("Teacher: it is no better, so it teaches nothing")
        return None

    examples = data.examples()
    variations = _variations(data, how, seed)
    if not how.ask_about_examples and len(variations) + len(data.unlabelled) < len(examples) / 10:
        note("Teacher: it could label too few texts to matter beside these examples")
        return None
    asked = examples.texts if how.ask_about_examples else []
    note(
        f"Teacher: labelling {len(asked):,} examples, {len(variations):,} variations and "
        f"{len(data.unlabelled):,} unlabelled texts"
    )
    texts = [*data.unlabelled, *variations, *examples.texts]
    (scale,), _ = fit_weights([answers], truth)
    soft = np.full((len(texts), len(data.labels)), 1 / len(data.labels), np.float32)
    answered = teacher([*data.unlabelled, *variations, *asked])
    soft[: len(answered)] = task.probabilities(task.logits(answered) * scale / how.temperature)
    known = soft[-len(examples) :]
    known *= 1 - how.label_weight
    known += how.label_weight * examples.flags(data.labels)
    rows = Rows(texts, [data.labels[best] for best in soft.argmax(1)])
    return SoftLabels(
        rows,
        soft,
        Rows(data.train.texts, data.train.strata()) + rows.take(range(len(data.unlabelled))),
    )


def _variations(data: Splits, how: DistillationSettings, seed: int) -> list[str]:
    times = min(how.variations, how.variation_chars / sum(map(len, data.train.texts)))
    texts = augmented(
        data.train.texts, int(min(times * len(data.train), how.most_variations)), seed
    )
    # Dropping a word from a training text can make it a held-out one.
    return without(Rows(texts, texts), data.held_out()).texts
