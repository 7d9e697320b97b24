"""Run the examples of the README and of docs/, or of the pages that are named.

Each page's Python blocks run in order, as one program, in a fresh folder that holds `export/sst`,
the starter set and a small `reviews.csv` with the columns `text` and `label`. A page that names
the server's default address gets a server of `export/sst`, on a free port.

The tutorial's shell commands run too, before its Python, and start the server themselves. What
they print is shown, so that the page can be brought up to date. It is not compared with the page,
because the figures differ a little between machines.

In the Python examples `fit` writes no synthetic texts, which would take minutes for each call.
"""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TUTORIAL = ROOT / "docs/tutorial.md"
STARTER = "keras_skim/data/starter.csv"
ROWS = 200
ADDRESS = "http://127.0.0.1:8000"
SERVE = "keras-skim serve "
WITHOUT_SYNTHETIC_TEXTS = """
import runpy, sys
from keras_skim.options import Options

checked = Options.from_keywords
Options.from_keywords = lambda **given: checked(**given | {"synthetic": 0})
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def program(page: Path) -> str:
    """Return a page's Python, on the lines that it has in the page, for a traceback's sake."""
    lines, inside = [], False
    for line in page.read_text("utf-8").splitlines():
        inside = inside and not line.startswith("```")
        lines.append(line if inside else "")
        inside = inside or bool(re.fullmatch(r"```py(thon)?", line.rstrip()))
    return "\n".join(lines)


def commands(page: Path, code: str) -> list[str]:
    """Return the shell commands that must run before a page's Python."""
    if page.resolve() == TUTORIAL:
        return re.findall(r"^\$ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return [SERVE + "export/sst"] if ADDRESS in code else []


def furnish(folder: Path) -> None:
    """Put in a folder the files that the examples may use."""
    shutil.copytree(ROOT / "export/sst", folder / "export/sst")
    (folder / STARTER).parent.mkdir(parents=True)
    shutil.copy(ROOT / STARTER, folder / STARTER)
    with (
        (ROOT / STARTER).open(encoding="utf-8", newline="") as starter,
        (folder / "reviews.csv").open("w", encoding="utf-8", newline="") as reviews,
    ):
        csv.writer(reviews).writerows(islice(csv.reader(starter), 1 + ROWS))


@contextmanager
def server(command: str, folder: Path) -> Iterator[str]:
    """Run a `serve` command on a free port, and yield its address."""
    words = [*shlex.split(command), "--port", "0"]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def run(words: list[str], folder: Path) -> str:
    """Run a program, and return all that it printed."""
    return subprocess.check_output(words, cwd=folder, stderr=subprocess.STDOUT, text=True)


def passes(page: Path, code: str) -> bool:
    """Run a page's commands and its program, and show what failed."""
    with ExitStack() as stack:
        furnish(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())))
        address = ADDRESS
        try:
            for command in commands(page, code):
                if command.startswith(SERVE):
                    address = stack.enter_context(server(command, folder))
                else:
                    printed = run(["bash", "-ec", command.replace(ADDRESS, address)], folder)
                    print(f"$ {command}\n{printed}", end="", flush=True)
            (script := folder / f"{page.name}.py").write_text(
                code.replace(ADDRESS, address), "utf-8"
            )
            printed = run([sys.executable, "-c", WITHOUT_SYNTHETIC_TEXTS, str(script)], folder)
        except subprocess.CalledProcessError as error:
            print(f"{page} failed, at {error.cmd[-1]}:\n{error.output}", flush=True)
            return False
    print(f"{printed if page.resolve() == TUTORIAL else ''}{page} ran.", flush=True)
    return True


def main(pages: list[Path]) -> None:
    """Run every page that has examples, and fail if any does."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    programs = {page: code for page in pages if (code := program(page)).strip()}
    outcomes = [passes(page, code) for page, code in programs.items()]
    if not (outcomes and all(outcomes)):
        sys.exit(f"{sum(outcomes)} of {len(outcomes)} pages with examples ran.")


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])] or [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])
