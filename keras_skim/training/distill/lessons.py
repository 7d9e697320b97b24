"""Putting together all that the skim model learns from."""

import numpy as np

from keras_skim.data.splits import NO_FOLD
from keras_skim.metrics.tradeoff import Floats
from keras_skim.training import settings
from keras_skim.training.distill.augmentation import mistyped
from keras_skim.training.distill.examples import Examples, labelled
from keras_skim.training.distill.negation import negated
from keras_skim.training.distill.teachers import (
    Teacher,
    TextsByFold,
    by_fold,
    relabelled,
    taught,
    variations,
)
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.privacy import FEWEST_TEXTS
from keras_skim.training.prepare.vocabulary import Vocabulary

_SYNTHETIC_WORTH = 0.75  # Of a real text, in the number of training steps.
_TELLING_WORDS, _NEGATIONS_A_ROW = 600, 10


def skim_lessons(
    teachers: list[Teacher],
    synthetic: TextsByFold,
    vocabulary: Vocabulary,
    data: TrainingData,
    seed: int,
) -> Examples:
    """Return the rows, and the texts that the teachers label, with private words masked.

    Each teacher labels variations on the rows. The first also labels the synthetic texts, and the
    last, which may be paid for, labels the real unlabelled ones.
    """
    how, mask, rows = settings.EXAMPLES, vocabulary.corpus.masked, labelled(data)
    if teachers and teachers[-1].relabels_rows:
        rows = relabelled(rows, teachers[-1], data)
    rows = rows._replace(texts=mask(rows.texts))
    parts = [rows, Examples(mistyped(rows.texts, seed), rows.folds, rows.weights / 2, rows.targets)]
    if not teachers:
        return Examples.joined(parts)

    def add(
        teacher: Teacher, texts: TextsByFold, weight: float, worth: float = 0, strict: bool = False
    ) -> None:
        for part in taught(teacher, texts, data, weight):
            parts.append(
                part._replace(texts=mask(part.texts, strict), size=worth * len(part.texts))
            )

    first = teachers[0]
    for teacher in teachers:
        weight = 1 if teacher is first else how.row_weight
        add(teacher, variations(data, teacher.variations, seed), weight)
    add(first, synthetic, 1, _SYNTHETIC_WORTH, strict=True)
    add(teachers[-1], {NO_FOLD: [*data.unlabelled]}, how.row_weight, 1)
    add(first, {NO_FOLD: [*data.excerpts]}, how.row_weight, 1, strict=True)
    if first.word_logits:
        words = vocabulary.common(how.words)
        logits = first.word_logits(words)
        if first.english:
            negations = _negations(words, logits[:, -1], synthetic, vocabulary, data, seed)
            add(first, negations, how.row_weight, strict=True)
        parts.append(_padded(Examples.joined(parts), words, vocabulary, seed))
        # Single words carry what the encoder knows of the words that no row has.
        share = min(how.word_share * sum(part.weights.sum() for part in parts), how.word_weight)
        folds, weights = np.full(len(words), NO_FOLD), np.full(len(words), share / len(words))
        targets = data.task.probabilities(logits).astype(np.float32)
        parts.append(Examples(words, folds, weights, targets))
    return Examples.joined(parts)


def _negations(
    words: list[str],
    logits: Floats,
    synthetic: TextsByFold,
    vocabulary: Vocabulary,
    data: TrainingData,
    seed: int,
) -> TextsByFold:
    """Negate each fold's clauses, with the words that the encoder most ties to each label.

    A word that only one or two rows have is not used, since it would stand for those rows.
    """
    best = np.argsort(logits.mean(1, keepdims=True) - logits, 0)
    telling = [words[n] for n in best[: 1 + _TELLING_WORDS // len(data.labels)].ravel().tolist()]
    rare = range(1, FEWEST_TEXTS)
    telling = [w for w in telling if w.isalpha() and vocabulary.corpus.counts[w] not in rare]
    times = min(settings.EXAMPLES.negations / len(data.train), _NEGATIONS_A_ROW)
    return {
        fold: negated(own + synthetic.get(fold, []), telling, int(times * len(own)), seed)
        for fold, own in by_fold(data).items()
    }


def _padded(examples: Examples, words: list[str], vocabulary: Vocabulary, seed: int) -> Examples:
    """Put greetings, sign-offs and emoji around some of the texts, which keep their targets.

    By itself such a word or emoji still has the encoder's answer, so it decides where little else
    is said.
    """
    how, total = settings.EXAMPLES, examples.weights.sum()
    chances, rng = examples.weights / total, np.random.default_rng(seed)
    count = min(how.padded, how.padded_chars / (chances @ [*map(len, examples.texts)]))
    drawn = rng.choice(len(chances), int(count), p=chances)
    unused = [word for word in words if word.isalpha() and word not in vocabulary.corpus.counts]
    texts = vocabulary.pleasantries.around([examples.texts[n] for n in drawn], seed, unused)
    weights = np.full(len(drawn), min(how.padded_share * total / len(drawn), 1))
    return Examples(texts, examples.folds[drawn], weights, examples.targets[drawn])
