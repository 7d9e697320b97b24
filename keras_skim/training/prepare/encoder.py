"""The sentence encoder in training: its int8 file, which is made once, and its word vectors."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from keras_skim.atomic import atomic_write
from keras_skim.backend import CORES
from keras_skim.conversion.converter import int8_rows
from keras_skim.conversion.transformer_file import convert_encoder
from keras_skim.data.sources import STARTER, load
from keras_skim.models.encoder import build_encoder
from keras_skim.pretrained.cache import cache_folder
from keras_skim.pretrained.checkpoint import open_checkpoint
from keras_skim.pretrained.encoders import ENGLISH, SentenceEncoder
from keras_skim.pretrained.vectors import Vectors
from keras_skim.readers.sentence_encoder import (
    Arrays,
    Encoded,
    FrozenEncoder,
    archive,
    json_array,
    unarchive,
)
from keras_skim.terminal import note, progress
from keras_skim.text.normalization import emoji_names

_FILE_VERSION = 1  # Raise this when the cached files' content changes.
_MULTILINGUAL_WORDS, _MOST_THREADS, _BLOCK = 16_000, 8, 2_048


class Encoder:
    """A pretrained encoder, ready to read training texts and words."""

    def __init__(self, source: SentenceEncoder) -> None:
        self.source, self.emoji = source, emoji_names()
        if not (path := self._cached("tflite")).exists():
            note(f"Converting {source.name} to int8, once")
            content = _converted(source)
            with atomic_write(path) as file:
                file.write(content)
        self.frozen = FrozenEncoder(*unarchive(path.read_bytes()), min(CORES, _MOST_THREADS))

    def encode(self, texts: Sequence[str], steps: bool = False) -> Encoded:
        """Encode normalized texts, and show the progress."""
        parts = []
        with progress("Encoding", len(texts), hidden=len(texts) <= _BLOCK) as show:
            for start in range(0, len(texts), _BLOCK):
                parts.append(self.frozen(texts[start : start + _BLOCK], steps))
                show(start + _BLOCK)
        return Encoded.joined(parts)

    def pieces_per_text(self, texts: Sequence[str]) -> float:
        """Estimate how many pieces the encoder reads of a text like these."""
        sample = self.frozen.tokenize(texts[:: 1 + len(texts) // 500])
        return sum(map(len, sample)) / len(sample)

    def is_public(self, word: str) -> bool:
        """Tell whether a folded word is in the encoder's vocabulary, or is an emoji."""
        return word in self.source.words or word in self.emoji

    def ranked_words(self, seen: Sequence[str]) -> list[str]:
        """Return the public words of the language of `seen`, commonest first."""
        if self.source is ENGLISH:
            return list(self.source.words)
        return _spelled_like(list(self.source.words), seen)[:_MULTILINGUAL_WORDS]

    def word_vectors(self, ranked: list[str], wanted: Collection[str]) -> Vectors:
        """Return the encoder's reading of each word alone: public words, then the wanted ones.

        The public ones are the emoji and the `ranked_words`.
        """
        if self.source is ENGLISH:
            vectors = self._english_vectors()
        else:
            vectors = self._read(_interleaved(ranked, self.emoji))
        return vectors | self._read([word for word in wanted if word not in vectors])

    def _english_vectors(self) -> Vectors:
        """Return the public words' vectors, which are cached: all English data has the same."""
        if (path := self._cached("words.npz")).exists():
            with np.load(path) as file:
                return dict(zip(file["words"].tolist(), file["vectors"], strict=True))
        vectors = self._read(_interleaved(list(self.source.words), self.emoji))
        with atomic_write(path) as file:
            np.savez(file, words=list(vectors), vectors=np.stack(list(vectors.values())))
        return vectors

    def _read(self, words: list[str]) -> Vectors:
        spellings = [self.emoji.get(word) or self.source.words.get(word, word) for word in words]
        return dict(zip(words, self.encode(spellings).means, strict=True)) if words else {}

    def _cached(self, suffix: str) -> Path:
        (folder := cache_folder() / "encoders").mkdir(parents=True, exist_ok=True)
        return folder / f"{self.source.revision}-{_FILE_VERSION}.{suffix}"


def _converted(source: SentenceEncoder) -> bytes:
    """Convert the encoder. The starter set, not the user's data, shows the size of its features."""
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


def _spelled_like(words: list[str], seen: Sequence[str]) -> list[str]:
    """Rank a hundred languages' words by frequency, and by how well their letter pairs fit."""

    def letter_pairs(some: Iterable[str]) -> Counter[tuple[str, str]]:
        return Counter(pairwise(f" {' '.join(some)} "))

    ours, everyone = letter_pairs(seen), letter_pairs(words)
    ratio = everyone.total() / ours.total()
    fit = {pair: math.log(0.1 + 0.9 * ratio * ours[pair] / n) for pair, n in everyone.items()}
    scores = [
        0.5 * sum(map(fit.__getitem__, pairwise(f" {word} "))) - math.log(rank)
        for rank, word in enumerate(words, 100)
    ]
    return [words[index] for index in np.argsort(-np.array(scores), kind="stable").tolist()]


def _interleaved(words: list[str], emoji: Iterable[str]) -> list[str]:
    """Put faces and hearts early, so that a small file keeps them, and the other emoji late."""
    common = [
        char for char in emoji if "\U0001f600" <= char <= "\U0001f64f" or char in "❤💔👍👎🔥🎉"
    ]
    return list(dict.fromkeys([*words[:500], *common, *words[500:8_000], *emoji, *words]))
