"""Fitting the BiLSTM as the reader."""

from dataclasses import replace

from keras_skim.conversion.bilstm_file import convert_bilstm
from keras_skim.conversion.check import check_bilstm
from keras_skim.metrics.tradeoff import Floats
from keras_skim.models import ProjectedEmbedding, build_reader, fold_embeddings
from keras_skim.options import DEFAULT_POOLING, Options
from keras_skim.readers import BiLSTMReader
from keras_skim.readers.cached import CachedReader
from keras_skim.training import settings
from keras_skim.training.loop.classifier import Classifier
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.reader.trained import TrainedReader
from keras_skim.training.settings import ReaderSettings


def fit_bilstm(
    data: TrainingData,
    vocabulary: Vocabulary,
    options: Options,
    taught: tuple[list[str], Floats] | None,
) -> TrainedReader:
    """Fit the BiLSTM to the rows' labels, or else to the texts and probabilities of a teacher."""
    if vocabulary.from_encoder:  # A BiLSTM does better on the vectors of an input table.
        vocabulary = Vocabulary(vocabulary.texts, settings.DEFAULT_VECTORS["default"])
    how, rows = settings.STUDENT_READER if taught else settings.DEFAULT_READER, data.examples()
    bilstm = new_bilstm(vocabulary, data, how, options, whitened=True)
    texts, targets = taught or (rows.texts, rows.flags(data.labels))
    bilstm.fit(texts, targets, data.valid, stop_on="loss")
    return replace(exported_bilstm(bilstm, data), distilled=bool(taught))


def new_bilstm(
    vocabulary: Vocabulary,
    data: TrainingData,
    settings: ReaderSettings,
    options: Options,
    whitened: bool = False,
) -> Classifier:
    """Frozen vectors under a projection. Only words that have no vector get a row to train."""
    tokenizer = vocabulary.tokenizer()
    model = build_reader(
        tokenizer,
        ProjectedEmbedding.from_vectors(*vocabulary.table(tokenizer, whitened), settings.width),
        len(data.labels),
        options.pooling or DEFAULT_POOLING,
        settings.units,
        settings.hidden,
        settings.dropout,
        settings.input_dropout,
        settings.word_dropout,
    )
    return Classifier(model, data.labels, settings.schedule, options.seed, data.task)


def exported_bilstm(bilstm: Classifier, data: TrainingData) -> TrainedReader:
    """Convert a fitted BiLSTM, and check the file."""
    model = fold_embeddings(bilstm.model)
    reader = BiLSTMReader(convert_bilstm(model, bilstm.task), data.labels)
    agreement = check_bilstm(model, reader, data.test.texts, bilstm.task)
    return TrainedReader(CachedReader(reader), agreement, model)
