"""The sentence encoder in training: its int8 file, which is made once, and its word vectors."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from keras_skim.conversion.converter import int8_rows
from keras_skim.conversion.transformer_file import convert_encoder
from keras_skim.data.sources import STARTER, load
from keras_skim.interpreter import MOST_AT_ONCE
from keras_skim.models.encoder import build_encoder
from keras_skim.pretrained.cache import private_folder, write_private
from keras_skim.pretrained.checkpoint import open_checkpoint
from keras_skim.pretrained.encoders import SentenceEncoder
from keras_skim.pretrained.vectors import Vectors
from keras_skim.pretrained.word_lists import common_words
from keras_skim.readers.sentence_encoder import (
    Arrays,
    FrozenEncoder,
    archive,
    json_array,
    unarchive,
)
from keras_skim.terminal import note, progress
from keras_skim.text.normalization import emoji_names

_FILE_VERSION = 3  # Raise this when the cached files' content changes.
_BLOCK = 2_048


class Encoder:
    """A pretrained encoder, ready to read training texts and words."""

    def __init__(self, source: SentenceEncoder) -> None:
        self.source, self.emoji = source, emoji_names()
        parts = self._cached("tflite", lambda: _converted(source))
        self.frozen = FrozenEncoder(*parts, MOST_AT_ONCE)

    def encode(self, texts: Sequence[str], depth: int | None = None) -> NDArray[np.float32]:
        """Return the `[texts, stages, width]` mean states of normalized texts."""
        parts = []
        with progress("Encoding", len(texts), hidden=len(texts) <= _BLOCK) as show:
            for start in range(0, len(texts), _BLOCK):
                parts.append(self.frozen(texts[start : start + _BLOCK], depth).means)
                show(start + _BLOCK)
        return np.concatenate(parts)

    def pieces_per_text(self, texts: Sequence[str]) -> float:
        """Estimate how many pieces the encoder reads of a text like these."""
        sample = self.frozen.tokenize(texts[:: 1 + len(texts) // 500])
        return sum(map(len, sample)) / len(sample)

    def public_words(self, texts: Sequence[str]) -> dict[str, str]:
        """Return the spellings of the common words of the texts' language, by folded form."""
        return self.source.words if self.source.language != "multilingual" else common_words(texts)

    def word_vectors(self, public: Mapping[str, str], others: Iterable[str]) -> Vectors:
        """Return each word's mean states, end to end: public words and emoji, then the others."""
        words = _interleaved(list(public), self.emoji)
        spellings = [self.emoji.get(word) or public[word] for word in words]
        name = hashlib.sha256(json.dumps(spellings).encode()).hexdigest()[:16]
        _, arrays = self._cached(
            name, lambda: archive([b""], {"means": self.encode(spellings).astype(np.float16)})
        )
        means = [arrays["means"]]
        if new := list(filterfalse(set(words).__contains__, others)):
            means.append(self.encode(new))
        table = np.concatenate(means, dtype=np.float32)
        return dict(zip(words + new, table.reshape(len(table), -1), strict=True))

    def _cached(self, name: str, make: Callable[[], bytes]) -> tuple[list[bytes], Arrays]:
        """Open an archive in the cache. One that is missing or damaged is made again."""
        path = private_folder("encoders") / f"{self.source.revision}-{_FILE_VERSION}.{name}"
        with suppress(OSError, ValueError, EOFError, KeyError, NotImplementedError, BadZipFile):
            stages, arrays = unarchive(path.read_bytes())
            if arrays["checksum"] == zlib.crc32(stages[0]):  # The archive checks all the rest.
                return stages, arrays
        stages, arrays = unarchive(make())
        write_private(path, archive(stages, arrays | {"checksum": np.array(zlib.crc32(stages[0]))}))
        return stages, arrays


def _converted(source: SentenceEncoder) -> bytes:
    """Convert the encoder. The starter set, not the user's data, shows the size of its features."""
    note(f"Converting {source.name} to int8, once")
    checkpoint = open_checkpoint(str(source.folder()), [])
    weights = checkpoint.weights()
    texts = [source.prefix + text for text in load(STARTER).train.texts[::50]]
    rows = checkpoint.pieces.tokenize(texts)
    used, ids = np.unique(np.concatenate(rows), return_inverse=True)
    table = weights.pop("word.weight")
    model = build_encoder(checkpoint, 2, weights | {"word.weight": table[used - 1]})
    rounded, row_scales = int8_rows(table)
    sample = np.split(ids.astype(np.int32) + 1, np.cumsum([len(row) for row in rows])[:-1])
    about = {"tokenizer": checkpoint.pieces.description, "limit": source.limit}
    about = {**about, "prefix": source.prefix, "name": source.name, "revision": source.revision}
    arrays: Arrays = {"table": rounded, "row_scales": row_scales, "about": json_array(about)}
    return archive(convert_encoder(model, sample), arrays)


def is_common_emoji(char: str) -> bool:
    """Tell whether an emoji is a face, a gesture or one of the few others that people use most."""
    return "\U0001f600" <= char <= "\U0001f64f" or char in "❤💔👍👎🔥🎉"


def _interleaved(words: list[str], emoji: Iterable[str]) -> list[str]:
    """Put the common emoji early, so that a small file keeps them, and the others late."""
    common = filter(is_common_emoji, emoji)
    return list(dict.fromkeys([*words[:500], *common, *words[500:8_000], *emoji, *words]))
