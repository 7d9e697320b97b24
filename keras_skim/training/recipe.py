"""The recipes: their stages, in order."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from keras_skim.backend import keras
from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits
from keras_skim.models import add_gate, fold_embeddings, frozen_trunk
from keras_skim.options import Options
from keras_skim.policy.outcomes import Outcomes
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.distill.distillation import SoftLabels, soft_labels
from keras_skim.training.loop.classifier import Classifier
from keras_skim.training.prepare.llm import llm_distillation
from keras_skim.training.reader.builder import (
    ReaderBuilder,
    fit_encoder_reader,
    reason_against_encoder,
)
from keras_skim.training.reader.trained import TrainedReader, exported_bilstm
from keras_skim.training.settings import DEFAULT_VECTORS
from keras_skim.training.skim.gate import Pair, choose_gate, train_head
from keras_skim.training.skim.initialization import default_skim, new_bilstm, paper_skim
from keras_skim.training.skim.vocabulary import Vocabulary


class Trained(NamedTuple):
    """What a recipe makes.

    Attributes:
        threshold_rows: The rows on which the threshold may be set. Without any, `out_of_fold` does.
        distilled: Which of `skim` and `reader` a teacher taught.
        out_of_fold: Each training row's answers from models that were fitted without it.
    """

    skim: keras.Model
    reader: TrainedReader
    threshold_rows: Rows
    distilled: tuple[str, ...] = ()
    out_of_fold: Outcomes | None = None


def paper_recipe(data: Splits, vocabulary: Vocabulary, options: Options) -> Trained:
    """Figure 4 of Johansen and Socher 2017, "Learning when to skim and when to read"."""
    skim = paper_skim(vocabulary, data, settings.PAPER_SKIM, options)
    reader = new_bilstm(vocabulary, data, settings.PAPER_READER, options)
    model_train, decision_train = data.hold_out_examples(settings.PAPER_GATE_SHARE, options.seed)

    # Train both models on 80% of the sentences.
    for model in (skim, reader):
        model.fit(model_train, data.valid, stop_on="accuracy", stage="on 80%")

    # Their mistakes on the other 20% teach the decision network, which is then fixed.
    head = trunk = None
    if options.gate != "threshold":
        pair = Pair(skim, reader.probabilities)
        head = train_head(pair, decision_train, data.valid, settings.PAPER_GATE)
        trunk = frozen_trunk(skim.model)

    # Tune both models on everything.
    for model in (skim, reader):
        model.fit(data.examples(), data.valid, stop_on="accuracy", stage="on all")

    skim.calibrate(data.valid)
    gated = add_gate(skim.model, head, trunk, skim.task)
    return Trained(gated, exported_bilstm(reader, data), data.valid)


def default_recipe(
    data: Splits,
    vocabulary: Vocabulary,
    options: Options,
    external: Mapping[str, TrainedReader],
    builder: ReaderBuilder | None,
) -> Trained:
    """Train both models, distil the better into the skim model, and let the two gates compete.

    `external` holds the user's own `reader` and `teacher`, where the options name any. `builder`
    has the sentence encoder, where the reader is left open.
    """
    # The skim model learns from the labels alone first. A teacher has to beat it.
    vocabulary.whiten()
    skim = default_skim(vocabulary, data.train, data, settings.DEFAULT_SKIM, options)
    skim.fit(data.examples(), data.valid, stop_on="loss")
    soft = None
    if teacher := external.get("teacher"):
        how = llm_distillation(data) if teacher.reader.kind == "llm" else settings.DISTILLATION
        soft = soft_labels(teacher.reader, skim, data, how, options.seed)

    # The reader is the user's own, or the encoder where that pays, or else the BiLSTM.
    reader, distilled = external.get("reader"), []
    builder = None if reader else builder
    why_not = reason_against_encoder(builder, skim, data, options.seed) if builder else None
    if builder and not why_not:
        reader = teacher = fit_encoder_reader(builder, data, options.seed)
        if options.teacher != "none" and not soft:
            soft = soft_labels(
                reader.reader, skim, data, settings.ENCODER_DISTILLATION, options.seed
            )
    elif reader is None:
        reader = replace(
            _fit_bilstm(data, _for_bilstm(vocabulary, data), options, soft), choice=why_not
        )
        distilled = ["reader"] if soft else []

    # With no other teacher, unlabelled texts get the answers of an escalated text.
    if data.unlabelled and not teacher:
        both = Pair(skim, reader.reader).weighted_on(data.valid)
        soft = soft_labels(both.escalated, skim, data, settings.DISTILLATION, options.seed)

    # The student takes the first skim model's place if it is better on validation.
    if soft and (student := _better_student(skim, soft, data, vocabulary, options)):
        skim, distilled = student, ["skim", *distilled]
    skim.calibrate(data.valid)

    pair = Pair(skim, reader.reader).weighted_on(data.valid)
    head, threshold_rows = choose_gate(pair, data.valid, options)
    gated = add_gate(fold_embeddings(skim.model), head, task=skim.task)
    return Trained(gated, reader, threshold_rows, tuple(distilled))


def _for_bilstm(vocabulary: Vocabulary, data: Splits) -> Vocabulary:
    """Return a vocabulary with an input table's vectors. On an encoder's, a BiLSTM does worse."""
    if vocabulary.from_encoder:
        vocabulary = Vocabulary([*data.sentences(), *data.unlabelled], DEFAULT_VECTORS["default"])
        vocabulary.whiten()
    return vocabulary


def _fit_bilstm(
    data: Splits, vocabulary: Vocabulary, options: Options, soft: SoftLabels | None
) -> TrainedReader:
    how = settings.STUDENT_READER if soft else settings.DEFAULT_READER
    bilstm = new_bilstm(vocabulary, data, how, options)
    if soft:
        bilstm.fit(soft.rows, data.valid, "loss", "distilled", soft.probabilities)
    else:
        bilstm.fit(data.examples(), data.valid, "loss")
    return exported_bilstm(bilstm, data)


def _better_student(
    skim: Classifier, soft: SoftLabels, data: Splits, vocabulary: Vocabulary, options: Options
) -> Classifier | None:
    student = default_skim(vocabulary, soft.real, data, settings.STUDENT_SKIM, options)
    student.fit(soft.rows, data.valid, "loss", "distilled", soft.probabilities)
    if student.loss(data.valid) < skim.loss(data.valid):
        return student
    note("Skim: the distilled model is no better on validation, so the first one stays")
    return None
