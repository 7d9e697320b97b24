"""Word vectors from the input table of all-MiniLM-L6-v2 (Apache 2.0, sentence-transformers)."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keras_skim.pretrained.encoders import ENGLISH_MINILM
from keras_skim.pretrained.hub import hub_file
from keras_skim.text.characters import fold_word
from keras_skim.text.pieces import Pieces


def minilm_vectors(wanted: Collection[str], extra: int) -> dict[str, NDArray[np.float32]]:
    """Return the table's first `extra` whole words, then the wanted words that it can spell."""
    from safetensors import safe_open

    tokenizer = Pieces(_download("tokenizer.json").read_text("utf-8"), limit=64)
    pieces = minilm_pieces()
    with safe_open(_download("model.safetensors"), "numpy") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    rows = {piece: row for row, piece in enumerate(pieces) if not piece.startswith("[unused")}
    table = table - table[list(rows.values())].mean(axis=0)
    # The model is English. It spells other scripts letter by letter, which says nothing of meaning.
    whole = (piece for piece in rows if piece.isascii() and fold_word(piece) == piece)
    words = [word for word in dict.fromkeys([*islice(whole, extra), *wanted]) if word.isascii()]
    spellings = (ids[1:-1] - 1 for ids in tokenizer.tokenize(words))
    # Dividing by the root keeps a word of many pieces as long as a word of one.
    return {
        word: table[ids].sum(axis=0) / np.float32(len(ids) ** 0.5)
        for word, ids in zip(words, spellings, strict=True)
        if len(ids) and rows["[UNK]"] not in ids
    }


def minilm_pieces() -> list[str]:
    """Return the model's vocabulary, in the order of its table."""
    return _download("vocab.txt").read_text("utf-8").split("\n")[:-1]


def _download(name: str) -> Path:
    advice = "Try again, or pass --vectors with a GloVe file on disk, or --vectors none."
    size = ENGLISH_MINILM.megabytes if name.endswith("tensors") else None
    return hub_file(ENGLISH_MINILM.name, name, advice, ENGLISH_MINILM.revision, size)
