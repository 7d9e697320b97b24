"""The recipe for small data: every row trains, and out-of-fold answers stand in for new texts."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, copies, folds_of
from keras_skim.metrics.tradeoff import Floats
from keras_skim.models import Tokenizer, add_gate
from keras_skim.options import Options
from keras_skim.policy.answers import Scores
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.temperature import fit_weights
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.distill.examples import NO_FOLD, Examples, Teacher, labelled, name_boosts
from keras_skim.training.loop.classifier import scale_logits, start_at_prior
from keras_skim.training.reader.builder import ReaderBuilder
from keras_skim.training.reader.kernel_ridge import Sample, fit_with_folds
from keras_skim.training.reader.trained import TrainedReader
from keras_skim.training.recipe import Trained
from keras_skim.training.skim.initialization import default_skim
from keras_skim.training.skim.student import Student
from keras_skim.training.skim.typicality import Typicality
from keras_skim.training.skim.vocabulary import Vocabulary


def few_shot_recipe(
    data: Splits,
    vocabulary: Vocabulary,
    options: Options,
    llms: Mapping[str, TrainedReader],
    builder: ReaderBuilder,
) -> Trained:
    """Fit a kernel head on the encoder, and distil it into the skim model.

    Both are fitted without each fold first. No student sees a text that was made from its fold.
    `llms` holds an LLM that is the `reader` or a second `teacher`.
    """
    # Copies of a text become one row, whose target is the mean of their labels.
    groups, truth = copies(data.train), data.train.truth(data.labels)
    rows, task = data.train.take(group[0] for group in groups), builder.task
    flags, text_of = data.train.flags(data.labels), np.zeros(len(truth), int)
    shares = np.array([flags[group].mean(0) for group in groups], np.float32)
    text_of[np.concatenate(groups)] = np.repeat(range(len(groups)), [*map(len, groups)])
    folds = folds_of(rows, settings.FEW_SHOT.folds, options.seed)

    # A label's name and description are more texts of that label, for the reader of every fold.
    note(f"Reader: fitting a kernel head, and again without each of {folds.max() + 1} folds")
    described = data.described()
    sample, _ = builder.sample(rows + described)
    sample.targets[: len(rows)] = shares
    sample.targets[len(rows) :] *= name_boosts(shares)
    sample_folds = np.append(folds, [NO_FOLD] * len(described))
    heads = fit_with_folds(sample, sample_folds, task)
    reader_logits = heads.logits(sample.texts, sample.means)[np.arange(len(rows)), folds][text_of]

    taught = options.teacher != "none"
    parts = labelled(rows.texts, shares, folds, data, task, options.seed)
    if taught:
        teacher = Teacher(heads, builder)
        if llm := llms.get("teacher"):
            teacher = teacher.beside(llm.reader, data.train.texts, reader_logits, truth)
        parts += teacher.examples(rows.texts, folds, data, vocabulary, options.seed)
    examples = Examples.joined(parts)

    note(f"Skim: learning from {len(examples.texts):,} texts, once for each fold and once for all")
    vocabulary.whiten()
    # Words that were chosen by their labels would carry each fold's labels into its student.
    real = vocabulary.without_names([*rows.texts, *data.unlabelled])
    skim = default_skim(
        vocabulary, Rows(real, [""] * len(real)), data, settings.FEW_SHOT_SKIM, options
    ).model
    start_at_prior(skim, task, shares)
    texts = [*vocabulary.without_names(examples.texts), *rows.texts]
    student = Student(skim, texts, settings.FEW_SHOT, len(real), task)
    skim_logits = np.zeros((len(rows), len(data.labels)))
    for fold in range(folds.max() + 1):
        weights, held = examples.weights * (examples.folds != fold), np.flatnonzero(folds == fold)
        student.fit(examples.targets[:, fold], weights, options.seed, settings.FEW_SHOT.fold_steps)
        skim_logits[held] = student.logits(len(examples.texts) + held)
    student.fit(examples.targets[:, -1], examples.weights, options.seed)

    # Each row gets its text's answers, at the temperature that suits them.
    (scale,), _ = fit_weights([skim_logits[text_of]], truth)
    scale_logits(skim, scale)
    of_words = _word_typicality(rows, folds, data, vocabulary, skim.get_layer("tokenizer"))
    skimmed = Scores(task.probabilities(scale * skim_logits[text_of]), of_words[text_of])
    if reader := llms.get("reader"):
        read = reader.reader.assess(data.train.texts)
    else:
        of_states = _state_typicality(sample, sample_folds, builder)
        read = Scores(task.probabilities(reader_logits.astype(float)), of_states[text_of])
        choice = f"a kernel head, since {len(rows):,} texts are too few to fit more"
        reader = builder.reader(heads._replace(dual=heads.dual[:, -1]), sample, choice)
    gated, out_of_fold = (
        add_gate(student.shipped(), task=task),
        Outcomes(data.train.texts, truth, skimmed, read),
    )
    return Trained(gated, reader, data.valid, ("skim",) * taught, out_of_fold)


def _word_typicality(
    rows: Rows, folds: NDArray[np.int_], data: Splits, vocabulary: Vocabulary, tokenizer: Tokenizer
) -> Floats:
    """Return the skim model's typicality of each row, by the other folds."""
    typicality = np.zeros((len(rows), 2))
    for fold in range(folds.max() + 1):
        others = rows.take(np.flatnonzero(folds != fold)).ordinary(data.unknown)
        fitted = Typicality.fit(
            vocabulary, tokenizer, others.texts + data.descriptions_only(), fold=True
        )
        held = np.flatnonzero(folds == fold)
        typicality[held] = fitted.of(tokenizer.tokenize(rows.take(held).texts))
    return typicality


def _state_typicality(sample: Sample, folds: NDArray[np.int_], builder: ReaderBuilder) -> Floats:
    """Return the reader's typicality of each row, by the other folds."""
    typicality = np.zeros(len(folds))
    for fold in range(folds.max() + 1):
        centroids = builder.centroids(sample.means[folds != fold], sample.targets[folds != fold])
        typicality[folds == fold] = centroids.typicality(sample.means[folds == fold])
    return typicality
