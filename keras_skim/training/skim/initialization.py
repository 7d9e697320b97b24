"""The untrained skim model that each recipe starts from."""

from collections.abc import Sequence

import numpy as np

from keras_skim.backend import keras
from keras_skim.conversion.phrase_table import table_bytes
from keras_skim.data.rows import Rows
from keras_skim.data.splits import NO_FOLD
from keras_skim.models import Tokenizer, build_skim, split_words
from keras_skim.models.embedding import NgramEmbedding
from keras_skim.models.word_table import FIRST_WORD
from keras_skim.options import DEFAULT_SIZE, Options
from keras_skim.training import settings
from keras_skim.training.loop.classifier import Classifier
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.privacy import FEWEST_TEXTS
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.settings import SkimSettings
from keras_skim.training.skim.budget import fit_budget


def default_skim(
    vocabulary: Vocabulary, data: TrainingData, options: Options, examples: Sequence[str]
) -> keras.Model:
    """Words, pairs and n-grams within the size budget, each with a projected vector and a row.

    `examples` are the masked texts that it will learn from.
    """
    budget = (options.max_size or DEFAULT_SIZE) - table_bytes(
        len(data.must_pass), len(data.answers)
    )
    how = settings.PHRASES_SKIM if data.phrases else settings.DEFAULT_SKIM
    how, size = fit_budget(how, budget, data.answers)
    # Words that were chosen by a fold's labels would carry those labels into the fit without it.
    known = zip(data.train.strata(), data.folds(data.train.texts), strict=True)
    labels = [label if fold == NO_FOLD else "" for label, fold in known]
    real = Rows([*data.train.texts, *data.unlabelled], labels + [""] * len(data.unlabelled))
    tokenizer = vocabulary.skim_tokenizer(size, real)
    table, _ = vocabulary.table(tokenizer, whitened=True)
    frequency = vocabulary.document_frequency(tokenizer, real.texts)

    # A word that is only the prefix of a rare word gets no row, which would learn that one's label.
    used = {word for text in split_words(examples, vocabulary.folding) for word in text}
    own, words = np.ones(tokenizer.size, bool), slice(FIRST_WORD, tokenizer.first_pair)
    own[words] = (frequency[words] >= FEWEST_TEXTS) | [word in used for word in tokenizer.words]
    embedding = NgramEmbedding.from_vectors(table, own, how.width).with_ngrams(tokenizer)
    return _skim(tokenizer, embedding, data, how)


def paper_skim(
    vocabulary: Vocabulary, data: TrainingData, how: SkimSettings, options: Options
) -> Classifier:
    """Words alone, whose vectors start as GloVe's and are updated in training."""
    tokenizer = vocabulary.tokenizer()
    table, _ = vocabulary.table(tokenizer)
    width = table.shape[1] if vocabulary.vectors else how.width
    weights = [table] if vocabulary.vectors else None
    embedding = keras.layers.Embedding(len(table), width, weights=weights, name="embedding")
    model = _skim(tokenizer, embedding, data, how)
    return Classifier(model, data.labels, settings.PAPER_SCHEDULE, options.seed, data.task)


def _skim(
    tokenizer: Tokenizer, embedding: keras.Layer, data: TrainingData, how: SkimSettings
) -> keras.Model:
    sizes = how.hidden, how.plain_average, how.dropout, how.word_dropout, how.halves
    return build_skim(tokenizer, embedding, len(data.labels), *sizes)
