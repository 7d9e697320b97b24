"""A cache of a reader's probabilities, so that training asks about each text once."""

import hashlib
import time
from collections.abc import Iterator, Sequence

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Floats
from keras_skim.network.llm_cache import DiskCache
from keras_skim.policy.answers import Scores
from keras_skim.readers.llm import LLMReader
from keras_skim.readers.protocol import Probabilities, Reader, ReaderUnavailableError
from keras_skim.terminal import note, progress

_BATCH = 1024
_NOTE_SECONDS = 120
_MOST_UNANSWERED = 0.2


class CachedReader(Reader):
    """Remembers a reader's probabilities for each text.

    A text that the reader could not answer gets even chances, which leaves it to the skim model.
    If that happens to over a fifth of the texts, it is an error.

    Args:
        reader: The reader to ask.
        persistent: Keep the answers in the user's cache too, so that an interrupted run resumes.
            Only a reader with content can be recognised again. An LLM has a cache of its own.

    Attributes:
        unanswered: The texts that the reader could not answer.
    """

    def __init__(self, reader: Reader, persistent: bool = False) -> None:
        self.uncached, self.labels, self.llm = reader, reader.labels, reader.llm
        self.kind, self.content = getattr(reader, "kind", ""), getattr(reader, "content", b"")
        self.unanswered: set[str] = set()
        self._known: dict[str, bytes] = {}  # Each text's scores, as float32.
        self._even = np.full(len(self.labels), 0.5, np.float32).tobytes()
        self._disk = None
        if persistent and self.content:
            self._disk = DiskCache(f"teachers/{hashlib.sha256(self.content).hexdigest()}")

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Return the texts' probabilities."""
        return self.assess(texts).probabilities

    def assess(self, texts: Sequence[str], all_scores: bool = True) -> Scores:
        """Ask the reader about the new texts, and store its answers as they come."""
        new = self._not_cached(texts)
        hidden = len(new) <= _BATCH and not isinstance(self.uncached, LLMReader)
        done, last_note = 0, time.monotonic()
        with progress("Reading", len(new), hidden) as show:
            for answers in self._asked(new):
                self._known |= answers
                if self._disk:
                    self._disk.put({_key(text): row for text, row in answers.items()})
                show(done := done + len(answers))
                if time.monotonic() - last_note > _NOTE_SECONDS:
                    note(f"Reader: {done:,} of {len(new):,} texts")
                    last_note = time.monotonic()
        missing = [text for text in new if text not in self._known]
        self._record_unanswered(missing, len(set(texts) - self.unanswered))
        joined, count = (
            b"".join(self._known.get(text, self._even) for text in texts),
            len(self.labels),
        )
        table = np.frombuffer(joined, np.float32).reshape(len(texts), -1)
        return Scores(table[:, :count], table[:, count] if table.shape[1] > count else None)

    def remember(self, texts: Sequence[str], probabilities: Floats) -> None:
        """Take these for the reader's answers, so that it is not asked about the texts."""
        rows = zip(texts, probabilities.astype(np.float32), strict=True)
        self._known |= {text: row.tobytes() for text, row in rows}

    def close(self) -> None:
        """Forget the answers that are in memory."""
        self._known.clear()

    def _not_cached(self, texts: Sequence[str]) -> list[str]:
        """Load the texts' answers from the disk, and return the different texts that have none."""
        new = [t for t in dict.fromkeys(texts) if t not in self._known and t not in self.unanswered]
        if self._disk:
            text_of = {_key(text): text for text in new}
            self._known |= {text_of[key]: row for key, row in self._disk.get([*text_of]).items()}
        return [text for text in new if text not in self._known]

    def _record_unanswered(self, missing: list[str], total: int) -> None:
        if len(missing) > _MOST_UNANSWERED * total:
            raise SkimError(
                f"The reader gave no answer to {len(missing):,} of {total:,} texts: it was out of "
                "reach or too slow, or its replies were refusals, empty or cut. Check it, and run "
                "this again." + " Its other answers are cached." * bool(self.llm)
            )
        if missing:
            note(f"The reader gave no answer to {len(missing):,} texts, left to the skim model.")
        self.unanswered.update(missing)

    def _asked(self, texts: list[str]) -> Iterator[dict[str, bytes]]:
        """Yield the answers in batches, or an LLM's one by one."""
        if not isinstance(self.uncached, LLMReader):
            yield from (self._ask(texts[n : n + _BATCH]) for n in range(0, len(texts), _BATCH))
        elif texts:
            for text, row in zip(texts, self.uncached.llm.answers(texts), strict=True):
                yield {} if np.isnan(row[0]) else {text: row.tobytes()}

    def _ask(self, texts: list[str]) -> dict[str, bytes]:
        try:
            read = self.uncached.assess(texts)
            parts = read[:2] if isinstance(read, Scores) else [read.scores]
            table = np.column_stack([part for part in parts if part is not None])
        except ReaderUnavailableError as error:
            table = error.answered
        pairs = zip(texts, table.astype(np.float32), strict=False)
        return {text: row.tobytes() for text, row in pairs if not np.isnan(row[0])}


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).digest()
