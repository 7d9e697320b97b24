"""The common words of a user's language, from wordfreq (Speer 2022; its data is CC BY-SA 4.0)."""

from collections import Counter
from collections.abc import Sequence

from keras_skim.text.characters import fold_word
from keras_skim.text.words import words_of

_MOST_WORDS, _MARKERS, _SAMPLE_TEXTS, _SAMPLE_CHARS = 24_000, 2_000, 1_000, 400
_LEAST_SHARE = 0.04  # Of the texts, for a second language to get words of its own.


def common_words(texts: Sequence[str]) -> dict[str, str]:
    """Return each word's spelling by its folded form, commonest first.

    Where the texts mix languages, each gets a part of the list in proportion to its texts.
    """
    ranked = [
        (rank / share, word)
        for language, share in languages(texts).items()
        for rank, word in enumerate(_words(language, _MOST_WORDS), 1)
    ]
    words: dict[str, str] = {}
    for _, word in sorted(ranked):
        if len(words) < _MOST_WORDS and (folded := fold_word(word)):
            words.setdefault(folded, word)
    return words


def languages(texts: Sequence[str]) -> dict[str, float]:
    """Return the share of the texts that is in each language, by the common words that they use.

    >>> languages(["¿Dónde está mi pedido?", "Quiero cambiar la dirección"])
    {'es': 1.0}
    """
    from wordfreq import available_languages

    markers = {code: set(_words(code, _MARKERS)) for code in sorted(available_languages("small"))}
    sample = [words_of(text[:_SAMPLE_CHARS]) for text in texts[:: 1 + len(texts) // _SAMPLE_TEXTS]]
    hits = [{code: sum(map(own.__contains__, x)) for code, own in markers.items()} for x in sample]
    overall = Counter({code: sum(each[code] for each in hits) for code in markers})
    # Related languages share many words, so a close call goes to the commoner one in the data.
    bonus = {code: 1.5 * count / max(*overall.values(), 1) for code, count in overall.items()}
    votes = Counter(
        max(each, key=lambda code: each[code] and each[code] + bonus[code])
        for each in hits
        if any(each.values())
    )
    return {code: n / len(sample) for code, n in votes.items() if n >= _LEAST_SHARE * len(sample)}


def _words(language: str, count: int) -> list[str]:
    """Return a language's commonest words, split as the tokenizer splits them, without numbers."""
    from wordfreq import top_n_list

    parts = words_of(" ".join(top_n_list(language, count, "small")))
    return [word for word in dict.fromkeys(parts) if not any(map(str.isdigit, word))]
