"""The privacy rule: the skim file goes to every device, so it must not show what one user wrote.

A word gets a row in that file only if it is public, or if `FEWEST_TEXTS` different texts use it in
different phrases. Near-copies count as one text. A number that is not public never gets a row.
Pairs and n-grams need `FEWEST_TEXTS` texts too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from keras_skim.models import split_words
from keras_skim.text.characters import Folding, fold_word
from keras_skim.text.encoding import MAX_CHARS
from keras_skim.text.near_copies import near_copy_groups
from keras_skim.text.words import LETTER

FEWEST_TEXTS = 3
_FEWEST_IN_ONE_PHRASE = 10  # A phrase that this many texts use is a stock phrase.
_WORD = re.compile(rf"(?:(?!_){LETTER})+")
_HIDDEN = "\u02ac"  # A letter that no model knows, which stands in for a hidden word.


def digits(word: str) -> int:
    """Count a word's digits."""
    return 0 if word.isalpha() else sum(map(str.isdigit, word))


class Corpus:
    """The real training texts, and which of their words the skim file may show.

    Attributes:
        counts: How many groups of near-copies have each word.
    """

    def __init__(self, texts: Sequence[str], folding: Folding) -> None:
        self._folding, self._public = folding, set[str]()
        self._group = dict(zip(texts, near_copy_groups(texts).tolist(), strict=True))
        self._documents: dict[str, str] = {}
        members = sorted(self._group, key=self._group.__getitem__)
        self.counts: Counter[str] = Counter()
        # The first few phrases that each word is in. A signature or an address is always the same.
        self._phrases: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        group, counted = -1, set[str]()
        for text, words in zip(members, split_words(members, folding), strict=True):
            if group != (group := self._group[text]):
                counted = set()
            for word in set(words) - counted:
                self.counts[word] += 1
                if len(self._phrases[word]) < FEWEST_TEXTS:
                    place = words.index(word)
                    self._phrases[word].add(tuple(words[max(place - 2, 0) : place + 3]))
            counted.update(words)

    def allow(self, public: Iterable[str]) -> None:
        """Name the words that are public, because they come from a list and not from the texts."""
        self._public.update(public)

    def is_shareable(self, word: str) -> bool:
        """Tell whether a folded word may have a row in the skim file."""
        varied = len(self._phrases.get(word, ())) >= FEWEST_TEXTS
        common = varied or self.counts[word] >= _FEWEST_IN_ONE_PHRASE
        return word in self._public or (common and digits(word) < 2)

    def masked(self, texts: Iterable[str], strict: bool = False) -> list[str]:
        """Hide the names, codes and repeated private words, which would teach their own n-grams.

        A rare word in lower case stays, since that is how the n-grams of inflections are learned.
        `strict` hides those too, for texts that may repeat one many times, as synthetic texts do.
        """
        hidden: dict[str, bool] = {}

        def shown(match: re.Match[str]) -> str:
            if (spelling := match[0]) not in hidden:
                hidden[spelling] = self._is_hidden(spelling, strict)
            return _HIDDEN if hidden[spelling] else spelling

        return [_WORD.sub(shown, text[:MAX_CHARS]) for text in texts]

    def documents(self, texts: Sequence[str]) -> dict[int, str]:
        """Return each group's masked words, joined by spaces, by the position of its first text."""
        groups: dict[object, tuple[int, dict[str, None]]] = {}
        for position, (text, words) in enumerate(zip(texts, self._words(texts), strict=True)):
            _, own = groups.setdefault(self._group.get(text, text), (position, {}))
            own[words] = None
        return {position: " ".join(own) for position, own in groups.values()}

    def usage(self, texts: Sequence[str]) -> Counter[str]:
        """Count the different texts that use each word. A rare word counts once for each group.

        Templated rows form few groups, and their words would otherwise seem rare.
        """
        by_text, by_group = (
            Counter(word for document in documents for word in set(document.split()))
            for documents in (set(self._words(texts)), self.documents(texts).values())
        )
        return Counter({w: n if n < FEWEST_TEXTS else by_text[w] for w, n in by_group.items()})

    def _words(self, texts: Sequence[str]) -> list[str]:
        """Return each text's masked words, joined by spaces."""
        new = [text for text in dict.fromkeys(texts) if text not in self._documents]
        words = split_words(self.masked(new), self._folding)
        self._documents |= zip(new, map(" ".join, words), strict=True)
        return [self._documents[text] for text in texts]

    def _is_hidden(self, spelling: str, strict: bool) -> bool:
        if not (word := fold_word(spelling, self._folding)):
            return False
        repeated = self.counts[word] >= FEWEST_TEXTS
        if self.is_shareable(word):  # A public number can still be part of a private one.
            return digits(word) > 2 and not repeated
        return strict or repeated or digits(word) > 0 or spelling != spelling.lower()
