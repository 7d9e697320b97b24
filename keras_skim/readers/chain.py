"""A local reader with an LLM behind it, for the texts that the local one is unsure of."""

import json
from collections.abc import Sequence
from typing import Self

import numpy as np

from keras_skim.policy.answers import Answers, Scores
from keras_skim.readers.bilstm import BiLSTMReader
from keras_skim.readers.chat_classifier import ChatClassifier
from keras_skim.readers.encoder import EncoderReader
from keras_skim.readers.protocol import Probabilities, SavedReader
from keras_skim.readers.sentence_encoder import archive, json_array, unarchive

_FIRST_KINDS: dict[str, type[SavedReader]] = {"encoder": EncoderReader, "bilstm": BiLSTMReader}


class ChainReader(SavedReader):
    """Its file is the local reader's, with the LLM's prompt appended.

    Calling it runs only the local reader, which is free. The cascade then asks `llm` about the
    texts that the policy picks, and keeps the local answer if the LLM gives none.

    Attributes:
        first: The local reader: the encoder, or a BiLSTM.
    """

    kind, format_version = "local+llm", 6
    llm: ChatClassifier

    def __init__(self, first: SavedReader, llm: ChatClassifier, content: bytes = b"") -> None:
        self.first, self.llm, self.labels = first, llm, first.labels
        parts = {"first": json_array(first.kind), "prompt": np.frombuffer(llm.to_json(), np.uint8)}
        self.content = content or archive([first.content], parts)

    @classmethod
    def load(cls, content: bytes, labels: list[str]) -> Self:
        """Return the reader of a `reader.tflite`. Its LLM has no address yet."""
        (own,), parts = unarchive(content)
        first = _FIRST_KINDS[json.loads(parts["first"].tobytes())].load(own, labels)
        return cls(first, ChatClassifier.from_json(parts["prompt"].tobytes(), labels), content)

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Return the local reader's probabilities."""
        return self.first.read(texts)

    def assess(self, texts: Sequence[str], all_scores: bool = True) -> Scores | Answers:
        """Return the local reader's scores."""
        return self.first.assess(texts, all_scores)
