"""Raw text as the word pieces that a Hugging Face encoder takes."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.text.encoding import MAX_CHARS, without_surrogates


def plain_tokenizer(description: str) -> tuple[Any, Callable[[str], Any]]:
    """Return the tokenizer of a `tokenizer.json`, and its `encode` with no padding or cutting."""
    from tokenizers import Tokenizer

    plain = json.loads(description) | {"padding": None, "truncation": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(plain))
    # A "[SEP]" that a user typed stays text. transformers 5 needs the older of the two APIs.
    if hasattr(tokenizer, "compile"):
        compiled = tokenizer.compile()
        return compiled, partial(compiled.encode, encode_special_tokens=True)
    tokenizer.encode_special_tokens = True
    return tokenizer, tokenizer.encode


class Pieces:
    """A model's own tokenizer. Its ids are counted from 1, so that 0 is always padding.

    Args:
        description: The content of a `tokenizer.json`.
        limit: The most pieces of a text. A longer one loses its middle.
    """

    def __init__(self, description: str, limit: int) -> None:
        self.description, self.limit = description, limit
        _, self._encode = plain_tokenizer(description)

    def tokenize(self, texts: Iterable[str]) -> list[NDArray[np.int32]]:
        """Return each text's ids, between the model's opening and closing tokens."""
        return [self._ids(without_surrogates(text[:MAX_CHARS])) for text in texts]

    def _ids(self, text: str) -> NDArray[np.int32]:
        ids = np.array(self._encode(text).ids, np.int32) + 1
        head = self.limit // 2
        return np.delete(ids, np.s_[head : head - self.limit]) if len(ids) > self.limit else ids
