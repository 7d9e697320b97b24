"""A server on loopback that replies as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def faking(answer):
    """Yield a server whose `answer(handler)` replies to each POST.

    It records the `calls`, and a GET gives the number of them under its path.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            self.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((self.client_address, self.asked))
            server.paths.append(self.path)
            with suppress(OSError):
                answer(self)

        def do_OPTIONS(self):
            self.reply(b"", Access_Control_Allow_Headers="content-type")

        def do_GET(self):
            self.reply(sum(path.startswith(self.path) for path in server.paths))

        def reply(self, body, status=200, **headers):
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {
                "Content_Length": len(body),
                "Access_Control_Allow_Origin": "*",
                **headers,
            }.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.paths, server.closing = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
