"""The two sentence encoders behind `--reader auto`, and which of them suits a user's texts."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from keras_skim.pretrained.hub import hub_file
from keras_skim.text.characters import fold_word
from keras_skim.text.normalization import Normalizer
from keras_skim.text.words import words_of

_ADVICE = "Try again with a network, or pass --vectors none, which downloads nothing."
_NO_LANGUAGE = re.compile(r"https?://\S+|www\.\S+|[@#&]\w+")
_SAMPLE_TEXTS, _SAMPLE_CHARS, _FOREIGN_TEXTS = 2_000, 400, 0.04


@dataclass(frozen=True)
class SentenceEncoder:
    """A model on the Hugging Face hub whose mean token state stands for a text.

    Attributes:
        revision: The commit that is used, whatever its makers publish later.
        prefix: What its makers put before each text.
        limit: The most pieces of a text.
        megabytes: The size of the download.
    """

    name: str
    revision: str
    language: str
    prefix: str
    limit: int
    megabytes: int

    def folder(self) -> Path:
        """Return the folder of the model's files, downloading them once."""
        self._file("config.json")
        self._file("tokenizer.json")
        return self._file("model.safetensors", self.megabytes).parent

    @cached_property
    def words(self) -> dict[str, str]:
        """The vocabulary's whole words, commonest first: each one's spelling by its folded form."""
        vocabulary = json.loads(self._file("tokenizer.json").read_bytes())["model"]["vocab"]
        if isinstance(vocabulary, dict):  # WordPiece marks the pieces that go on with a word.
            whole = [piece for piece in vocabulary if piece.isascii()]
        else:  # Unigram marks those that start one. An ideograph needs no mark.
            whole = [
                piece.removeprefix("\u2581")
                for piece, _ in vocabulary
                if piece[0] == "\u2581" or (len(piece) == 1 and piece > "\u0e00")
            ]
        words: dict[str, str] = {}
        for spelling in whole:
            words.setdefault(fold_word(spelling) or "", spelling)
        words.pop("", None)
        return words

    def _file(self, name: str, megabytes: int | None = None) -> Path:
        return hub_file(self.name, name, _ADVICE, self.revision, megabytes)


# Wang et al. 2022 (MIT licence), and Reimers and Gurevych 2019 (Apache 2.0).
ENGLISH = SentenceEncoder(
    "intfloat/e5-small-v2",
    "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "English",
    "query: ",
    256,
    134,
)
# A second opinion on which name an English text is nearest to. It is in no model.
ENGLISH_MINILM = SentenceEncoder(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "English",
    "",
    256,
    91,
)
MULTILINGUAL = SentenceEncoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "multilingual",
    "",
    128,
    471,
)


def choose_encoder(texts: Sequence[str]) -> tuple[SentenceEncoder, float]:
    """Return the encoder for these texts, and the share of them that is not in English."""
    sample = texts[:: 1 + len(texts) // _SAMPLE_TEXTS]
    share = sum(map(is_foreign, sample)) / len(sample)
    return MULTILINGUAL if share > _FOREIGN_TEXTS else ENGLISH, share


def is_foreign(text: str) -> bool:
    """Tell whether a text is mostly in another script, or mostly of words that English lacks."""
    plain = _NO_LANGUAGE.sub(" ", Normalizer("", {}, ())(text[:_SAMPLE_CHARS]))
    words = [word for word in words_of(plain) if not re.search(r"[\d_]", word)]
    letters = "".join(words)
    if 2 * sum(letter > "\u024f" for letter in letters) > len(letters):
        return True
    # Most languages' short words are English words or abbreviations too.
    long = [word for word in words if len(word) > 3]
    unknown = sum(not word.isascii() or word not in ENGLISH.words for word in long)
    return unknown >= 2 and unknown > 0.7 * len(long)
