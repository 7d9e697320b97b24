"""Where an LLM's or a teacher's answers are kept, so that each is computed or paid for once.

A key is the hash of a request or of a text.
"""

import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, TypeVar

from keras_skim.errors import SkimError
from keras_skim.pretrained.cache import cache_folder

_T = TypeVar("_T")
_MOST_IN_MEMORY = 50_000


class DiskCache:
    """Answers in a file in the user's cache folder, which every run and process shares."""

    def __init__(self, name: str) -> None:
        self._path, self._lock = cache_folder() / f"{name}.sqlite", threading.Lock()
        self.description = (
            f"Answers are cached in {self._path.parent}. Delete that folder to clear it, if the "
            "model behind the address changes."
        )

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """Return the answers that it has."""
        query = "SELECT request, answer FROM answers WHERE request = ?"
        return self._use(lambda table: dict(row for k in keys for row in table.execute(query, [k])))

    def put(self, answers: Mapping[bytes, str | bytes], seconds: float = 0) -> None:
        """Keep some answers."""
        query = "REPLACE INTO answers VALUES (?, ?)"
        self._use(lambda table: table.executemany(query, answers.items()))

    def _use(self, action: Callable[[sqlite3.Connection], _T], rebuild: bool = True) -> _T:
        """Connect for one action, so that the file can be deleted at any time, also on Windows."""
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock, closing(sqlite3.connect(self._path, timeout=60)) as table, table:
                table.execute("PRAGMA synchronous = OFF")
                columns = "request BLOB PRIMARY KEY, answer TEXT"
                table.execute(f"CREATE TABLE IF NOT EXISTS answers ({columns})")
                return action(table)
        except (OSError, sqlite3.Error) as error:
            if rebuild and type(error) is sqlite3.DatabaseError:  # The file is damaged.
                self._path.unlink(missing_ok=True)
                return self._use(action, rebuild=False)
            raise SkimError(
                f"Cannot keep the model's answers in {self._path.parent} ({error}). Set "
                "KERAS_SKIM_CACHE to a folder that can be written."
            ) from error


class MemoryCache:
    """The latest answers, for a server: it leaves no trace of users' texts on the disk.

    An answer takes as long as it took the LLM, or a caller could tell that somebody had sent that
    very text. The server's own cache answers quickly, for the texts where that does no harm.
    """

    description = "Answers are cached in memory. Restart the server to clear them."

    def __init__(self) -> None:
        self._answers: OrderedDict[bytes, tuple[str, float]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        """Return the answers that it has."""
        with self._lock:
            found = {key: self._answers[key] for key in keys if key in self._answers}
            for key in found:
                self._answers.move_to_end(key)
        time.sleep(max((seconds for _, seconds in found.values()), default=0))
        return {key: answer for key, (answer, _) in found.items()}

    def put(self, answers: Mapping[bytes, str], seconds: float) -> None:
        """Keep answers that took these seconds, and forget those that were unused for longest."""
        with self._lock:
            self._answers.update({key: (answer, seconds) for key, answer in answers.items()})
            while len(self._answers) > _MOST_IN_MEMORY:
                self._answers.popitem(last=False)
