"""Splitting a text into words, in Python. The tokenizer inside the exported files has its own."""

import re

from keras_skim.text.characters import UNSPACED_CLASS

# One character of a word. Python's `\w` lacks the vowel signs of Hindi, Tamil and their relatives.
LETTER = rf"(?:[^\W{UNSPACED_CLASS}]|[\u0900-\u0963\u0970-\u0dff])"
# Saved readers store the tokens that this finds, so changing it would change their answers.
TOKEN = re.compile(rf"{LETTER}+|\S")
# It also lacks combining accents, and the vowel points of Hebrew and Arabic.
MARK = r"[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u064b-\u065f\u0670]"
_WORD = re.compile(rf"{LETTER}+(?:{MARK}+{LETTER}*)*|\w")


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case, without punctuation.

    In scripts that have no spaces, each character is a word.

    >>> words_of("Hello, नमस्ते 你好!")
    ['hello', 'नमस्ते', '你', '好']
    """
    return _WORD.findall(text.casefold())


def word_share(item: str) -> float:
    """Estimate how much of a real word one item of `words_of` is.

    A word of Thai, Lao or Burmese has about four letters, and one of Chinese, Japanese or Korean
    about two characters.
    """
    if len(item) > 1:
        return 1
    return 0.25 if "\u0e00" <= item <= "\u109f" else 0.5 if "\u2e80" <= item <= "\ud7af" else 1
