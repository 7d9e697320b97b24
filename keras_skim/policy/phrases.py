"""Texts that are recognised whole: the `--must-pass` phrases, and a model's own training texts."""

import hashlib
import unicodedata

from keras_skim.text.encoding import MAX_CHARS, without_surrogates

# At the end of a phrase these do not count. The tokenizer folds full-width forms to them.
FINAL_PUNCTUATION = (
    ".!?,;:~\u2026\u203c\u2049\u3002\u3001\u0964\u0965\u061f\u060c\u061b\u06d4\u0589\u1362"
)


def phrase_key(text: str) -> str:
    """Return a short hash of a text, whatever its case, spacing and final punctuation.

    >>> phrase_key("Hiya  there!") == phrase_key("hiya there")
    True
    """
    plain = unicodedata.normalize("NFKC", without_surrogates(text[:MAX_CHARS])).casefold()
    words = " ".join(plain.split()).rstrip(f"{FINAL_PUNCTUATION} ")
    return hashlib.blake2b(words.encode(), digest_size=5).hexdigest()


def spellings(phrase: str) -> list[str]:
    """Return a phrase in each case. Some letters change with it, as `ß` becomes `SS`."""
    return [phrase, phrase.upper(), phrase.lower(), phrase.title()]
