"""Refusing a request for its token, its size or the server's load, before its body is kept."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keras_skim.network.wire import MAX_BODY_BYTES, TOKEN_VARIABLE
from keras_skim.server import limits
from keras_skim.server.access import Access

# Everything else needs the token. These hold nothing of the model.
_OPEN_PATHS, _OPEN_PREFIX = ("/", "/health", "/openapi.json"), "/demo/"


def overloaded() -> HTTPException:
    """Return the 503 error of an overloaded server."""
    retry = {"Retry-After": str(limits.RETRY_AFTER_SECONDS)}
    return HTTPException(503, "The server is overloaded. Try again shortly.", retry)


def _too_large() -> HTTPException:
    return HTTPException(413, f"A request's body is at most {MAX_BODY_BYTES:,} bytes.")


class Guard:
    """ASGI middleware. It checks the headers first, and then counts the body as it arrives."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._buffered = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, or answer it with a refusal."""
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            response = JSONResponse(
                {"detail": refusal.detail}, refusal.status_code, refusal.headers
            )
            await response(scope, receive, send)
            return
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            more = len(message.get("body", b""))
            size, self._buffered = size + more, self._buffered + more
            if size > MAX_BODY_BYTES:
                raise _too_large()
            if more and self._buffered > limits.BUFFERED_BYTES:
                raise overloaded()
            return message

        try:
            await self._app(scope, counted, send)
        finally:
            self._buffered -= size

    def _refusal(self, scope: Scope) -> HTTPException | None:
        headers, path = Headers(scope=scope), scope["path"]
        if not (path in _OPEN_PATHS or path.startswith(_OPEN_PREFIX)):
            if not self._access.answers_to(headers.get("host", "localhost")):
                return HTTPException(
                    403,
                    "Without a token this server answers only to localhost and IP addresses. "
                    f"To reach it by name, start it with {TOKEN_VARIABLE} set, or --no-token.",
                )
            if not self._access.knows(headers.get("authorization", "")):
                detail = "Send the server's token as the header Authorization: Bearer TOKEN."
                return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        # The HTTP parser has checked that it is a number that fits 64 bits.
        if float(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _too_large()
        return None
