"""Acts out `export/server_behaviours.json`, for the tests of every client.

As a program it prints its address, under which `/N` is a server with behaviour number N.
"""

import json
import sys
from pathlib import Path

from fake_server import faking

BEHAVIOURS = json.loads((Path(__file__).parents[1] / "export/server_behaviours.json").read_bytes())


def behaving(behaviour):
    """Return the answer of a server with this behaviour."""

    def answer(call):
        if "fault" not in behaviour:
            body = behaviour["body"] * behaviour.get("repeat", 1) + " " * behaviour.get("spaces", 0)
            call.reply(body.encode(), behaviour.get("status", 200), **behaviour.get("headers", {}))
            return
        call.wfile.write(behaviour.get("raw", "").encode())
        call.close_connection = True
        while behaviour["fault"] != "close" and not call.server.closing.wait(0.05):
            call.wfile.write(b"x" * (behaviour["fault"] == "drip"))

    return answer


if __name__ == "__main__":
    with faking(lambda call: behaving(BEHAVIOURS[int(call.path.split("/")[1])])(call)) as server:
        print(server.url, flush=True)
        sys.stdin.read()
