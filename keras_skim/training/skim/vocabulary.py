"""Choosing the words, pairs and n-grams that a model knows, and the vectors that they start from.

The skim file goes to every device, so it must not remember what one or two users wrote. A word
has a row there only if it is public, or if `FEWEST_TEXTS` distinct training texts hold it. So do
pairs and n-grams.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.errors import SkimError
from keras_skim.models import Tokenizer, split_words
from keras_skim.models.word_table import FIRST_WORD, PADDING
from keras_skim.pretrained.vectors import Vectors, load_vectors, public_words
from keras_skim.text.characters import UNSPACED_CLASS, Folding, fold_word
from keras_skim.text.look_alikes import look_alikes
from keras_skim.text.ngrams import ngrams_of
from keras_skim.training.prepare.encoder import Encoder

MOST_WORDS = 46_000
FEWEST_TEXTS = 3
_PRETRAINED_WORDS = 25_000  # The source's commonest words are known even if training lacks them.
_PAIR_SHARE, _NGRAM_SHARE, _NGRAM_WORDS, _SHORTEST_PREFIX = 0.3, 0.08, 300_000, 3
_FLOOR = 0.1  # Keeps a common word that favours no label, which pairs may still need.
_WORD, _UNKNOWN_LETTER = re.compile(rf"[^\W_{UNSPACED_CLASS}]+"), "\u02ac"
_COUNTED_CHARS = 5_000_000
_DEVIATION, _ENCODER_WIDTH = 0.35, 256


class Vocabulary:
    """The training text's words, commonest first, then common words that have vectors.

    Args:
        texts: The training texts.
        source: An encoder, or what `--vectors` names.

    Attributes:
        words: Every word. Only the reader, which stays on the server, may know them all.
        shareable: Those that the skim file may hold.
        seen: How many of those, from the first on, are in the texts.
        ranks: Each public word's place in its source, which is about that of its frequency.
    """

    def __init__(self, texts: Sequence[str], source: str | Encoder) -> None:
        self.folding, self.from_encoder = (
            Folding(look_alikes=look_alikes(texts)),
            not isinstance(source, str),
        )
        counts: Counter[str] = Counter()
        self._holding: Counter[str] = Counter()  # How many distinct texts hold each word.
        for words in self.distinct(texts):
            counts.update(words)
            self._holding.update(set(words))
        if not counts:
            raise SkimError("The training texts hold no words. Check --text-column.")
        seen = sorted(counts, key=lambda word: (-counts[word], len(word), word))[:MOST_WORDS]
        is_public: Callable[[str], bool]
        if isinstance(source, str):
            self.vectors: Vectors = load_vectors(source, dict.fromkeys(seen), _PRETRAINED_WORDS)
            public = public_words(source, self.vectors, _PRETRAINED_WORDS)
            is_public = set(public).__contains__
        else:
            is_public = source.is_public
            wanted = [w for w in seen if self._holding[w] >= FEWEST_TEXTS or is_public(w)]
            public = source.ranked_words(seen)
            self.vectors = source.word_vectors(public, wanted)
        self.ranks = {word: rank for rank, word in enumerate(public)}
        spelled = (
            w for w in dict.fromkeys([*seen, *self.vectors]) if fold_word(w, self.folding) == w
        )
        self.words = list(islice(spelled, MOST_WORDS))
        self.shareable = [w for w in self.words if self._holding[w] >= FEWEST_TEXTS or is_public(w)]
        self.seen = sum(word in self._holding for word in self.shareable)

    def tokenizer(self) -> Tokenizer:
        """Return a tokenizer of all the words."""
        return Tokenizer(self.words, folding=self.folding)

    def skim_tokenizer(self, size: int, rows: Rows) -> Tokenizer:
        """Return a tokenizer of at most `size` ids: the most informative that may be shared."""
        size -= FIRST_WORD
        words_of = map(tuple, split_words(rows.texts, self.folding))
        spellings = dict(zip(words_of, rows.strata(), strict=True))
        texts, labels = list(spellings), np.unique(list(spellings.values()), return_inverse=True)[1]
        seen = self.seen
        ngrams = _informative_ngrams(texts, labels)[
            : int(max(size * _NGRAM_SHARE, (size - seen) / 4))
        ]
        size -= len(ngrams)
        most_pairs = int(min(max(size * _PAIR_SHARE, (size - seen) / 2), sum(map(len, texts)) / 8))
        words = self.shareable
        if seen > size - most_pairs:
            number = {word: index for index, word in enumerate(words)}
            keys = ([number[word] for word in text if word in number] for text in texts)
            informative = [words[index] for index in _most_informative(keys, labels, 1).tolist()]
            words = list(dict.fromkeys([*informative, *words]))
        how: dict[str, Any] = {"folding": self.folding, "shortest_prefix": _SHORTEST_PREFIX}
        plain = Tokenizer(words[: size - most_pairs], **how)
        pair_keys = (
            np.append(PADDING, ids)[:-1].astype(np.int64) * plain.size + ids
            for ids in plain.tokenize([" ".join(text) for text in texts])
        )
        pairs = np.divmod(
            _most_informative(pair_keys, labels, FEWEST_TEXTS)[:most_pairs], plain.size
        )
        return Tokenizer(plain.words, np.stack(pairs, axis=1), ngrams, **how)

    def without_names(self, texts: Sequence[str]) -> list[str]:
        """Replace each rare word that has a capital or a digit by a letter that no model knows.

        Three such names or codes can share a prefix or an n-gram, which would learn their labels.
        """
        shareable = set(self.shareable)

        def masked(match: re.Match[str]) -> str:
            name = match[0] != match[0].lower() or any(map(str.isdigit, match[0]))
            word = fold_word(match[0], self.folding) if name else None
            return _UNKNOWN_LETTER if word and word not in shareable else match[0]

        return [_WORD.sub(masked, text) for text in texts]

    def table(self, tokenizer: Tokenizer) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return a vector for each id, and which ids have none and so hold zeros."""
        width = len(next(iter(self.vectors.values()), [0]))
        table = np.zeros((tokenizer.size, width), np.float32)
        missing = np.ones(tokenizer.size, bool)
        for row, word in enumerate(tokenizer.words, FIRST_WORD):
            if word in self.vectors:
                table[row], missing[row] = self.vectors[word], False
        return table, missing

    def texts_holding(self, tokenizer: Tokenizer, texts: Sequence[str]) -> NDArray[np.int_]:
        """Count the distinct texts that have each id, where a word counts as a prefix too.

        Of much text only a sample is counted, which errs toward privacy.
        """
        texts = texts[:: 1 + sum(map(len, texts)) // _COUNTED_CHARS]
        rows = tokenizer.tokenize([" ".join(words) for words in self.distinct(texts)])
        return np.bincount(np.concatenate([*map(np.unique, rows)]), minlength=tokenizer.size)

    def trainable(self, tokenizer: Tokenizer, holding: NDArray[np.int_]) -> NDArray[np.bool_]:
        """Tell which ids of the skim model may learn a row of their own.

        A word that training has only as the prefix of a rare word may not, or it would learn that
        word's label.
        """
        own = np.ones(tokenizer.size, bool)
        words = slice(FIRST_WORD, tokenizer.first_pair)
        own[words] = (holding[words] >= FEWEST_TEXTS) | [
            w in self._holding for w in tokenizer.words
        ]
        return own

    def whiten(self) -> None:
        """Even out the spread of the vectors' directions, so that none drowns the others.

        An encoder's weak directions are mostly noise. They are dropped, and the rest go half way.
        """
        if len(self.vectors) < 2:
            return
        table = np.stack(list(self.vectors.values()))
        table -= table.mean(axis=0)
        if self.from_encoder:
            for block in np.hsplit(table, 2):
                block /= block.std()
        spreads, axes = np.linalg.eigh((table.T @ table).astype(float) / len(table))
        if self.from_encoder:
            spreads, axes = spreads[-_ENCODER_WIDTH:] + 1e-3, axes[:, -_ENCODER_WIDTH:]
            scales = _DEVIATION * spreads**-0.25 / np.sqrt(np.sqrt(spreads).mean())
        else:
            scales = _DEVIATION / np.sqrt(spreads + 0.01 * spreads.mean() + 1e-12)
        self.vectors = dict(
            zip(self.vectors, table @ (axes * scales).astype(np.float32), strict=True)
        )

    def distinct(self, texts: Sequence[str]) -> Iterable[list[str]]:
        """Yield each text's words, unless an earlier text had the same."""
        met = set()
        for words in split_words(texts, self.folding):
            if (key := hash(tuple(words))) not in met:
                met.add(key)
                yield words


def _informative_ngrams(texts: list[tuple[str, ...]], labels: NDArray[np.int_]) -> list[str]:
    """Rank the n-grams of a sample of distinct texts."""
    step = 1 + sum(map(len, texts)) // _NGRAM_WORDS
    number: dict[str, int] = {}
    of_word = {
        word: [number.setdefault(ngram, len(number)) for ngram in ngrams_of(word)]
        for word in dict.fromkeys(chain.from_iterable(texts[::step]))
    }
    keys = ([key for word in text for key in of_word[word]] for text in texts[::step])
    ngrams = list(number)
    return [ngrams[key] for key in _most_informative(keys, labels[::step], FEWEST_TEXTS).tolist()]


def _most_informative(texts: Iterable[Any], labels: NDArray[np.int_], rarest: int) -> NDArray[Any]:
    """Order the keys found in at least `rarest` texts by what they tell about the label.

    That is the G statistic, times the root of the count so that a rare key's luck counts less.
    """
    present = [np.unique(keys).astype(np.int64) for keys in texts]
    prior = np.bincount(labels) / len(labels)
    cells = np.concatenate(present) * len(prior) + np.repeat(labels, [*map(len, present)])
    cells, joint = np.unique(cells, return_counts=True)
    keys, key = np.unique(cells // len(prior), return_inverse=True)
    counts = np.bincount(key, joint)
    evidence = np.bincount(key, joint * np.log(joint / (counts[key] * prior[cells % len(prior)])))
    order = np.argsort(-(evidence + _FLOOR) * np.sqrt(counts), kind="stable")
    return keys[order[counts[order] >= rarest]]
