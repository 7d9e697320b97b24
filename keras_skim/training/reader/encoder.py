"""The default reader: kernel ridge regression on a frozen sentence encoder."""

from typing import Any

import numpy as np

from keras_skim.cores import CORES
from keras_skim.data.sampling import copies, hold_out
from keras_skim.data.splits import NO_FOLD
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.answers import Scores
from keras_skim.readers import EncoderReader
from keras_skim.readers.cached import CachedReader
from keras_skim.readers.kernel import Matrix
from keras_skim.readers.sentence_encoder import archive, json_array, last_two
from keras_skim.readers.typicality import Centroids
from keras_skim.terminal import note
from keras_skim.text.normalization import Normalizer
from keras_skim.training import settings
from keras_skim.training.distill.examples import merged, name_boosts
from keras_skim.training.distill.teachers import Teacher
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.reader.kernel_ridge import Sample, fit_head
from keras_skim.training.reader.trained import TrainedReader

_PADDED = 400


class EncoderHeads:
    """A kernel head for each fit. The last one ships, and all of them teach the skim model."""

    def __init__(self, encoder: Encoder, vocabulary: Vocabulary, data: TrainingData) -> None:
        self._encoder, self._vocabulary, self._data = encoder, vocabulary, data
        self._spelling: dict[str, Any] = {
            "look_alikes": vocabulary.folding.look_alikes,
            "emoji": encoder.emoji,
            "words": list(dict.fromkeys([*vocabulary.words, *encoder.source.words])),
        }
        self._normalize = Normalizer(**self._spelling)
        self._pieces = encoder.pieces_per_text(data.train.texts)

        rows, affordable = data.train, settings.MOST_PIECES / self._pieces
        if len(rows) > affordable:
            rows, _ = hold_out(rows, len(rows) - affordable, 0, copies(rows))
        note(f"Reader: training the server's model on {len(rows):,} texts")
        # A label's name and description are more texts of that label, in every fit.
        (texts, shares), named = merged(rows, data), data.described()
        targets = np.vstack([shares, named.flags(data.labels) * name_boosts(data)])
        plain = list(map(self._normalize, texts + named.texts))
        self._sample = Sample(plain, encoder.encode(plain), targets)
        self._folds = np.append(data.folds(texts), [NO_FOLD] * len(named))
        # Labels that came from the encoder's last stage say nothing about the other stages.
        task, any_depth = data.task, data.origin == "user"
        self._head = fit_head(self._sample, self._folds, data.fits, task, any_depth)
        means = self._sample.means[:, : self._head.depth]
        self._sample, self._means = (
            self._sample._replace(means=means),
            dict(zip(plain, means, strict=True)),
        )
        # Typicality learns to overlook the directions in which greetings and emoji move a text.
        some = np.arange(0, len(texts), 1 + len(texts) // _PADDED)
        padded = vocabulary.pleasantries.around([texts[row] for row in some], 0)
        self._shifts = last_two(self._read(padded)[1] - means[some])

    def held_out_scores(self) -> Scores:
        """Answer the rows of `data.answered()`, each by the fit that never saw it."""
        rows, answering = self._data.answered()
        plain, means = self._read(rows.texts)
        logits = self._head.logits(plain, means)[np.arange(len(rows)), answering]
        typicality = np.zeros(len(rows))
        for fit in np.unique(answering).tolist():
            typicality[answering == fit] = self._centroids(fit).typicality(
                last_two(means[answering == fit])
            )
        return Scores(self._data.task.probabilities(logits.astype(float)), typicality)

    def teacher(self) -> Teacher:
        """Return the heads as a teacher."""
        how, rows = settings.EXAMPLES, len(self._data.train)
        pieces = np.clip(2 * self._pieces * rows, *how.variation_pieces)
        # Beside a treebank's phrases, the variations would be too few to matter.
        variations = min(pieces / self._pieces / rows, how.variations) * (not self._data.phrases)
        return Teacher(
            self._logits,
            variations,
            False,
            self._word_logits,
            self._encoder.source.language == "English",
        )

    def reader(self) -> TrainedReader:
        """Write the file of the last fit."""
        head, frozen, source = self._head, self._encoder.frozen, self._encoder.source
        arrays = {
            **frozen.arrays,
            **head.anchors.arrays(),
            **self._centroids(self._data.fits - 1).arrays(),
            "normalizer": json_array(self._spelling),
            "middle_share": np.array(head.middle_share),
            "dual": head.dual[:, -1],
            "bias": head.bias,
            "multilabel": np.array(self._data.task.multilabel),
        }
        reader = EncoderReader(
            archive(frozen.stages[: head.depth], arrays), self._data.labels, CORES
        )
        told = f"Reader: the {source.language} encoder {source.name}, with kernel ridge regression."
        return TrainedReader(CachedReader(reader), choice=told)

    def _logits(self, texts: list[str]) -> Floats:
        return self._head.logits(*self._read(texts))

    def _word_logits(self, words: list[str]) -> Floats:
        means = np.stack([self._vocabulary.vectors[word] for word in words])
        means = means.reshape(len(words), -1, self._sample.means.shape[2])
        return self._head.logits(list(map(self._normalize, words)), means)

    def _read(self, texts: list[str]) -> tuple[list[str], Matrix]:
        """Return the normalized texts and their mean states. The rows are not encoded again."""
        plain, means = list(map(self._normalize, texts)), self._means
        if new := [text for text in dict.fromkeys(plain) if text not in means]:
            means = means | dict(zip(new, self._encoder.encode(new, self._head.depth), strict=True))
        return plain, np.stack([means[text] for text in plain])

    def _centroids(self, fit: int) -> Centroids:
        """Fit typicality to one fit's rows, without those of the unknown label."""
        ordinary = len(self._data.answers) - bool(self._data.unknown)
        _, means, targets = self._sample
        kept = (self._folds != fit) & ~targets[:, ordinary:].any(1)
        return Centroids.fit(last_two(means[kept]), targets[kept, :ordinary], self._shifts)
