"""What each Unicode code point means to the tokenizer: its kind, and what it folds to."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# A solo character is a word by itself. An ignored one vanishes without splitting its word.
IGNORED, SPACE, SOLO, LETTER = range(4)
KIND = 2**18  # A character's code is its kind times this, plus the code point that it folds to.
PAGE = 64
# Code points past this one (rare ideographs, tags, private use) are read as this one, a space.
LAST = 0x2FFFF

_IGNORED = (
    (0x0300, 0x036F),  # accents typed as separate marks
    (0x0591, 0x05BD),  # Hebrew points
    (0x0640, 0x0640),  # Arabic stretching stroke
    (0x064B, 0x0652),  # Arabic short vowels
    (0xFE00, 0xFE0F),  # variation selectors
)
_UNSPACED = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19FF),  # Tai Le, New Tai Lue
    (0x2E80, 0xA4CF),  # kana, ideographs, Yi
    (0xAC00, 0xD7AF),  # Hangul syllables: Korean joins its particles to the word
    (0x20000, LAST),  # more ideographs
)
# About the same scripts, as the inside of a regular expression's character class.
UNSPACED_CLASS = r"\u0e00-\u109f\u2e80-\ud7af"
_ACCENTED = ((0x00C0, 0x052F), (0x1E00, 0x1FFF))  # Latin, Greek, Cyrillic
# What keyboards and word processors put in place of the plain character.
_PLAIN = {
    **dict.fromkeys("\u2018\u2019\u201a\u2032\u02bc\u00b4`", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u2033\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
    "\u2026": ".",
    "\u0131": "i",  # Turkish I lower-cases to the dotless i, and every other I to this one
    "\u03c2": "\u03c3",  # Greek final sigma
}
_JAMO_FIRST, _JAMO_VOWEL, _JAMO_LAST, _SYLLABLE = 0x1100, 0x1161, 0x11A7, 0xAC00
# What each Hangul jamo and each kana voicing mark adds to the code point of the character before.
_ADDENDS = {
    **{chr(_JAMO_VOWEL + n): 28 * n for n in range(21)},
    **{chr(_JAMO_LAST + n): n for n in range(1, 28)},
    **{"\u3099": 1, "\u309a": 2, "\uff9e": 1, "\uff9f": 2},
}
COMPOSING = (0x3041, 0xD7A3)  # Only characters from kana to Hangul take what a mark adds.


class Folding(NamedTuple):
    """Which characters a tokenizer reads as the same.

    Attributes:
        version: 1 folds case, accents and full-width forms. 2 also folds styled letters such as
            mathematical bold, ignores zero-width spaces, and composes Hangul and kana.
        look_alikes: Pairs of characters, each a letter and the Latin letter that it stands for.
    """

    version: int = 2
    look_alikes: str = ""


DEFAULT_FOLDING = Folding()


class CharacterTable(NamedTuple):
    """Each distinct page of code points, stored once.

    The table runs backward, so that a ReLU can stop at `LAST`. With `back = LAST - point`, a code
    point's code is `shifts[offsets[back // PAGE] + back] - back`. The last page is for the marker,
    which is the solo character 0.
    """

    offsets: NDArray[np.int32]
    shifts: NDArray[np.int32]


def _within(char: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    point = ord(char)
    for low, high in ranges:  # They rise. This runs for every code point, so it stops early.
        if point <= high:
            return point >= low
    return False


def _fold(char: str, folding: Folding) -> str:
    if folding.version > 1:
        char = _compatible(char).translate(translation(folding.look_alikes))
    elif char == "\u200b":
        char = " "
    elif "\uff01" <= char <= "\uff5e":  # full-width forms
        char = unicodedata.normalize("NFKC", char)
    if _within(char, _ACCENTED):
        char = unicodedata.normalize("NFD", char)[0]
    char = char.lower()[0]
    return _PLAIN.get(char, char)


def _compatible(char: str) -> str:
    """Return a character's plain form, and for Hangul and kana the one that composing gives."""
    if len(plain := unicodedata.normalize("NFKC", char)) == 1 and plain not in _ADDENDS:
        char = plain
    if _JAMO_FIRST <= ord(char) < _JAMO_FIRST + 19:
        return chr(_SYLLABLE + (ord(char) - _JAMO_FIRST) * 21 * 28)
    if "\u3041" <= char <= "\u30ff":
        parts = unicodedata.normalize("NFD", char)
        return chr(ord(parts[0]) + _ADDENDS.get(parts[1:], 0))
    return char


@cache
def translation(pairs: str) -> dict[int, int]:
    """Return `Folding.look_alikes` as a table for `str.translate`."""
    return str.maketrans(pairs[::2], pairs[1::2])


@cache
def describe(char: str, folding: Folding = DEFAULT_FOLDING) -> tuple[int, str]:
    """Return a character's kind, and what it folds to.

    An ignored character folds to what it adds to the one before it, which is nearly always 0.
    """
    if ord(char) >= LAST:
        return SPACE, char
    if ord(char) >= 0x1F000:  # Emoji and ideographs, whether or not this Python knows them yet.
        return SOLO, char
    if folding.version > 1 and char in _ADDENDS:
        return IGNORED, chr(_ADDENDS[char])
    folded = _fold(char, folding)
    category = unicodedata.category(folded)
    if category[0] == "Z" or category in ("Cc", "Cs", "Co"):
        return SPACE, char
    if category == "Cf" or _within(char, _IGNORED):
        return IGNORED, "\0"
    spelled = folded if folding.version > 1 else char
    return SOLO if category[0] in "PS" or _within(spelled, _UNSPACED) else LETTER, folded


def code(char: str, folding: Folding = DEFAULT_FOLDING) -> int:
    """Return a character's kind and its folded form in one number."""
    kind, folded = describe(char, folding)
    return kind * KIND + ord(folded)


@cache
def character_table(folding: Folding = DEFAULT_FOLDING) -> CharacterTable:
    """Tabulate the codes for the tokenizer's graph."""
    described = (describe.__wrapped__(chr(point), folding) for point in range(LAST, -1, -1))
    codes = [kind * KIND + ord(folded) for kind, folded in described] + [SOLO * KIND] * PAGE
    shifts = np.array(codes) + np.arange(len(codes))
    pages, order = np.unique(shifts.reshape(-1, PAGE), axis=0, return_inverse=True)
    offsets = (order.ravel() - np.arange(order.size)) * PAGE
    return CharacterTable(offsets.astype(np.int32), pages.ravel().astype(np.int32))


def fold_word(word: str, folding: Folding = DEFAULT_FOLDING) -> str | None:
    """Return a word as the tokenizer spells it, or None if the tokenizer would split it."""
    described = (describe(char, folding) for char in word)
    kept = [(kind, char) for kind, char in described if kind != IGNORED]
    kinds = [kind for kind, _ in kept]
    if kinds == [SOLO] or set(kinds) == {LETTER}:
        return "".join(char for _, char in kept)
    return None
