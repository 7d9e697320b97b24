"""POSTing JSON over kept connections, with one deadline for every phase of the exchange."""

import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx

from keras_skim.errors import SkimError
from keras_skim.network.wire import is_loopback

_MAX_REPLY_BYTES = 4 * 1024 * 1024
_IDLE_SECONDS = 25  # Under the server's own limit, so that it is the client that closes.


class Reply(NamedTuple):
    """A response, read whole."""

    status: int
    body: bytes
    retry_after: float


class Transport:
    """The connections to one server. Each request has the `headers`. No redirect is followed."""

    _process: int  # Whose connections they are.

    def __init__(self, server: str, headers: Mapping[str, str]) -> None:
        self.url = checked_url(server, "The server's address")
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        self._headers |= headers
        self._connect()

    def post(
        self,
        path: str,
        body: bytes,
        seconds: float,
        extra: Callable[[], float] = float,
        most_extra: float = 0,
    ) -> Reply:
        """Return the reply, or raise `OSError` if there is none in time.

        httpx limits each read, but not a name lookup or a reply that drips. So the exchange has a
        thread of its own, and the caller stops waiting for it. When the `seconds` are over,
        `extra` says how many to add to them, up to `most_extra`.
        """
        if self._process != os.getpid():  # A fork must not read answers meant for its parent.
            self._connect()
        outcome: list[Reply | Exception] = []
        end, abandoned = time.monotonic() + seconds, threading.Event()

        def exchange() -> None:
            try:
                outcome.append(self._exchange(path, body, seconds + most_extra, abandoned))
            except Exception as error:
                outcome.append(error)

        (thread := threading.Thread(target=exchange, daemon=True)).start()
        while not outcome and (left := end + min(extra(), most_extra) - time.monotonic()) > 0:
            thread.join(left)
        reply = outcome[0] if outcome else httpx.TimeoutException("")
        abandoned.set()
        if isinstance(reply, httpx.TimeoutException):
            raise TimeoutError("no answer before the deadline")
        if isinstance(reply, httpx.HTTPError):
            # Only an error of ours is quoted. One about the protocol may repeat the server's bytes.
            cause = reply if isinstance(reply, httpx.ConnectError) else type(reply).__name__
            raise ConnectionError(str(cause))
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        """Close the connections. A later call opens new ones."""
        if self._process == os.getpid():
            self._process = 0
            self._client.close()

    def _connect(self) -> None:
        limits = httpx.Limits(max_connections=100, keepalive_expiry=_IDLE_SECONDS)
        # A transport of our own ignores the environment's proxy, through which texts for this
        # machine must not leave it.
        direct = httpx.HTTPTransport(limits=limits) if is_loopback(self.url.host) else None
        try:
            self._client = httpx.Client(
                base_url=self.url, headers=self._headers, limits=limits, transport=direct
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            # Its message is not quoted, since a proxy's address may hold a password.
            raise SkimError(
                "The proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY cannot be used. Check its "
                "address. For a SOCKS proxy: pip install 'httpx[socks]'"
            ) from error
        self._process = os.getpid()

    def _exchange(
        self, path: str, body: bytes, seconds: float, abandoned: threading.Event
    ) -> Reply:
        content = bytearray()
        with self._client.stream("POST", path, content=body, timeout=seconds) as response:
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > _MAX_REPLY_BYTES or abandoned.is_set():
                    raise ConnectionError("the answer does not end")
        wait = _seconds_to_wait(response.headers.get("Retry-After", ""))
        return Reply(response.status_code, bytes(content), wait)


def _seconds_to_wait(retry_after: str) -> float:
    """Read a `Retry-After` header, which holds seconds or a date."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return 0


def checked_url(server: str, name: str) -> httpx.URL:
    """Parse an address, or refuse it by name without quoting it."""
    try:
        url = httpx.URL(server)
    except httpx.InvalidURL:
        url = httpx.URL()
    usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    if not usable or url.userinfo or url.query:
        raise SkimError(
            f"{name} must look like http://127.0.0.1:8000 or https://example.com, "
            "with no password or query in it."
        )
    return url
