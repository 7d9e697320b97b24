"""The API's operations."""

import hashlib
import logging
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from keras_skim.data.capture import Capture
from keras_skim.errors import SkimError
from keras_skim.network.wire import MAX_BODY_BYTES, MAX_TEXTS, READ_PATH
from keras_skim.runtime.cascade import Cascade
from keras_skim.runtime.results import Result
from keras_skim.server.batcher import Batcher
from keras_skim.server.cache import AnswerCache
from keras_skim.server.monitoring import Metrics
from keras_skim.server.overlapping import Overlapping
from keras_skim.server.schemas import (
    Health,
    ModelResponse,
    Problem,
    ReadRequest,
    ReadResponse,
)

_BINARY = "application/octet-stream"
_PROBLEMS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "A server with no token was called by a DNS name.",
    408: "The request came too slowly.",
    409: "The caller's labels are not the server's.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes.",
    422: "The body is not the JSON described here.",
    502: "The reader is another service, which gave no answer.",
    503: "The server is overloaded. `Retry-After` says for how many seconds to wait.",
}


def api_routes(
    cascade: Cascade, metrics: Metrics, capture: Capture | None, cache_size: int, threads: int
) -> APIRouter:
    """Return the operations on one model."""
    info, labels = cascade.info, set(cascade.labels)
    checksum = hashlib.sha256(cascade.files.skim).hexdigest()
    router = APIRouter()

    def read_batch(texts: list[str]) -> Sequence[Result]:
        metrics.batches.observe(len(texts))
        try:
            return cascade.predict(texts, "reader", scores=True)
        except SkimError as error:  # An LLM's key or model has gone. It quotes no text.
            logging.getLogger("keras_skim").error("%s", error)
            raise HTTPException(502, _PROBLEMS[502]) from None

    cascade.reader.cost("")  # A reader that times itself does so before the first request.
    local = cascade.reader.llm is None
    batcher = (
        Batcher(read_batch, cascade.reader.cost, threads) if local else Overlapping(read_batch)
    )
    answers = AnswerCache(batcher.read, cascade.labels, cache_size, metrics.cache_hits.inc)

    @router.post(READ_PATH, response_model=ReadResponse, **_protected(*_PROBLEMS))
    async def read(request: ReadRequest) -> Response:
        """Answer escalated texts, by label name."""
        if request.labels is not None and set(request.labels) != labels:
            detail = "The server's model has other labels. Get its file from /v1/skim.tflite."
            raise HTTPException(409, detail)
        stale = request.model_id not in (None, info.model_id)
        if stale:
            metrics.stale.inc()
        results = await answers.read(request.texts)
        metrics.count(results)
        if capture:
            outcome = capture.add(request.texts) if request.capture else "declined"
            metrics.captured(outcome).inc(len(results))
        readings = [_reading(result, request.scores, cascade) for result in results]
        if not request.fallbacks and any("fallback" in reading for reading in readings):
            raise HTTPException(502, _PROBLEMS[502])
        body = {"results": readings, "model_id": info.model_id, "stale": stale}
        return JSONResponse(body | {"capture": True} if capture else body)

    @router.get("/v1/model", **_protected())
    async def model() -> ModelResponse:
        """Describe the model and the limits of a request."""
        return ModelResponse(
            **cascade.skim.info,
            capture=capture is not None,
            threshold=info.threshold,
            skim_sha256=checksum,
            skim_bytes=len(cascade.files.skim),
            max_texts=MAX_TEXTS,
            max_body_bytes=MAX_BODY_BYTES,
        )

    skim_file = _protected()
    skim_file["responses"] |= {200: {"content": {_BINARY: {}}}, 304: {"description": "Unchanged."}}

    @router.get("/v1/skim.tflite", response_class=Response, **skim_file)
    async def skim(if_none_match: Annotated[str, Header()] = "") -> Response:
        """Download the current skim file. Its ETag is its SHA-256."""
        headers = {"ETag": f'"{checksum}"', "Cache-Control": "private, no-cache"}
        known = {tag.strip().removeprefix("W/") for tag in if_none_match.split(",")}
        if known & {headers["ETag"], "*"}:
            return Response(status_code=304, headers=headers)
        return Response(cascade.files.skim, media_type=_BINARY, headers=headers)

    @router.get("/health")
    async def health() -> Health:
        """Say that the server is ready."""
        return Health(status="ok")

    counts = _protected()
    counts["responses"][200] = {"content": {"text/plain": {}}}

    @router.get("/metrics", name="metrics", response_class=Response, **counts)
    async def prometheus() -> Response:
        """Give counts and timings in Prometheus's format."""
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    return router


def _reading(result: Result, with_scores: bool, cascade: Cascade) -> dict[str, Any]:
    """Write a `Reading`. Validating one would take longer than a BiLSTM takes to read."""
    names = ["label", "confidence", "labels", "familiarity", *["scores"] * with_scores]
    names += ["llm"] * (result.llm is not None)
    # Clients answer a marked text themselves. In front of an LLM, the local reader does better.
    marks = {"fallback": True} if result.source == "fallback" and not cascade.policy.llm else {}
    return {name: getattr(result, name) for name in names} | marks


def _protected(*statuses: int) -> dict[str, Any]:
    """Describe an operation behind the guard, which checks the token before FastAPI runs."""
    problems = sorted({401, 403, *statuses})
    return {
        "responses": {
            code: {"model": Problem, "description": _PROBLEMS[code]} for code in problems
        },
        "openapi_extra": {"security": [{"token": []}]},
    }
