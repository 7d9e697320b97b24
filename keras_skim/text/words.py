"""Splitting a text into words, in Python. The tokenizer inside the exported files has its own."""

import re

from keras_skim.text.characters import UNSPACED_CLASS

# One character of a word. Python's `\w` lacks the vowel signs of Hindi, Tamil and their relatives.
LETTER = rf"(?:[^\W{UNSPACED_CLASS}]|[\u0900-\u0963\u0970-\u0dff])"
# Saved readers store the tokens that this finds, so changing it would change their answers.
TOKEN = re.compile(rf"{LETTER}+|\S")
_WORD = re.compile(rf"{LETTER}+|\w")


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case, without punctuation.

    In scripts that have no spaces, each character is a word.

    >>> words_of("Hello, नमस्ते 你好!")
    ['hello', 'नमस्ते', '你', '好']
    """
    return _WORD.findall(text.casefold())
