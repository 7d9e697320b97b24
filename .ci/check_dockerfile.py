"""Follow the Dockerfile's steps in a clean virtual environment, and use the server they give."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from string import Template
from typing import Any

ROOT = Path(__file__).parents[1]


def build(work: Path, environment: dict[str, str]) -> list[str]:
    """Carry out each ARG, COPY and RUN, and return the entry point."""
    steps = [line.partition(" ") for line in (ROOT / "export/Dockerfile").read_text().splitlines()]
    arguments = dict(rest.split("=") for verb, _, rest in steps if verb == "ARG")
    for verb, _, rest in steps:
        if verb == "COPY":
            *sources, target = Template(rest).substitute(arguments).split()
            (work / target).mkdir(parents=True, exist_ok=True)
            for source in (ROOT / name for name in sources):
                if source.is_dir():
                    shutil.copytree(source, work / target, dirs_exist_ok=True)
                else:
                    shutil.copy(source, work / target)
        elif verb == "RUN":
            subprocess.run(rest, shell=True, cwd=work, env=environment, check=True)
    return next(json.loads(rest) for verb, _, rest in steps if verb == "ENTRYPOINT")


def check_verbs(options: dict[str, Any]) -> None:
    """Run every other verb. Only the two that train may refuse, and must say what to install."""
    rows = str(ROOT / "keras_skim/data/starter.csv")
    for status, *arguments in (
        (0, "describe", rows),
        (0, "predict", "model", "--input", rows, "--output", "answered.csv"),
        (0, "evaluate", "model", rows),
        (
            0,
            "calibrate",
            "model",
            rows,
            "--max-loss",
            "0.02",
            "--recall",
            "positive=0.9",
            "--unseen",
        ),
        (0, "compare", "model", "model", rows),
        (0, "explain", "model", "A fine film"),
        (2, "train"),
        (2, "reproduce", "skim"),
    ):
        done = subprocess.run(
            ["keras-skim", *arguments], capture_output=True, check=False, **options
        )
        assert (done.returncode, "pip install" in done.stderr) == (status, status == 2), done.stderr


def main(work: Path) -> None:
    """Build in a new folder, start the server, and escalate a text to it."""
    venv.create(work / "venv", with_pip=True)
    path = f"{work / 'venv/bin'}{os.pathsep}{os.environ['PATH']}"
    environment = {
        **os.environ,
        "PATH": path,
        "PIP_QUIET": "1",
        "KERAS_SKIM_TOKEN": "for-the-check",
    }
    entry = build(work, environment)
    options = {"cwd": work, "env": environment, "text": True}
    installed = subprocess.check_output(["python", "-m", "pip", "freeze"], **options)
    assert "litert" in installed
    assert not any(name in installed for name in ("tensorflow", "keras=="))

    command = [*entry, "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as server:
        try:
            url = server.stdout.readline().split()[-1]
            predict = ["keras-skim", "predict", "model/skim.tflite", "Fine.", "--use", "reader"]
            answer = subprocess.check_output(
                [*predict, "--server", url, "--deadline=30"], **options
            )
        finally:
            server.terminate()
    assert (answer.split()[-1], server.returncode) == ("reader", 0), answer
    check_verbs(options)
    print("The Dockerfile's steps give a working server, and the other verbs, with no TensorFlow.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
