"""Undoing what would hide a text's words from a pretrained encoder."""

import re
import unicodedata
from collections.abc import Collection, Mapping

from keras_skim.text.characters import translation
from keras_skim.text.encoding import MAX_CHARS, without_surrogates

# Soft hyphens, zero-width and direction marks, variation selectors and skin tones. Persian keeps
# its zero-width non-joiner, which parts words.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u180e\u200b\u200d-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
    "\U0001f3fb-\U0001f3ff]|(?<![\u0600-\u06ff])\u200c"
)
_WORD = re.compile(r"[^\W\d_]+")
_SWAPPED_LENGTHS = range(4, 25)


def emoji_names() -> dict[str, str]:
    """Return Unicode's English name for each emoji that is one code point."""
    from emoji import EMOJI_DATA

    return {
        char: about["en"].strip(":").replace("_", " ")
        for char, about in EMOJI_DATA.items()
        if len(char) == 1 and not _INVISIBLE.match(char)
    }


class Normalizer:
    """Spells a text plainly: composed, with no styled or invisible characters, and emoji by name.

    Args:
        look_alikes: Pairs of a letter and the Latin letter that it stands for.
        emoji: Each emoji's name.
        words: Lower-case words. One that is not among them, but is with two neighbouring letters
            swapped, is read as that word.
    """

    def __init__(self, look_alikes: str, emoji: Mapping[str, str], words: Collection[str]) -> None:
        self._latin, self._words = translation(look_alikes), frozenset(words)
        self._emoji = {ord(char): f" {name} " for char, name in emoji.items()}

    def __call__(self, text: str) -> str:
        """Return the plain spelling of the first `MAX_CHARS` characters."""
        text = text[:MAX_CHARS]
        if not text.isascii():
            text = _INVISIBLE.sub("", without_surrogates(text)).translate(self._emoji)
            text = unicodedata.normalize("NFKC", text)[:MAX_CHARS]
            latin = text.translate(self._latin)
            # A Russian or Greek letter that has no Latin twin shows that the text is in earnest.
            if not re.search("[\u0370-\u052f]", latin):
                text = latin
        return _WORD.sub(self._unswapped, text)

    def _unswapped(self, match: re.Match[str]) -> str:
        word = match[0].lower()
        if word in self._words or len(word) not in _SWAPPED_LENGTHS:
            return match[0]
        swaps = (word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(len(word) - 1))
        return next((swap for swap in swaps if swap in self._words), match[0])
