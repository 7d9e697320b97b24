"""The texts to choose from: a bounded sample of traffic, without what is already labelled."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.data.read_options import AUTOMATIC, ReadOptions
from keras_skim.data.sampling import fingerprint
from keras_skim.data.sources import cells_of, text_blocks
from keras_skim.errors import SkimError
from keras_skim.policy.seen import Seen
from keras_skim.suggestion.results import COLUMNS
from keras_skim.terminal import note
from keras_skim.text.encoding import MAX_CHARS, without_surrogates
from keras_skim.text.near_copies import near_copy_groups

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
        separator: What stood between the cells of the last table that was read.
    """

    def __init__(self, count: int) -> None:
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
            raise SkimError(f"The count must be a whole number of 1 or more, not {count!r}.")
        self.count, self.separator = int(count), ""
        self._least = _TEXTS_PER_SUGGESTION * self.count
        self._most = max(MOST_TEXTS, self._least)
        self._by_hash: dict[str, str] = {}
        self._excluded: list[str] = []
        self._total, self._sampled = 0, False

    @classmethod
    def of(cls, texts: Iterable[str] | str | Path, count: int, exclude: Iterable[str]) -> Self:
        """Collect the arguments of `Cascade.suggest`."""
        traffic = cls(count)
        traffic.exclude(cells_of(exclude, "texts to exclude"))
        if isinstance(texts, str | Path):
            traffic.read(texts, AUTOMATIC)
        else:
            traffic.add(cells_of(texts, "texts"))
        return traffic

    def add(self, texts: Iterable[str]) -> None:
        """Take more texts. Of those that differ only in case or spacing, the first is kept."""
        for text in filter(None, map(_as_read, texts)):
            self._total += 1
            self._by_hash.setdefault(fingerprint(text), text)
            if len(self._by_hash) > 2 * self._most:
                self._prune()

    def exclude(self, texts: Iterable[str]) -> None:
        """Never suggest these texts, or their near-copies."""
        self._excluded += filter(None, map(_as_read, texts))

    def read(self, source: str | Path, options: ReadOptions) -> None:
        """Take the texts of a file, a folder or a capture.

        In a table that `suggest` wrote, the rows that have been filled in count as labelled.
        """
        for block in text_blocks(source, options):
            for line in block.notes:
                note(line)
            self.add(block.texts)
            self.separator = block.separator
            if set(COLUMNS) <= set(block.columns):
                label, rows = (
                    block.columns.index("label"),
                    zip(block.texts, block.rows, strict=True),
                )
                self.exclude(text for text, cells in rows if cells[label].strip())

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


def _as_read(text: str) -> str:
    """Return as much of a text as the models read. A spreadsheet's cell can hold that much."""
    return without_surrogates(text.strip()[:MAX_CHARS]).strip()
