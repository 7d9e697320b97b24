"""The reader behind `keras-skim serve`."""

import json
import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_skim.arguments import checked_number
from keras_skim.errors import ServerRefusedError, SkimError, wrong_type
from keras_skim.network.breaker import Breaker
from keras_skim.network.wire import (
    DEFAULT_DEADLINE,
    MAX_TEXTS,
    READ_PATH,
    TOKEN_VARIABLE,
    bearer_token,
)
from keras_skim.policy.answers import Answers
from keras_skim.readers.protocol import Probabilities, Reader, ReaderUnavailableError
from keras_skim.text.encoding import MAX_CHARS, without_surrogates

if TYPE_CHECKING:
    from keras_skim.network.transport import Reply

# A request starts at a size that a transformer reads in time, and doubles while answers are quick.
_FIRST_CHARS, _MOST_CHARS = 2_500, 40_000  # The most is at most 240 KB of JSON.
_QUICK_SHARE = 1 / 6  # Of the time that a request has.
_FEW_TEXTS = 32  # A request to a reader that takes seconds a text has no more.
_log = logging.getLogger("keras_skim")


class RemoteReader(Reader):
    """Asks a server, whose answers already combine its skim model and its reader.

    No model folder names this reader, since a stranger's folder could then send texts anywhere.

    Args:
        about: What the skim file's `serving_info` gives.

    Attributes:
        stale: Whether the last answer came from another model than the skim file's.
    """

    def __init__(
        self,
        server: str,
        about: Mapping[str, Any],
        token: str | None = None,
        deadline: float | None = None,
    ) -> None:
        from keras_skim.network.transport import Transport  # httpx would slow every local start.

        if not isinstance(server, str):
            raise wrong_type("server", "an address, as a string", server)
        if deadline is not None and not 0 < checked_number("deadline", deadline) <= 86_400:
            raise SkimError("The deadline is in seconds: above 0, and at most a day.")
        self.labels, self._model_id = about["labels"], about["model_id"]
        self._multilabel = about.get("multilabel", False)
        self.deadline = about.get("deadline", DEFAULT_DEADLINE)
        self._ids = {label: number for number, label in enumerate(self.labels)}
        self._deadline, self._breaker = deadline, Breaker()
        self._chars, self.stale = _FIRST_CHARS, False
        token = bearer_token(token)
        self._transport = Transport(server, {"Authorization": f"Bearer {token}"} if token else {})

    def read(self, texts: Sequence[str]) -> Probabilities:
        """Return the scores of the server's answers."""
        scores = self.assess(texts).scores.astype(np.float32)
        if np.isnan(scores).any():
            raise ReaderUnavailableError(scores)
        return scores

    def assess(self, texts: Sequence[str], all_scores: bool = True) -> Answers:
        """Send the texts in as many requests as it takes, until one fails."""
        blank = np.full((len(texts), len(self.labels)), np.nan)
        answers = Answers(blank, np.zeros(blank.shape, bool), np.full(len(texts), np.nan))
        answers = answers._replace(by_llm=np.zeros(len(texts), bool))
        for row, result in enumerate(self._ask(texts, all_scores)):
            if result.get("fallback") is True:
                continue
            chosen = [self._ids[label] for label in self._chosen(result)]
            answers.chosen[row, chosen] = True
            answers.familiarity[row] = result.get("familiarity")
            # A server of 0.4.0 does not say. If it has an LLM, that answers every text.
            answers.by_llm[row] = result.get("llm", self.deadline > DEFAULT_DEADLINE) is True
            if all_scores and "scores" not in result:
                raise SkimError(f"{self._transport.url} gives no scores. Upgrade the server.")
            if all_scores:
                answers.scores[row] = [result["scores"][label] for label in self.labels]
            elif chosen:  # Only the order of the other labels' scores matters.
                answers.scores[row] = 0
                best = max(result["confidence"], 1e-30)
                answers.scores[row, chosen] = best / np.arange(1, len(chosen) + 1)
            else:
                answers.scores[row] = 1 - result["confidence"]
        return answers

    def close(self) -> None:
        """Close the connections to the server."""
        self._transport.close()

    def _ask(self, texts: Sequence[str], all_scores: bool) -> list[dict[str, Any]]:
        answers: list[dict[str, Any]] = []
        end = time.monotonic() + (self._deadline or math.inf)
        for batch in self._batches(texts):
            seconds = end - time.monotonic() if self._deadline else self.deadline
            if seconds <= 0 or (started := self._breaker.attempt(seconds)) is None:
                break
            retry_after, sent = 0.0, time.monotonic()
            try:
                reply = self._transport.post(READ_PATH, self._request(batch, all_scores), seconds)
                retry_after = reply.retry_after
                answers += self._answers(reply, len(batch))
            except OSError as error:
                if self._breaker.failed(started, retry_after):
                    message = "No answer from %s (%s). The skim model answers until it is back."
                    _log.warning(message, self._transport.url, error)
                self._chars = _FIRST_CHARS
                break
            self._breaker.succeeded()
            self._resize(sum(map(len, batch)), time.monotonic() - sent)
        return answers

    def _request(self, texts: list[str], all_scores: bool) -> bytes:
        body: dict[str, Any] = {"texts": texts, "model_id": self._model_id, "labels": self.labels}
        body |= {"fallbacks": True, **({"scores": True} if all_scores else {})}
        return json.dumps(body, ensure_ascii=False).encode("utf-8", "backslashreplace")

    def _answers(self, reply: "Reply", count: int) -> list[dict[str, Any]]:
        """Raise for the developer's mistakes, and an `OSError` for the server's failures."""
        url = self._transport.url
        if reply.status in (401, 403, 409):
            self._breaker.succeeded()  # It is up, and every call must show the mistake.
            raise ServerRefusedError(
                f"The model at {url} has other labels than this skim.tflite. Check the address, "
                "or download the server's file from /v1/skim.tflite."
                if reply.status == 409
                else f"{url} refused the token (HTTP {reply.status}). Set {TOKEN_VARIABLE} to "
                "the same value here and on the server."
            )
        if reply.status != 200:
            raise ConnectionError(f"HTTP {reply.status}")
        try:
            body = json.loads(reply.body)
            results, stale = body["results"], body.get("stale") is True
            sound = len(results) == count and all(map(self._is_sound, results))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            sound = False
        if not sound:
            raise ConnectionError("its answer makes no sense")
        if stale and not self.stale:
            _log.warning("%s has another model: download it from /v1/skim.tflite.", url)
        self.stale = stale
        return results

    def _chosen(self, result: dict[str, Any]) -> list[str]:
        return result["labels"] if self._multilabel else [result["label"]]

    def _is_sound(self, result: dict[str, Any]) -> bool:
        shares = [result["confidence"]]
        shares += [result["familiarity"]] if result.get("familiarity") is not None else []
        shares += [result["scores"][label] for label in self.labels] if "scores" in result else []
        chosen = self._chosen(result)
        return (
            type(chosen) is list
            and all(label in self._ids for label in chosen)
            and all(type(share) in (int, float) and 0 <= share <= 1 for share in shares)
        )

    def _batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        chars, most = 0, _FEW_TEXTS if self.deadline > DEFAULT_DEADLINE else MAX_TEXTS
        for text in texts:
            text = without_surrogates(text[:MAX_CHARS])
            if len(batch) == most or (batch and chars + len(text) > self._chars):
                yield batch
                batch, chars = [], 0
            batch.append(text)
            chars += len(text)
        yield batch

    def _resize(self, chars: int, seconds: float) -> None:
        if seconds < _QUICK_SHARE * self.deadline:
            self._chars = min(max(2 * chars, self._chars), _MOST_CHARS)
        elif seconds > 3 * _QUICK_SHARE * self.deadline:
            self._chars = max(self._chars // 2, _FIRST_CHARS)
