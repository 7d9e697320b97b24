"""Cyrillic and Greek letters that pass for Latin ones, from Unicode's list of confusables."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

_SCRIPTS = ("CYRILLIC", "GREEK")
_RARE = 0.01  # A script with fewer of the letters than this is not one that the data is written in.


def look_alikes(texts: Sequence[str]) -> str:
    """Return `Folding.look_alikes` for the scripts that these texts are not written in.

    A model of Russian or Greek texts so keeps every one of their letters apart.
    """
    from confusable_homoglyphs.confusables import confusables_data

    scripts: Counter[str] = Counter()
    for char, count in Counter("".join(texts[:: 1 + len(texts) // 5_000])).items():
        scripts[_script(char)] += count * char.isalpha()
    foreign = [script for script in _SCRIPTS if scripts[script] <= _RARE * scripts.total()]
    # The list gives a lower-case l for every letter that is one upright stroke, even a capital.
    pairs = {
        char: "I" if char.isupper() and alike["c"] == "l" else alike["c"]
        for char, alikes in sorted(confusables_data.items())
        if len(char) == 1 and char.isalpha() and _script(char) in foreign
        for alike in alikes
        if len(alike["c"]) == 1 and alike["c"].isascii() and alike["c"].isalpha()
    }
    return "".join(char + latin for char, latin in pairs.items())


def _script(char: str) -> str:
    return unicodedata.name(char, "").partition(" ")[0]
