"""Labelling texts from the labels' names and descriptions alone, with the sentence encoder."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from keras_skim.data.rows import Rows
from keras_skim.metrics.tradeoff import Floats
from keras_skim.pretrained import encoders
from keras_skim.pretrained.encoders import SentenceEncoder
from keras_skim.training.prepare.encoder import Encoder

# Each round moves a name toward this share of the texts that an average label would have.
_ROUNDS, _ANCHORING = (0.1, 0.25, 0.5, 0.5, 0.5), 0.75
_SPELLING_WEIGHT, _TEMPERATURE, _BALANCING = 0.3, 0.045, 0.75
_NEIGHBOURS, _SPREAD, _STEPS, _BLOCK = 10, 0.9, 15, 1_024
_FEWEST_A_LABEL = 5  # With fewer texts than this, their neighbours tell nothing.


def nearest_labels(
    source: SentenceEncoder, described: Rows, labels: list[str], texts: Sequence[str], real: bool
) -> list[str]:
    """Give each text the label whose name or description is nearest.

    Where the texts are `real`, each name first moves toward those nearest to it, and each text's
    neighbours then vote with it (label propagation, Zhou et al. 2004).
    """
    sources = (
        [source, encoders.ENGLISH_MINILM] if real and source.language == "English" else [source]
    )
    parts = zip(*(_centred(Encoder(each), texts, described.texts) for each in sources), strict=True)
    states, names = (normalize(np.hstack(part)) for part in parts)
    members = normalize(described.flags(labels).T.astype(np.float32), "l1")
    names = normalize(members @ names)
    spelling = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True)
    terms = spelling.fit_transform([*described.texts, *texts])
    shared = _SPELLING_WEIGHT * (terms[len(described) :] @ terms[: len(described)].T) @ members.T
    scores = states @ names.T + shared
    if real and len(texts) >= _FEWEST_A_LABEL * len(labels):
        for share in _ROUNDS:
            count = max(int(share * len(texts) / len(labels)), 2)
            claim = special.log_softmax(scores / _TEMPERATURE, 1) + 3 * scores
            nearest = states[np.argpartition(-claim, count, 0)[:count]].mean(0)
            scores = states @ normalize(normalize(nearest) + _ANCHORING * names).T + shared
        scores = _propagated(states, special.softmax(scores / _TEMPERATURE, 1))
        scores /= scores.mean(0) ** _BALANCING
    return [labels[best] for best in scores.argmax(1).tolist()]


def _centred(encoder: Encoder, texts: Sequence[str], names: list[str]) -> tuple[Floats, Floats]:
    """Return the last block's mean states, without what all texts, or all names, have in common."""
    of_texts, of_names = (encoder.encode(part)[:, -1] for part in (texts, names))
    centre = of_texts.mean(0)
    return normalize(of_texts - centre), normalize(of_names - (centre + of_names.mean(0)) / 2)


def _propagated(states: Floats, probabilities: Floats) -> Floats:
    count = min(_NEIGHBOURS + 1, len(states) - 1)  # A text is its own nearest.
    blocks = (states[start : start + _BLOCK] @ states.T for start in range(0, len(states), _BLOCK))
    nearest = np.concatenate([np.argpartition(-b, count, 1)[:, :count].ravel() for b in blocks])
    ends = np.arange(0, len(nearest) + 1, count)
    graph = sparse.csr_array((np.ones(len(nearest)), nearest, ends), (len(states),) * 2)
    graph, spread = normalize(graph + graph.T, "l1"), probabilities
    for _ in range(_STEPS):
        spread = _SPREAD * (graph @ spread) + (1 - _SPREAD) * probabilities
    return spread
