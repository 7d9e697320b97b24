"""The untrained skim model and BiLSTM that each recipe starts from."""

import numpy as np

from keras_skim.backend import keras
from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits
from keras_skim.models import ProjectedEmbedding, Tokenizer, build_reader, build_skim
from keras_skim.models.embedding import NgramEmbedding
from keras_skim.options import DEFAULT_POOLING, DEFAULT_SIZE, Options
from keras_skim.policy.task import task_for
from keras_skim.training.loop.classifier import Classifier
from keras_skim.training.settings import ReaderSettings, SkimSettings
from keras_skim.training.skim.budget import fit_budget
from keras_skim.training.skim.vocabulary import Vocabulary


def default_skim(
    vocabulary: Vocabulary, texts: Rows, data: Splits, settings: SkimSettings, options: Options
) -> Classifier:
    """Words, pairs and n-grams within the size budget, each with a projected vector and a row."""
    settings, rows = fit_budget(settings, options.max_size or DEFAULT_SIZE, data.answers)
    tokenizer = vocabulary.skim_tokenizer(rows, texts)
    table, _ = vocabulary.table(tokenizer)
    holding = vocabulary.texts_holding(tokenizer, texts.texts)
    if settings.rarity_weighted:
        table *= 1 - np.log1p(holding)[:, None] / np.log(len(texts) + 2)
    own = vocabulary.trainable(tokenizer, holding)
    embedding = NgramEmbedding.from_vectors(table, own, settings.width).with_ngrams(tokenizer)
    return _skim(tokenizer, embedding, data, settings, options)


def paper_skim(
    vocabulary: Vocabulary, data: Splits, settings: SkimSettings, options: Options
) -> Classifier:
    """Words alone, whose vectors start as GloVe's and are updated in training."""
    tokenizer = vocabulary.tokenizer()
    table, _ = vocabulary.table(tokenizer)
    width = table.shape[1] if vocabulary.vectors else settings.width
    weights = [table] if vocabulary.vectors else None
    embedding = keras.layers.Embedding(len(table), width, weights=weights, name="embedding")
    return _skim(tokenizer, embedding, data, settings, options)


def new_bilstm(
    vocabulary: Vocabulary, data: Splits, settings: ReaderSettings, options: Options
) -> Classifier:
    """Frozen vectors under a projection. Only words that have no vector get a row to train."""
    tokenizer = vocabulary.tokenizer()
    model = build_reader(
        tokenizer,
        ProjectedEmbedding.from_vectors(*vocabulary.table(tokenizer), settings.width),
        len(data.labels),
        options.pooling or DEFAULT_POOLING,
        settings.units,
        settings.hidden,
        settings.dropout,
        settings.input_dropout,
        settings.word_dropout,
    )
    task = task_for(data.train.multilabel)
    return Classifier(model, data.labels, settings.schedule, options.seed, task)


def _skim(
    tokenizer: Tokenizer,
    embedding: keras.Layer,
    data: Splits,
    settings: SkimSettings,
    options: Options,
) -> Classifier:
    model = build_skim(
        tokenizer,
        embedding,
        len(data.labels),
        settings.hidden,
        settings.plain_average,
        settings.dropout,
        settings.word_dropout,
        settings.halves,
    )
    task = task_for(data.train.multilabel)
    return Classifier(model, data.labels, settings.schedule, options.seed, task)
