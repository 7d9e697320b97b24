"""The limits that uvicorn lacks: on the number of connections, on headers and on slow clients.

They apply before a request reaches the application, so no middleware can impose them. Under all of
its own settings, uvicorn keeps stalled clients for ever, and with `limit_concurrency` they then
shut out everyone else. Only its slower parser, h11, bounds headers. The `test_plain_uvicorn` tests
in `tests/test_server_limits.py` show this, and fail once this class can go.
"""

import asyncio
import json
from collections import deque
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from keras_skim.server import limits


class Connection(HttpToolsProtocol):
    """An HTTP connection that always has a deadline."""

    _timer: asyncio.TimerHandle | None = None
    _head_bytes = 0  # What has come of the current request, apart from its body.
    _in_head = True

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Start the first request's clock, unless the worker is full."""
        super().connection_made(transport)
        self._unanswered: deque[RequestResponseCycle] = deque()  # Several, if they are pipelined.
        self._end_in(limits.ARRIVAL_SECONDS)
        if len(self.connections) > limits.CONNECTIONS:
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "The server has too many connections.")

    def connection_lost(self, exc: Exception | None) -> None:
        """Stop the clock."""
        if self._timer:
            self._timer.cancel()
        self._abandon()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """Parse more of a request, while its headers stay small."""
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > limits.HEAD_BYTES:
            detail = f"A request's headers are at most {limits.HEAD_BYTES:,} bytes."
            self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, detail)

    def on_message_begin(self) -> None:
        """Give the request its time to arrive."""
        super().on_message_begin()
        self._in_head = True
        self._end_in(limits.ARRIVAL_SECONDS)

    def on_headers_complete(self) -> None:
        """Start on the request."""
        self._in_head = False
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_body(self, body: bytes) -> None:
        """Leave the body to the guard, which has its own limit."""
        self._head_bytes -= len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        """Give the answer its time to be made and taken."""
        self._head_bytes = 0
        self._end_in(limits.DELIVERY_SECONDS)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        """Go on to the next request."""
        self._unanswered.popleft()
        super().on_response_complete()

    def _abandon(self) -> None:
        for cycle in self._unanswered:
            cycle.disconnected = True

    def _end_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(seconds, self._expire)

    def _expire(self) -> None:
        detail = f"A request must arrive within {limits.ARRIVAL_SECONDS} seconds."
        self._refuse(HTTPStatus.REQUEST_TIMEOUT, detail)
        self.transport.abort()  # Closing would wait for a client that does not read.

    def _refuse(self, status: HTTPStatus, detail: str) -> None:
        """Close the connection, with an answer unless the request already has one."""
        if self.transport.is_closing():
            return
        waiting = self._unanswered
        if (waiting and not waiting[0].response_started) or (not waiting and self._in_head):
            body = json.dumps({"detail": detail})
            retry = f"retry-after: {limits.RETRY_AFTER_SECONDS}\r\n" if status == 503 else ""
            self.transport.write(
                f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-type: application/json\r\n"
                f"content-length: {len(body)}\r\n{retry}connection: close\r\n\r\n{body}".encode()
            )
        self._abandon()
        self.transport.close()
