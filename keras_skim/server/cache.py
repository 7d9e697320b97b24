"""Remembering recent answers, since real traffic repeats."""

import re
from array import array
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from hashlib import blake2b
from secrets import token_bytes

from keras_skim.runtime.results import Result

# A quick reply tells a caller that somebody sent the same text lately. So that nobody can search
# for a PIN, a card number or an e-mail address in that way, such texts are always read afresh.
_PRIVATE = re.compile(r"\d\W{0,3}\d\W{0,3}\d|@")


class AnswerCache:
    """The answers to the texts that were asked about most recently. It holds no text.

    Call it from one event loop.

    Args:
        read: Answers the texts that are not in the cache, with their scores.
        labels: The order of the scores.
        size: The most answers to keep. With 0, every text is read.
        count_hits: Is told how many of a request's texts were answered from the cache.
    """

    def __init__(
        self,
        read: Callable[[list[str]], Awaitable[Sequence[Result]]],
        labels: list[str],
        size: int,
        count_hits: Callable[[int], None],
    ) -> None:
        self._read, self._labels, self._size, self._count_hits = read, labels, size, count_hits
        self._salt = token_bytes(16)
        # Scores are kept apart, as an array, which takes a tenth of a dictionary's memory.
        self._answers: OrderedDict[bytes, tuple[Result, array[float]]] = OrderedDict()

    async def read(self, texts: list[str]) -> Sequence[Result]:
        """Return each text's result, and read only the texts that are new."""
        keys = [*map(self._key, texts)]
        results = {row: self._get(key) for row, key in enumerate(keys) if key in self._answers}
        new = [row for row in range(len(texts)) if row not in results]
        if new:
            for row, result in zip(new, await self._read([texts[n] for n in new]), strict=True):
                results[row] = result
                if keys[row] and result.source != "fallback":  # The reader may be back next time.
                    self._put(keys[row], result)
        if len(new) < len(texts):
            self._count_hits(len(texts) - len(new))
        return [results[row] for row in range(len(texts))]

    def _key(self, text: str) -> bytes:
        """Return a text's hash, or nothing if its answer must not be kept."""
        if not self._size or _PRIVATE.search(text):
            return b""
        content = text.encode(errors="surrogatepass")
        return blake2b(content, digest_size=16, salt=self._salt).digest()

    def _get(self, key: bytes) -> Result:
        self._answers.move_to_end(key)
        kept, scores = self._answers[key]
        result = copy(kept)
        result.scores = dict(zip(self._labels, scores, strict=True))
        return result

    def _put(self, key: bytes, result: Result) -> None:
        kept = copy(result)
        kept.scores = None
        self._answers[key] = kept, array("d", (result.scores or {}).values())
        if len(self._answers) > self._size:
            self._answers.popitem(last=False)
