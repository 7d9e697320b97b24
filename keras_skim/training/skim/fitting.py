"""Fitting the skim model: once without each fold, and then on everything."""

import numpy as np

from keras_skim.backend import keras
from keras_skim.options import Options
from keras_skim.policy.answers import Scores
from keras_skim.policy.temperature import fit_weights
from keras_skim.terminal import note, progress
from keras_skim.text.words import words_of
from keras_skim.training import settings
from keras_skim.training.distill.examples import Examples
from keras_skim.training.loop.classifier import scale_logits, start_at_prior
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.skim.initialization import default_skim
from keras_skim.training.skim.student import Student
from keras_skim.training.skim.typicality import Typicality


def fit_skim(
    examples: Examples, vocabulary: Vocabulary, data: TrainingData, options: Options
) -> tuple[keras.Model, Typicality, Scores]:
    """Return the model that ships, its typicality, and held-out scores for `data.answered()`."""
    note(
        f"Skim model: training the device's model on {len(examples.texts):,} examples, which "
        "include variations on your texts"
    )
    texts = data.examples().texts
    words = np.mean([len(words_of(text)) for text in texts[:: 1 + len(texts) // 500]])
    how = settings.STUDENT.for_data(len(texts), len(data.labels), float(words))
    task = data.task
    model = default_skim(vocabulary, data, options, examples.texts)
    start_at_prior(model, task, data.train.flags(data.labels))
    student = Student(model, examples.texts, how, task)
    rows, answering = data.answered()
    logits, typicality = np.zeros((len(rows), len(data.labels))), np.zeros((len(rows), 2))
    tokenizer = model.get_layer("tokenizer")
    with progress("Skim model", data.fits) as show:
        for fit in range(data.fits):
            share = 1 if fit == data.fits - 1 else how.fold_steps
            weights = examples.weights * (examples.folds != fit)
            student.fit(examples.targets[:, fit], weights, examples.size, share, options.seed)
            fitted = Typicality.fit(vocabulary, tokenizer, data, fit)
            if texts := rows.take(own := np.flatnonzero(answering == fit)).texts:
                logits[own] = student.logits(texts)
                typicality[own] = fitted.of(tokenizer.tokenize(texts))
            show(fit + 1)

    (scale,), _ = fit_weights([logits], rows.truth(data.labels))
    scale_logits(model, scale)
    return student.exported(), fitted, Scores(task.probabilities(scale * logits), typicality)
