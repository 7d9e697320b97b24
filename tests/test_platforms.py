"""What differs on Windows, acted out here, and an install without TensorFlow."""

import mimetypes
import os
import subprocess
import sys

import pytest
from conftest import RELEASED
from fastapi import FastAPI
from fastapi.testclient import TestClient

from keras_skim import terminal
from keras_skim.server.demo import add_demo


def test_a_command_for_windows_has_quotes_that_cmd_reads(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert terminal.command_line("predict", r"runs\my model", "It's fine").endswith(
        ' -m keras_skim.predict "runs\\my model" "It\'s fine"'
    )


def test_on_windows_standard_error_keeps_its_handle(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    before = os.fstat(2)
    with terminal.silenced():
        assert os.path.samestat(os.fstat(2), before)


def test_a_module_is_served_as_javascript_whatever_the_registry_says(tmp_path):
    mimetypes.add_type("text/plain", ".js")
    add_demo(app := FastAPI(), tmp_path)
    assert "javascript" in TestClient(app).get("/demo/demo.js").headers["Content-Type"]


@pytest.mark.parametrize(
    "arguments", [["train"], ["reproduce", "skim"], ["describe", "tfds:imdb_reviews"]]
)
def test_without_tensorflow_what_needs_it_says_what_to_install(arguments):
    program = (
        "import sys; sys.modules['tensorflow'] = None; from keras_skim.__main__ import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        capture_output=True,
        text=True,
        cwd=RELEASED,
        check=False,
    )
    assert (done.returncode, "pip install ." in done.stderr) == (2, True)
