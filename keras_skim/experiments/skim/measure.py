"""One seed of the paper recipe, and what the paper measures on it."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr
from sklearn.manifold import TSNE

from keras_skim.backend import keras, tf
from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits
from keras_skim.experiments.ledger import Run, rounded
from keras_skim.metrics.tradeoff import Floats, TradeOff
from keras_skim.models import ThresholdGate
from keras_skim.options import Options
from keras_skim.policy.answers import Scores
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.task import SINGLE_LABEL
from keras_skim.text import encode
from keras_skim.text.batching import map_batches
from keras_skim.text.encoding import code_points
from keras_skim.training.paper_recipe import paper_recipe
from keras_skim.training.pipeline import seed_everything
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.trained import Trained

_CONTRAST = re.compile(r"\b(but|yet|though|although|however|despite)\b", re.IGNORECASE)
_BATCH = 64
_MOST_POINTS = 1000


class _Gates(NamedTuple):
    threshold: TradeOff
    decision: TradeOff
    contrast: NDArray[np.bool_]


def train_and_measure(data: Splits, vectors: str, seed: int) -> Run:
    """Return the figures of one seed's Keras models. Those of seed 0 have the t-SNE maps too."""
    seed_everything(seed)
    vocabulary = Vocabulary(data.sentences(), vectors)
    trained = paper_recipe(TrainingData.of(data), vocabulary, Options(seed, "paper", vectors))
    valid, test = (_outcomes(trained, rows, data.labels) for rows in (data.valid, data.test))
    bow = keras.Model(trained.skim.input, trained.skim.output["scores"])
    run = {
        "valid": {**_scores(valid), **_curves(valid)},
        "test": _scores(test),
        "milliseconds": [
            _cost(model, data.valid.texts) for model in (bow, trained.reader.keras_model)
        ],
    }
    return run | ({"maps": _maps(trained.skim, data, valid)} if seed == 0 else {})


def _outcomes(trained: Trained, rows: Rows, labels: list[str]) -> _Gates:
    lstm: keras.Model = trained.reader.keras_model

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)])
    def both(text: tf.Tensor) -> tf.Tensor:
        skimmed = trained.skim(text)
        gates = [ThresholdGate()(skimmed["scores"]), skimmed["gate"]]
        return tf.concat([*gates, skimmed["scores"], lstm(text)], 1)

    table = map_batches(both, [code_points(text) for text in rows.texts])
    skim, reader = np.split(table[:, 2:], 2, axis=1)
    threshold, decision = (
        Outcomes(
            rows.texts,
            rows.truth(labels),
            Scores(skim),
            Scores(SINGLE_LABEL.probabilities(reader)),
            gate,
        ).trade_off
        for gate in table.T[:2]
    )
    contrast = np.array([bool(_CONTRAST.search(text)) for text in rows.texts])
    return _Gates(threshold, decision, contrast)


def _scores(outcomes: _Gates) -> Run:
    threshold, decision, contrast = outcomes
    skim, reader = threshold.skim_right, threshold.reader_right
    scores = {
        "skim": skim.mean(),
        "reader": reader.mean(),
        "both": (skim & reader).mean(),
        "naive": threshold.naive_auc,
        "threshold": threshold.auc,
        "decision": decision.auc,
        "oracle": threshold.oracle.auc,
        "gate_correlation": spearmanr(threshold.gate, decision.gate).statistic,
    }
    for name, chosen in (("contrast", contrast), ("plain", ~contrast)):
        if chosen.any():
            scores |= {f"skim_{name}": skim[chosen].mean(), f"reader_{name}": reader[chosen].mean()}
    return dict(zip(scores, rounded(list(scores.values()), 5), strict=True))


def _curves(outcomes: _Gates) -> Run:
    """Figures 2 and 3 count rows in twentieths of probability, and figure 5 steps by 1%."""
    threshold, edges = outcomes.threshold, np.linspace(0, 1, 21)
    steps = np.rint(np.linspace(0, len(threshold), 101)).astype(int)
    return {
        "rows": np.histogram(1 - threshold.gate, edges)[0].tolist(),
        "right": np.histogram(1 - threshold.gate[threshold.skim_right], edges)[0].tolist(),
        "threshold_curve": rounded(threshold.curve[steps]),
        "decision_curve": rounded(outcomes.decision.curve[steps]),
    }


def _cost(model: keras.Model, texts: Sequence[str]) -> float:
    """Return the milliseconds a text at batch 64, from ids to scores: the median of five passes."""
    tokenizer = model.get_layer("tokenizer")
    classifier = keras.models.clone_model(
        model, clone_function=lambda layer: keras.layers.Identity() if layer is tokenizer else layer
    )
    logits = tf.function(classifier, input_signature=[tf.TensorSpec([None, None], tf.int32)])
    batches = [tokenizer(encode(texts[n : n + _BATCH])) for n in range(0, len(texts), _BATCH)]
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        for batch in batches:
            logits(batch).numpy()
        seconds.append(time.perf_counter() - start)
    return round(1000 * float(np.median(seconds[1:])) / len(texts), 5)


def _maps(skim: keras.Model, data: Splits, valid: _Gates) -> Run:
    """Map the last hidden layers of the BoW and of the decision network. No text is kept."""
    ids = skim.get_layer("tokenizer").tokenize(data.valid.texts[:_MOST_POINTS])
    frozen, head_layer = skim.get_layer("gate_trunk"), skim.get_layer("gate").layers[1]

    def plane(features: Floats) -> list[list[float]]:
        tsne = TSNE(perplexity=min(30, len(ids) - 1), init="random", random_state=0)
        return [rounded(axis, 3) for axis in tsne.fit_transform(features).T]

    columns = {
        "label": data.valid.truth(data.labels),
        "skim_right": valid.threshold.skim_right,
        "reader_right": valid.threshold.reader_right,
        "contrast": valid.contrast,
    }
    return {
        "labels": data.labels,
        "skim": plane(map_batches(skim.get_layer("trunk"), ids)),
        "head": plane(map_batches(lambda batch: head_layer(frozen(batch)), ids)),
        "confidence": rounded(1 - valid.threshold.gate[: len(ids)], 3),
        "decision": rounded(valid.decision.gate[: len(ids)], 3),
        **{name: column[: len(ids)].astype(int).tolist() for name, column in columns.items()},
    }
