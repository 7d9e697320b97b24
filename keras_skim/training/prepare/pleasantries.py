"""Greetings, sign-offs and emoji: what people type around a message, and benchmarks leave out.

The words are found in the data's own language, as the encoder's nearest neighbours of a few English
ones. Nothing is ever removed from a text. The models are shown texts with such words added.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from sklearn.preprocessing import normalize

from keras_skim.pretrained.vectors import Vectors
from keras_skim.training.prepare.encoder import Encoder, is_common_emoji

_SEEDS = ("hello", "hi", "dear", "sir", "thanks", "thank", "please", "regards", "sincerely", "bye")
_NEIGHBOURS = 4


class Pleasantries(NamedTuple):
    """Folded words of courtesy, and the common emoji."""

    words: Sequence[str] = ()
    emoji: Sequence[str] = ()

    @classmethod
    def find(cls, encoder: Encoder, vectors: Vectors, public: Sequence[str]) -> Self:
        """Pick them from the public words, which all have vectors."""
        table = np.stack([vectors[word] for word in public])
        table -= (centre := table.mean(0))
        seeds = encoder.encode(_SEEDS).reshape(len(_SEEDS), -1)
        cosines = normalize(seeds - centre) @ normalize(table, copy=False).T
        nearest = np.argsort(-cosines, 1)[:, :_NEIGHBOURS]
        # The nearest words are listed more often, and so are drawn more often.
        drawn = np.repeat(nearest, range(nearest.shape[1], 0, -1), 1).ravel().tolist()
        return cls([public[n] for n in drawn], [*filter(is_common_emoji, encoder.emoji)])

    def around(self, texts: Sequence[str], seed: int, others: Sequence[str] = ()) -> list[str]:
        """Return each text with emoji or with a greeting and a sign-off.

        A greeting and a sign-off also take some `others`, such as the names in real ones.
        """
        rng = np.random.default_rng(seed)

        def some(options: Sequence[str], fewest: int, most: int) -> list[str]:
            count = rng.integers(fewest, most + 1) if options else 0
            return [options[int(chance * len(options))] for chance in rng.random(count)]

        def padded(text: str) -> str:
            if rng.random() < 0.4:
                emoji = some(some(self.emoji, 1, 2), 1, 3)
                return f"{text} {''.join(emoji)}"
            opening = some(self.words, 1, 1) + some(others, 0, 2) if rng.random() < 0.8 else []
            closing = some(others, 0, 2) + some(self.words, 1, 2) if rng.random() < 0.8 else []
            name = some(others, 0, 1) if closing else []
            before = " ".join(opening) + some(",,!", 1, 1)[0] if opening else ""
            after = ", ".join(filter(None, [" ".join(closing), *name]))
            return f"{before} {text} {after}".strip()

        return [padded(text) for text in texts]
