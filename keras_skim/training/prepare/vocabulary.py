"""Choosing the words, pairs and n-grams that a model knows, and their starting vectors."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.rows import Rows
from keras_skim.errors import SkimError
from keras_skim.models import Tokenizer
from keras_skim.models.word_table import FIRST_WORD, PADDING
from keras_skim.pretrained.vectors import Vectors, load_vectors, public_words
from keras_skim.text.characters import Folding, fold_word
from keras_skim.text.look_alikes import look_alikes
from keras_skim.text.ngrams import ngrams_of
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.prepare.pleasantries import Pleasantries
from keras_skim.training.prepare.privacy import FEWEST_TEXTS, Corpus, digits

MOST_WORDS = 46_000
_PRETRAINED_WORDS = 25_000  # The source's commonest words are known even if training lacks them.
_PAIR_SHARE, _NGRAM_SHARE, _NGRAM_WORDS, _SHORTEST_PREFIX = 0.3, 0.08, 300_000, 3
_FLOOR = 0.1  # Keeps a common word that favours no label, which pairs may still need.
_COUNTED_CHARS = 5_000_000
_DEVIATION, _ENCODER_WIDTH = 0.35, 256


class Vocabulary:
    """The training text's words, commonest first, then common words that have vectors.

    Args:
        texts: The real training texts, labelled or not. Synthetic ones add no word.
        source: An encoder, or what `--vectors` names.

    Attributes:
        corpus: Counts the texts' words, and hides those that the skim file must not show.
        words: Every word. Only the reader, which stays on the server, may know them all.
        shareable: Those that the skim file may hold.
        seen: How many of those, from the first on, are in the texts.
        ranks: Each public word's place in its source, which is about that of its frequency.
        public: With an encoder, the common words of the language, as people spell them.
        pleasantries: Greetings and emoji. Only an encoder can find them.
    """

    def __init__(self, texts: Sequence[str], source: str | Encoder) -> None:
        self.texts, self.from_encoder = texts, not isinstance(source, str)
        self._stages = 0 if isinstance(source, str) else len(source.frozen.stages)
        self.folding = Folding(look_alikes=look_alikes(texts))
        self.corpus = corpus = Corpus(texts, self.folding)
        if not (counts := corpus.counts):
            raise SkimError("The training texts hold no words. Check --text-column.")
        seen = sorted(counts, key=lambda word: (-counts[word], len(word), word))[:MOST_WORDS]
        if isinstance(source, str):
            self.vectors: Vectors = load_vectors(source, dict.fromkeys(seen), _PRETRAINED_WORDS)
            public = public_words(source, self.vectors, _PRETRAINED_WORDS)
            corpus.allow(public)
            self.public, self.pleasantries = list[str](), Pleasantries()
        else:
            public = list(spellings := source.public_words(texts))
            self.public = list(spellings.values())
            corpus.allow([*public, *source.emoji, *source.source.words])
            self.vectors = source.word_vectors(spellings, filter(corpus.is_shareable, seen))
            self.pleasantries = Pleasantries.find(source, self.vectors, public or [*source.emoji])
        self.ranks = {word: rank for rank, word in enumerate(public)}
        spelled = (
            w for w in dict.fromkeys([*seen, *self.vectors]) if fold_word(w, self.folding) == w
        )
        self.words = list(islice(spelled, MOST_WORDS))
        self.shareable = list(filter(corpus.is_shareable, self.words))
        self.seen = sum(word in counts for word in self.shareable)
        # Each document's different ids, since every fold counts nearly the same documents.
        self._ids: dict[Tokenizer, dict[str, NDArray[np.int32]]] = {}

    def tokenizer(self) -> Tokenizer:
        """Return a tokenizer of all the words."""
        return Tokenizer(self.words, folding=self.folding)

    def common(self, count: int) -> list[str]:
        """Return the shareable words that have vectors: the texts' own, `count` more, and emoji."""
        emoji = (word for word in self.shareable if len(word) == 1 and not word.isalnum())
        words = dict.fromkeys([*self.shareable[: self.seen + count], *emoji])
        return [word for word in words if word in self.vectors]

    def skim_tokenizer(self, size: int, rows: Rows) -> Tokenizer:
        """Return a tokenizer of at most `size` ids: the most informative that may be shared."""
        size -= FIRST_WORD
        documents, strata = self.corpus.documents(rows.texts), rows.strata()
        texts = [tuple(document.split()) for document in documents.values()]
        labels = np.unique([strata[row] for row in documents], return_inverse=True)[1]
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
        numeric = np.array([False] * FIRST_WORD + [digits(word) > 0 for word in plain.words])

        def pair_keys(ids: NDArray[np.int32]) -> NDArray[np.int64]:
            before = np.append(PADDING, ids)[:-1].astype(np.int64)
            # Pairs of numbers would spell out a number that was typed in groups.
            return (before * plain.size + ids)[~(numeric[before] & numeric[ids])]

        found = map(pair_keys, plain.tokenize(list(documents.values())))
        pairs = np.divmod(_most_informative(found, labels, FEWEST_TEXTS)[:most_pairs], plain.size)
        return Tokenizer(plain.words, np.stack(pairs, axis=1), ngrams, **how)

    def table(
        self, tokenizer: Tokenizer, whitened: bool = False
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return a vector for each id, and which ids have none and so hold zeros."""
        vectors = self._whitened if whitened and len(self.vectors) > 1 else self.vectors
        table = np.zeros((tokenizer.size, len(next(iter(vectors.values()), [0]))), np.float32)
        missing = np.ones(tokenizer.size, bool)
        for row, word in enumerate(tokenizer.words, FIRST_WORD):
            if word in vectors:
                table[row], missing[row] = vectors[word], False
        return table, missing

    def document_frequency(self, tokenizer: Tokenizer, texts: Sequence[str]) -> NDArray[np.int_]:
        """Count the groups of near-copies that have each id, where a word counts as a prefix too.

        Of much text only a sample is counted, which errs toward privacy.
        """
        texts = texts[:: 1 + sum(map(len, texts)) // _COUNTED_CHARS]
        documents, ids = self.corpus.documents(texts).values(), self._ids.setdefault(tokenizer, {})
        new = [document for document in documents if document not in ids]
        ids.update(zip(new, map(np.unique, tokenizer.tokenize(new)), strict=True))
        return np.bincount(np.concatenate([ids[d] for d in documents]), minlength=tokenizer.size)

    @cached_property
    def _whitened(self) -> Vectors:
        """The vectors with the spread of their directions evened out, so that none dominates.

        Of an encoder's, the weakest directions are mostly noise and are dropped. The others are
        scaled by their eigenvalue to the power of -1/4.
        """
        table = np.stack(list(self.vectors.values()))
        table -= table.mean(axis=0)
        if self.from_encoder:
            for block in np.hsplit(table, self._stages):
                block /= block.std()
        spreads, axes = np.linalg.eigh((table.T @ table).astype(float) / len(table))
        if self.from_encoder:
            spreads, axes = spreads[-_ENCODER_WIDTH:] + 1e-3, axes[:, -_ENCODER_WIDTH:]
            scales = _DEVIATION * spreads**-0.25 / np.sqrt(np.sqrt(spreads).mean())
        else:
            scales = _DEVIATION / np.sqrt(spreads + 0.01 * spreads.mean() + 1e-12)
        return dict(zip(self.vectors, table @ (axes * scales).astype(np.float32), strict=True))


def _informative_ngrams(texts: list[tuple[str, ...]], labels: NDArray[np.int_]) -> list[str]:
    """Rank the n-grams of a sample of the texts. One with a digit is never kept."""
    step = 1 + sum(map(len, texts)) // _NGRAM_WORDS
    number: dict[str, int] = {}
    of_word = {
        word: [
            number.setdefault(ngram, len(number)) for ngram in ngrams_of(word) if not digits(ngram)
        ]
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
