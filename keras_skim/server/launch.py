"""Listening, in one process or several, until a signal says to finish."""

import os
import signal
import socket
import sys
import tempfile
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from keras_skim.cores import CORES
from keras_skim.errors import SkimError
from keras_skim.server import limits
from keras_skim.server.app import create_app
from keras_skim.server.connection import Connection
from keras_skim.server.service import Service
from keras_skim.terminal import printable


def launch(service: Service, host: str, port: int, workers: int) -> None:
    """Serve a model. Every worker gets these same files, whatever becomes of their folder."""
    threads = min(max(CORES // workers, 1), limits.THREADS)
    config = uvicorn.Config(
        partial(create_app, service._replace(threads=threads)),
        factory=True,
        workers=workers,
        http=Connection,
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,  # A caller may put a text in the address.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=limits.IDLE_SECONDS,
        timeout_graceful_shutdown=limits.SHUTDOWN_SECONDS,
    )
    _allow_open_files(2 * limits.CONNECTIONS + config.backlog)
    listener = _listen(host, port, config.backlog)
    name = f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}"
    extras = ", with the demo page" if service.litert else ""
    extras += ", for callers with the token" if service.access.token else ""
    if capture := service.capture:
        extras += f", capturing the texts in {capture.folder} (up to {capture.limit / 1e6:g} MB)"
    extras += "," if extras else ""
    print(
        printable(f"Serving model {service.files.info.model_id}{extras} at {address}"), flush=True
    )
    if workers > 1:
        with tempfile.TemporaryDirectory(prefix="keras_skim-metrics-") as counts:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
            Multiprocess(config, sockets=[listener]).run()
    else:
        # uvicorn raises the signal again once it has finished, which would make a failure of it.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sys.exit(0))
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int, backlog: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=backlog)
    except (OSError, TypeError) as error:
        raise SkimError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_open_files(count: int) -> None:
    """Let the limit on connections be the server's own, and not the shell's 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(count, hard) if hard > 0 else count, hard)
            )
