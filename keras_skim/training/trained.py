"""What a recipe makes."""

from typing import NamedTuple

from keras_skim.backend import keras
from keras_skim.conversion.check import skim_outputs
from keras_skim.data.rows import Rows
from keras_skim.policy.answers import Scores
from keras_skim.policy.outcomes import Outcomes
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.reader.trained import TrainedReader
from keras_skim.training.skim.typicality import Typicality


class Trained(NamedTuple):
    """Both models, as they will be shipped.

    Attributes:
        skim: A model from `add_gate`, whose table is rounded as the file's will be.
        distilled: Whether a teacher labelled texts for the skim model.
        synthetic: How many of those texts were synthetic.
    """

    skim: keras.Model
    typicality: Typicality
    reader: TrainedReader
    distilled: bool = False
    synthetic: int = 0

    def outcomes(self, rows: Rows, data: TrainingData) -> Outcomes:
        """Run both models, and any decision head, on rows that they did not learn from."""
        probabilities, gates = skim_outputs(self.skim, rows.texts)
        ids = self.skim.get_layer("tokenizer").tokenize(rows.texts)
        scores = (
            Scores(probabilities, self.typicality.of(ids)),
            self.reader.reader.assess(rows.texts),
        )
        head = gates if isinstance(self.skim.get_layer("gate"), keras.Model) else None
        return Outcomes(rows.texts, rows.truth(data.answers), *scores, head)
