"""The texts to choose from: a bounded sample of traffic, without what is already labelled."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sampling import fingerprint
from keras_skim.data.sources import cells_of, text_blocks
from keras_skim.data.streaming import TextReader
from keras_skim.data.tables.verdicts import SUGGESTION_HEADINGS
from keras_skim.errors import SkimError, checked_path
from keras_skim.policy.seen import Seen
from keras_skim.terminal import note
from keras_skim.text.encoding import MAX_CHARS, without_surrogates
from keras_skim.text.near_copies import near_copy_groups

Texts = Iterable[str] | str | Path  # The texts themselves, or a file, a folder or a capture.
MOST_TEXTS = 30_000
# An encoder's time grows with the bytes that it reads, which are at most the first 2,000 of a text.
MOST_BYTES, _READ_BYTES = 2_000_000, 2_000
_TEXTS_PER_SUGGESTION = 3  # A sample has at least this many, however long they are.


class Candidates(NamedTuple):
    """Different unlabelled texts, a number that near-copies share, and whether it is a sample."""

    texts: list[str]
    copies: NDArray[np.int_]
    sampled: bool


class Traffic:
    """Collects texts in bounded memory, in order to suggest `count` of them.

    Beyond `MOST_TEXTS`, it keeps the texts with the lowest hashes. That is a random sample which
    does not depend on the order of the texts, or on how often each one came.

    Attributes:
        separator: What stood between the cells of the first table that was read.
    """

    def __init__(self, count: int, options: ReadOptions) -> None:
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
            raise SkimError(f"The count must be a whole number of 1 or more, not {count!r}.")
        self.count, self.separator = int(count), ""
        self._options, self._files = options, TextReader(options)
        self._least = _TEXTS_PER_SUGGESTION * self.count
        self._most = max(MOST_TEXTS, self._least)
        self._by_hash: dict[str, str] = {}
        self._excluded: list[str] = []
        self._total, self._sampled = 0, False

    def add(self, source: Texts) -> None:
        """Take more texts. Of those that differ only in case or spacing, the first is kept."""
        for text in self._texts(source):
            self._total += 1
            self._by_hash.setdefault(fingerprint(text), text)
            if len(self._by_hash) > 2 * self._most:
                self._prune()

    def exclude(self, source: Texts) -> None:
        """Never suggest these texts, or their near-copies."""
        self._excluded.extend([*self._texts(source)])

    def candidates(self, seen: Seen) -> Candidates:
        """Return the texts that may be suggested, and say what was left out."""
        self._prune()
        if not (texts := [*self._by_hash.values()]):
            raise SkimError(
                "There are no texts to choose from. Pass a file of texts, or a capture."
            )
        if not seen.knows_training:
            note(
                "This model has no seen.json, so it cannot recognise the texts that it was trained "
                "on. If any are among these, pass the training file as --exclude."
            )
        copies, excluded = np.split(near_copy_groups(texts + self._excluded), [len(texts)])
        new = np.flatnonzero(~np.isin(copies, [*excluded, *copies[seen.labelled(texts)]]))
        if not len(new):
            raise SkimError(
                f"All {len(texts):,} different texts are already labelled or excluded, or are "
                "near-copies of such texts. Pass new texts."
            )
        sizes = np.cumsum([min(len(texts[index].encode()), _READ_BYTES) for index in new])
        kept = new[: max(int(np.searchsorted(sizes, MOST_BYTES, "right")), self._least)]
        if left_out := len(texts) - len(new):
            note(
                f"Left out {left_out:,} texts that are labelled or excluded, or near-copies of one."
            )
        if sampled := self._sampled or len(kept) < len(new):
            note(
                f"To save time, a random sample of {len(kept):,} of the {self._total:,} texts is "
                "used. The groups' sizes count only those."
            )
        return Candidates([texts[index] for index in kept], copies[kept], sampled)

    def _prune(self) -> None:
        self._sampled |= len(self._by_hash) > self._most
        self._by_hash = dict(sorted(self._by_hash.items())[: self._most])

    def _texts(self, source: Texts) -> Iterator[str]:
        """Yield as much of each text as the models read, which also fits a spreadsheet's cell."""
        texts = self._read(source) if isinstance(source, str | Path) else cells_of(source, "texts")
        return filter(None, (without_surrogates(t.strip()[:MAX_CHARS]).strip() for t in texts))

    def _read(self, source: str | Path) -> Iterator[str]:
        """Yield a source's texts. Those filled in on a table from `suggest` are also excluded."""
        path = checked_path(source)
        is_file = os.path.isfile(path)  # noqa: PTH113  (Path's own raises for long names.)
        for block in self._files.blocks([path]) if is_file else text_blocks(source, self._options):
            for line in block.notes:
                note(line)
            self.separator = self.separator or block.separator
            if block.columns[: len(SUGGESTION_HEADINGS)] == SUGGESTION_HEADINGS:
                rows = zip(block.texts, block.rows, strict=True)
                self.exclude([text for text, (_, label, *_) in rows if label.strip()])
            yield from block.texts
