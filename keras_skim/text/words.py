"""Splitting a text into words, in Python. The tokenizer inside the exported files has its own."""

import re
from collections.abc import Iterable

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


def pieces_per_word(texts: Iterable[str]) -> float:
    """Estimate how many items of `words_of` make one real word in these texts. English has 1.

    A word of Thai, Lao or Burmese has about four letters, and one of Chinese, Japanese or Korean
    about two characters.
    """
    joined = " ".join(texts)
    pieces = len(words_of(joined))
    letters = len(re.findall(r"(?=\w)[\u0e00-\u109f]", joined))
    characters = len(re.findall(r"(?=\w)[\u2e80-\ud7af]", joined))
    return pieces / (pieces - letters * 3 / 4 - characters / 2) if pieces else 1
