"""Pretrained word vectors, by name or from a GloVe or word2vec text file."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from keras_skim.errors import SkimError, checked_path
from keras_skim.pretrained.download import Download, fetch
from keras_skim.pretrained.minilm import minilm_pieces, minilm_vectors
from keras_skim.terminal import note
from keras_skim.text.characters import fold_word

Vectors = dict[str, NDArray[np.float32]]

_INSTEAD = "download it yourself and pass the file to --vectors"
_GLOVE_6B = Download(
    "https://nlp.stanford.edu/data/glove.6B.zip",
    "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    "820 MB",
    _INSTEAD,
)
GLOVE = {
    **{f"glove.6B.{width}d": _GLOVE_6B for width in (50, 100, 200, 300)},
    "glove.840B.300d": Download(
        "https://nlp.stanford.edu/data/glove.840B.300d.zip",
        "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
        "2 GB",
        _INSTEAD,
    ),
}


def load_vectors(source: str, wanted: Collection[str], extra: int) -> Vectors:
    """Return vectors for the source's `extra` commonest words, in order, and for the wanted ones.

    Words are folded as the tokenizer folds them. Those that the source lacks are left out.
    """
    if source == "none":
        return {}
    if source == "minilm":
        return minilm_vectors(wanted, extra)
    if source in GLOVE:
        return read_vectors(fetch(GLOVE[source]), wanted, extra, member=f"{source}.txt")
    if not checked_path(source).is_file():
        raise SkimError(
            f"--vectors {source} is neither a file nor one of minilm, none, {', '.join(GLOVE)}."
        )
    return read_vectors(checked_path(source), wanted, extra)


def public_words(source: str, vectors: Vectors, extra: int) -> list[str]:
    """Return the words that `load_vectors` gives whatever is wanted, which so tell of no text."""
    if source != "minilm":
        return list(islice(vectors, extra))
    # BERT's vocabulary opens with unused slots and foreign letters. The rest is by frequency.
    return sorted(minilm_pieces(), key=lambda piece: "[unused" in piece or not piece.isascii())


def read_vectors(
    path: Path, wanted: Collection[str], extra: int, member: str | None = None
) -> Vectors:
    """Read a text file, plain, gzipped or zipped, with a word and its numbers on each line."""
    note(f"Reading word vectors from {path}")
    try:
        with ExitStack() as stack:
            # A stray byte spoils only its own word, which no text then matches.
            lines = io.TextIOWrapper(_open(path, member, stack), "utf-8-sig", "surrogateescape")
            return _select(stack.enter_context(lines), wanted, extra)
    except (ValueError, EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise SkimError(
            f"Cannot read vectors from {path}: {error}. It should be UTF-8 text in the GloVe or "
            "word2vec format, with a word and its numbers on each line, separated by spaces."
        ) from error


def _open(path: Path, member: str | None, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        return io.BufferedReader(gzip.open(path))
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = [
        name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name
    ]
    if member is None and len(names) != 1:
        raise SkimError(f"{path} holds {', '.join(names)}. Unzip it and pass one file")
    return archive.open(member or names[0])


def _select(lines: IO[str], wanted: Collection[str], extra: int) -> Vectors:
    vectors: Vectors = {}
    exact = set()  # A word in its folded spelling beats the same word with capitals or accents.
    for number, width, spelling, rest in _entries(lines):
        word = fold_word(spelling)
        if word is None or word in exact:
            continue
        if spelling == word if word in vectors else len(vectors) < extra or word in wanted:
            fields = rest.split()
            if len(fields) > width and not all(map(_is_number, fields[:-width])):
                continue  # GloVe 840B has tokens with spaces in them. No word has one.
            if len(fields) != width or not all(map(_is_number, fields)):
                raise ValueError(f"line {number} is not a word and {width} numbers")
            vectors[word] = np.array(fields, np.float32)
            exact.update([word] * (spelling == word))
    if not vectors:
        raise ValueError("it holds no words")
    return vectors


def _entries(lines: IO[str]) -> Iterator[tuple[int, int, str, str]]:
    """Yield each line's number, the width of the vectors, the first field and the rest."""
    width = 0
    for number, line in enumerate(lines, 1):
        first, _, rest = line.replace("\t", " ", 1).strip(" \n").partition(" ")
        if not first:
            continue
        if not width:
            if first.isdigit() and rest.isdigit():  # word2vec's header: the count and the width
                width = int(rest)
                continue
            width = len(rest.split())
            if not width or not all(map(_is_number, rest.split())):
                raise ValueError(f"line {number} is not a word and its numbers")
        yield number, width, first, rest


def _is_number(field: str) -> bool:
    try:
        return abs(float(field)) < 1e30
    except ValueError:
        return False
