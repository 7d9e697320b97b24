"""The real server, as a process on loopback."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from conftest import RELEASED
from prometheus_client.parser import text_string_to_metric_families

from keras_skim.data.sources import STARTER, load

EASY, HARD = "A dull, witless mess.", "Some of it works, and some of it does not."
TEXTS = load(STARTER).train.texts[:600]
TOKEN = "a-token-for-tests"

# Runs the real command with some of its limits lowered.
_WITH_LIMITS = """
import json, sys
from keras_skim import cli, serve
from keras_skim.server import limits
vars(limits).update(json.loads(sys.argv.pop(1)))
cli.run(serve.serve)
"""


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    port: int
    http: httpx.Client
    errors: object
    first_line: str

    def read(self, *texts, **fields):
        body = json.dumps({"texts": texts, **fields})
        return self.http.post(
            "/v1/read", content=body, headers={"Content-Type": "application/json"}
        )

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def stop(self):
        """Send SIGTERM, and return all that the server printed after its first line."""
        self.process.terminate()
        printed = self.process.communicate(timeout=60)[0]
        self.errors.seek(0)
        return printed + self.errors.read()


@contextmanager
def serving(*options, model=RELEASED, port=0, token="", **limits):
    program = ["-c", _WITH_LIMITS, json.dumps(limits)] if limits else ["-m", "keras_skim.serve"]
    command = [sys.executable, *program, str(model), "--port", str(port), *options]
    environment = {**os.environ, "KERAS_SKIM_TOKEN": token}
    with (
        tempfile.TemporaryFile("a+") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment
        ) as process,
    ):
        try:
            line = process.stdout.readline()
            assert line, (errors.seek(0), errors.read())
            url = line.split()[-1]
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with httpx.Client(base_url=url, headers=headers, timeout=60) as http:
                http.get("/health").raise_for_status()
                yield Served(process, url, httpx.URL(url).port, http, errors, line)
        finally:
            process.terminate()
