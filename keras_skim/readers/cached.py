"""A cache of a reader's probabilities, so that training asks about each text once."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.metrics.tradeoff import Floats
from keras_skim.policy.answers import Scores
from keras_skim.pretrained.cache import cache_folder
from keras_skim.readers.llm import LLMReader
from keras_skim.readers.protocol import Probabilities, Reader, ReaderUnavailableError
from keras_skim.terminal import note, progress

_BATCH = 1024
_NOTE_SECONDS = 120
_MOST_UNANSWERED = 0.2


class CachedReader(Reader):
    """Cache a reader's probabilities by the hash of each text.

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
        self._path, self._even = ":memory:", np.full(len(self.labels), 0.5, np.float32).tobytes()
        if persistent and self.content:
            (folder := cache_folder() / "teachers").mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path = str(folder / f"{hashlib.sha256(self.content).hexdigest()[:32]}.sqlite")
        self._database: sqlite3.Connection | None = None

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Return the texts' probabilities."""
        return self.assess(texts).probabilities

    def assess(self, texts: Sequence[str], all_scores: bool = True) -> Scores:
        """Ask the reader about the new texts, and store its answers as they come."""
        found, last_note = self._stored(texts), time.monotonic()
        new = [t for t in dict.fromkeys(texts) if t not in found and t not in self.unanswered]
        before, quick = len(found), len(new) <= _BATCH and not isinstance(self.uncached, LLMReader)
        with progress("Reading", len(new), hidden=quick) as show:
            for answers in self._asked(new):
                self._store(answers)
                found |= answers
                show(len(found) - before)
                if time.monotonic() - last_note > _NOTE_SECONDS:
                    note(f"Reader: {len(found) - before:,} of {len(new):,} texts")
                    last_note = time.monotonic()
        self._allow([text for text in new if text not in found], len(new) + before)
        joined, count = b"".join(found.get(text, self._even) for text in texts), len(self.labels)
        table = np.frombuffer(joined, np.float32).reshape(len(texts), -1)
        return Scores(table[:, :count], table[:, count] if table.shape[1] > count else None)

    def remember(self, texts: Sequence[str], probabilities: Floats) -> None:
        """Take these for the reader's answers, so that it is not asked about the texts."""
        rows = zip(texts, probabilities.astype(np.float32), strict=True)
        self._store({text: row.tobytes() for text, row in rows})

    def close(self) -> None:
        """Close the cache. Answers that were only in memory are forgotten."""
        if self._database:
            self._database.close()
            self._database = None

    def _allow(self, missing: list[str], total: int) -> None:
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

    def _store(self, answers: dict[str, bytes]) -> None:
        with self._connected() as database, database:
            rows = ((_key(text), row) for text, row in answers.items())
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)

    def _stored(self, texts: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT scores FROM answers WHERE text = ?"
        with self._connected() as database:
            return {
                text: row for text in texts for (row,) in database.execute(query, (_key(text),))
            }

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._database is None:
                self._database = sqlite3.connect(self._path, timeout=60)
                table = "answers (text BLOB PRIMARY KEY, scores BLOB)"
                self._database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            yield self._database
        except sqlite3.Error as error:
            raise SkimError(
                f"Cannot keep the teacher's answers in {self._path} ({error}). Delete that "
                "file, or set KERAS_SKIM_CACHE to another folder."
            ) from error


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).digest()
