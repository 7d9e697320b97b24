"""A fine-tuned or ready Hugging Face classifier as a reader."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from keras_skim.interpreter import Signatures
from keras_skim.readers.protocol import Probabilities
from keras_skim.readers.word_pieces import WordPieceReader, packed_inputs
from keras_skim.text.pieces import Pieces

_SEQUENCE = 128  # Longer ones waste attention between texts, and shorter ones wait for the weights.


class TransformerReader(WordPieceReader):
    """Runs a file from `convert_transformer` on LiteRT."""

    kind, format_version = "transformer", 2

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Read several texts in each sequence."""
        batches = packed_inputs(self.pieces.tokenize(texts), _SEQUENCE)
        return np.concatenate(
            [self._signatures.run("serving_pieces", **inputs)["scores"] for inputs in batches]
        )

    @cached_property
    def pieces(self) -> Pieces:
        """The tokenizer that the file holds."""
        info, _ = self._signatures.describe()
        return Pieces(info["tokenizer"], info["limit"])

    @cached_property
    def _signatures(self) -> Signatures:
        return Signatures(self.content, self._threads)
