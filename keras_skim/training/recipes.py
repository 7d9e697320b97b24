"""The two recipes: their stages, in order."""

from typing import NamedTuple

import keras

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, hold_out
from keras_skim.models import add_gate, fold_embeddings, frozen_trunk
from keras_skim.options import Options
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.classifier import Classifier
from keras_skim.training.gating import Pair, head_wins, train_head
from keras_skim.training.given import Given
from keras_skim.training.starts import default_skim, new_reader, paper_skim
from keras_skim.training.teaching import lessons_from
from keras_skim.training.vocabulary import Vocabulary


class Trained(NamedTuple):
    """A recipe's models, the rows on which their threshold may be set, and which were taught."""

    skim: keras.Model
    reader: keras.Model | Given
    threshold_rows: Rows
    taught: tuple[str, ...] = ()


def paper_recipe(data: Splits, vocabulary: Vocabulary, options: Options) -> Trained:
    """Figure 4 of Johansen and Socher 2017, "Learning when to skim and when to read"."""
    skim = paper_skim(vocabulary, data.labels, settings.PAPER_SKIM, options)
    reader = new_reader(vocabulary, data.labels, settings.PAPER_READER, options)
    model_train, decision_train = data.hold_out_examples(settings.PAPER_GATE_SHARE, options.seed)

    # Train both models on 80% of the sentences.
    for model in (skim, reader):
        model.fit(model_train, data.valid, stop_on="accuracy", stage="on 80%")

    # Their mistakes on the other 20% teach the decision network, which is then fixed.
    head = trunk = None
    if options.gate != "threshold":
        head = train_head(Pair(skim, reader), decision_train, data.valid, settings.PAPER_GATE)
        trunk = frozen_trunk(skim.model)

    # Tune both models on everything.
    for model in (skim, reader):
        model.fit(data.examples(), data.valid, stop_on="accuracy", stage="on all")

    skim.calibrate(data.valid)
    return Trained(add_gate(skim.model, head, trunk), fold_embeddings(reader.model), data.valid)


def default_recipe(
    data: Splits,
    vocabulary: Vocabulary,
    options: Options,
    given: Given | None = None,
    teacher: Given | None = None,
) -> Trained:
    """Train the models on everything, and let the two gates compete on validation.

    A `given` reader takes the BiLSTM's place.
    """
    vocabulary.whiten()
    skim = default_skim(vocabulary, data.train, data.labels, settings.DEFAULT_SKIM, options)
    skim.fit(data.examples(), data.valid, stop_on="loss")
    lessons = lessons_from(teacher, skim, data, options.seed) if teacher else None
    taught = []

    reader: Classifier | Given
    if given:
        reader = given
    elif lessons:
        reader = new_reader(vocabulary, data.labels, settings.TAUGHT_READER, options)
        reader.fit(lessons.rows, data.valid, stop_on="loss", stage="taught", soft=lessons.soft)
        taught.append("reader")
    else:
        reader = new_reader(vocabulary, data.labels, settings.DEFAULT_READER, options)
        reader.fit(data.examples(), data.valid, stop_on="loss")

    # With no other teacher, unlabelled text gets the answers of an escalated text.
    if data.unlabelled and not teacher:
        lessons = lessons_from(Pair.combined(skim, reader, data.valid), skim, data, options.seed)
    if lessons:
        pupil = default_skim(vocabulary, lessons.whole, data.labels, settings.TAUGHT_SKIM, options)
        pupil.fit(lessons.rows, data.valid, stop_on="loss", stage="taught", soft=lessons.soft)
        if pupil.loss(data.valid) < skim.loss(data.valid):
            skim, taught = pupil, ["skim", *taught]
        else:
            note("Skim: the taught model is no better on validation, so the first one stays")
    skim.calibrate(data.valid)

    # The head learns from half of the validation rows, and is judged on the other half. It reads
    # the finished trunk, so the file holds one table whichever gate wins.
    head, threshold_rows = None, data.valid
    if options.gate != "threshold":
        practice, exam = hold_out(data.valid, len(data.valid) / 2, options.seed)
        exam = exam or practice  # Only when no label has two validation rows.
        pair = Pair.combined(skim, reader, data.valid)
        candidate = train_head(pair, practice, practice, settings.DEFAULT_GATE)
        if options.gate == "decision" or head_wins(candidate, pair, exam):
            head, threshold_rows = candidate, exam

    gated = add_gate(fold_embeddings(skim.model), head)
    shipped = reader if isinstance(reader, Given) else fold_embeddings(reader.model)
    return Trained(gated, shipped, threshold_rows, tuple(taught))
