"""The ASGI application: the operations, inside the guard, inside the metrics."""

import gc

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from threadpoolctl import threadpool_limits

from keras_skim.runtime.cascade import Cascade
from keras_skim.server.demo import add_demo
from keras_skim.server.guard import Guard
from keras_skim.server.monitoring import Measured, Metrics
from keras_skim.server.routes import api_routes
from keras_skim.server.service import Service


def create_app(service: Service) -> FastAPI:
    """Return the application for a model."""
    files, access, litert, capture, llm, cache_size, threads = service
    cascade, metrics = Cascade.from_files(files, llm=llm), Metrics()
    if not cascade.reader.llm:  # Start the reader, so that no request waits for that.
        cascade.predict(["ready"], "reader")
    elif cascade.policy.llm:
        cascade.reader(["ready"])  # This starts the local reader, and asks the LLM nothing.
    # Each batch has one core. NumPy's idle threads would spin on the others after every batch.
    threadpool_limits(1)
    # The interactive docs would run another site's scripts on the page that holds the token.
    app = FastAPI(
        title="keras_skim",
        version="1",
        summary="Reads the texts that a device's skim model finds hard.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _invalid},
    )
    app.include_router(api_routes(cascade, metrics, capture, cache_size, threads))
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    if access.token is None:
        for operation in (op for path in schema["paths"].values() for op in path.values()):
            operation.pop("security", None)
    app.openapi = lambda: schema  # type: ignore[method-assign]
    if litert:
        add_demo(app, litert)

    app.add_middleware(Guard, access)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "If-None-Match"],
            expose_headers=["ETag", "Retry-After"],
        )
    app.add_middleware(Measured, metrics, frozenset(schema["paths"]))
    gc.freeze()  # Or each full collection would stall requests to walk over all that was imported.
    return app


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """Name the first fault. FastAPI's own answer repeats the body, and fails on some."""
    fault = error.errors()[0]
    detail = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."
    if tuple(fault["loc"]) in (("body",), ("body", "texts")):
        detail += ' Send {"texts": ["A text"]} as application/json.'
    return JSONResponse({"detail": detail}, 422)
