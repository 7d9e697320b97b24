"""Choosing and fitting the reader, and the teachers that come with it."""

from dataclasses import replace
from typing import NamedTuple

from keras_skim.options import Options
from keras_skim.policy.answers import Scores
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.distill.baseline import lead_over_baseline
from keras_skim.training.distill.teachers import Teacher, reader_lessons
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.prepare.llm import llm_distillation
from keras_skim.training.prepare.plan import Plan
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.reader.bilstm import fit_bilstm
from keras_skim.training.reader.encoder import EncoderHeads
from keras_skim.training.reader.trained import TrainedReader, external_reader

_TOO_LONG = "Reader: the BiLSTM, since the rows are too many or too long to encode enough of them."


class FittedReader(NamedTuple):
    """The reader, its scores on the rows of `data.answered()`, and the skim model's teachers."""

    reader: TrainedReader
    scores: Scores
    teachers: list[Teacher]


def fit_reader(
    plan: Plan, encoder: Encoder | None, vocabulary: Vocabulary, options: Options
) -> FittedReader:
    """The reader is the user's own, or else the encoder if the plan affords it, or the BiLSTM."""
    data, texts = plan.data, plan.data.answered()[0].texts
    models = {id(model): model for model in plan.external.values()}  # One may have both roles.
    opened = {key: external_reader(model, data, options.seed) for key, model in models.items()}
    given = {role: opened[id(model)] for role, model in plan.external.items()}
    reader, teachers, heads, own = given.get("reader"), [], None, None

    if encoder and plan.encodes_rows:
        heads = EncoderHeads(encoder, vocabulary, data)
        teachers, own = [heads.teacher()], heads.held_out_scores()
    if teacher := given.get("teacher"):
        how = (
            llm_distillation(data, options)
            if teacher.reader.kind == "llm"
            else settings.DISTILLATION
        )
        beside = (teachers[0], data.task.logits(own.probabilities)) if own else None
        if beside or lead_over_baseline(teacher.reader(texts), data) > 0:
            teachers.append(Teacher.of_reader(teacher.reader, data, how, beside))
        else:
            note("Teacher: it is no better than a plain bag of words, so it teaches nothing")
    if options.teacher == "none":
        teachers = []

    if heads and own and not reader:
        return FittedReader(heads.reader(), own, teachers)
    if not reader:
        lessons = reader_lessons(teachers[-1], data, options.seed) if teachers else None
        reader = fit_bilstm(data, vocabulary, options, lessons)
        reader = replace(reader, choice=_TOO_LONG if encoder else None)
    if not teachers and (data.unlabelled or options.wants_synthetic):
        teachers = [Teacher.of_reader(reader.reader, data, settings.SELF_TRAINING)]
    return FittedReader(reader, reader.reader.assess(texts), teachers)
