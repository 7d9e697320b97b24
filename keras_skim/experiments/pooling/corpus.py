"""The study's texts as ids, with or without distractors around them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits
from keras_skim.experiments.pooling.distractors import Ids, surround
from keras_skim.experiments.pooling.protocol import DISTRACTOR_SHARE, PLACES, VOCABULARY
from keras_skim.models import Tokenizer
from keras_skim.training.prepare.vocabulary import Vocabulary

_TRAINING_SENTENCES = 0.7  # The other distractors are for validation and the test.


class Sample(NamedTuple):
    """Texts and their label ids."""

    ids: list[Ids]
    labels: NDArray[np.int_]

    def first(self, count: int) -> "Sample":
        """Return some of the rows, which are in random order."""
        return Sample(self.ids[:count], self.labels[:count])


class Corpus:
    """A data set under one vocabulary. `table` has a vector for each id."""

    def __init__(self, data: Splits, sentences: Sequence[str], vectors: str) -> None:
        self.data, cut = data, int(len(sentences) * _TRAINING_SENTENCES)
        vocabulary = Vocabulary([*data.train.texts, *sentences[:cut]], vectors)
        self._tokenizer = Tokenizer(vocabulary.words[:VOCABULARY])
        table, missing = vocabulary.table(self._tokenizer)
        width = table.shape[1] if vocabulary.vectors else 50
        noise = np.random.default_rng(0).normal(0, 0.1, (len(table), width))
        self.table = np.where(missing[:, None], noise, table).astype(np.float32)
        ids = self._tokenizer.tokenize(sentences)
        self._sentences = {"train": ids[:cut], "valid": ids[cut:], "test": ids[cut:]}

    def sample(self, part: str, count: int, setting: str, seed: int = 0) -> Sample:
        """Draw rows of `train`, `valid` or `test`. A seed gives the same rows in every setting."""
        rows: Rows = getattr(self.data, part)
        rows = rows.take(np.random.default_rng(seed).permutation(len(rows))[:count])
        sample = Sample(self._tokenizer.tokenize(rows.texts), rows.truth(self.data.labels))
        if setting == "standard":
            return sample
        return self.surrounded(sample, part, DISTRACTOR_SHARE, PLACES[setting], seed)

    def surrounded(
        self, sample: Sample, part: str, share: float, before: float, seed: int = 0
    ) -> Sample:
        """Add distractors to a sample of that part."""
        return Sample(
            surround(sample.ids, self._sentences[part], share, before, seed), sample.labels
        )
