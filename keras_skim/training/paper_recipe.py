"""The paper's recipe: its architecture and its stages, in order."""

from keras_skim.conversion.skim_file import round_tables
from keras_skim.data.rows import Rows
from keras_skim.models import add_gate, frozen_trunk
from keras_skim.options import Options
from keras_skim.training import settings
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.reader.bilstm import exported_bilstm, new_bilstm
from keras_skim.training.skim.gate import Pair, train_head
from keras_skim.training.skim.initialization import paper_skim
from keras_skim.training.skim.typicality import Typicality
from keras_skim.training.trained import Trained


def paper_recipe(data: TrainingData, vocabulary: Vocabulary, options: Options) -> Trained:
    """Figure 4 of Johansen and Socher 2017, "Learning when to skim and when to read"."""
    skim = paper_skim(vocabulary, data, settings.PAPER_SKIM, options)
    reader = new_bilstm(vocabulary, data, settings.PAPER_READER, options)
    model_train, decision_train = data.hold_out_examples(settings.PAPER_GATE_SHARE, options.seed)

    def fit_both(examples: Rows, stage: str) -> None:
        for model in (skim, reader):
            flags = examples.flags(data.labels)
            model.fit(examples.texts, flags, data.valid, stop_on="accuracy", stage=stage)

    # Train both models on 80% of the sentences.
    fit_both(model_train, "on 80%")

    # Their mistakes on the other 20% teach the decision network, which is then fixed.
    head = trunk = None
    if options.gate != "threshold":
        models = Pair(skim.model, reader.probabilities, data)
        head = train_head(models, decision_train, data.valid, settings.PAPER_GATE, options.seed)
        trunk = frozen_trunk(skim.model)

    # Tune both models on everything.
    fit_both(data.examples(), "on all")

    skim.calibrate(data.valid)
    gated = add_gate(skim.model, head, trunk, skim.task)
    round_tables(gated)
    typicality = Typicality.fit(vocabulary, gated.get_layer("tokenizer"), data, fit=0)
    return Trained(gated, typicality, exported_bilstm(reader, data))
