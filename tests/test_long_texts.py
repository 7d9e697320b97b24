"""The skim model on thousands of long, noisy texts, with the real encoder's word vectors."""

import numpy as np
from conftest import DATA, needs_data

from keras_skim import DataSet, Rows, read_data
from keras_skim.data.splits import split
from keras_skim.options import Options
from keras_skim.pretrained.encoders import ENGLISH
from keras_skim.training.distill.lessons import skim_lessons
from keras_skim.training.pipeline import seed_everything
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.skim.fitting import fit_skim


@needs_data
def test_adversarial_training_does_not_hide_the_labels_of_long_texts():
    """At the strength that suits short texts, this model scores about six points less."""
    reviews = read_data(DATA / "imdb" / "train.csv.gz").train
    reviews = reviews.take(np.random.default_rng(0).permutation(len(reviews))[:5_000].tolist())
    endings = [" ".join(text.split()[-60:]) for text in reviews.texts]
    data = TrainingData.of(split(DataSet(Rows(endings, reviews.labels)), seed=0))
    seed_everything(0)
    vocabulary = Vocabulary(data.train.texts, Encoder(ENGLISH))
    *_, scores = fit_skim(skim_lessons([], {}, vocabulary, data, 0), vocabulary, data, Options())
    assert np.mean(scores.probabilities.argmax(1) == data.valid.truth(data.labels)) > 0.79
