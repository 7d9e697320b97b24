"""Run the Python examples of the README and of docs/, or of the pages that are named.

Each page's blocks run in order, as one program, in a fresh folder that holds `export/sst` and a
small `reviews.csv` with the columns `text` and `label`. A page that names the server's default
address gets a server of `export/sst`, on a free port.
"""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ROWS = 200
ADDRESS = "http://127.0.0.1:8000"


def program(page: Path) -> str:
    """Return a page's Python, on the lines that it has in the page, for a traceback's sake."""
    lines, inside = [], False
    for line in page.read_text("utf-8").splitlines():
        inside = inside and not line.startswith("```")
        lines.append(line if inside else "")
        inside = inside or bool(re.fullmatch(r"```py(thon)?", line.rstrip()))
    return "\n".join(lines)


def furnish(folder: Path) -> None:
    """Put in a folder the files that the examples may use."""
    shutil.copytree(ROOT / "export/sst", folder / "export/sst")
    with (
        (ROOT / "keras_skim/data/starter.csv").open(encoding="utf-8", newline="") as starter,
        (folder / "reviews.csv").open("w", encoding="utf-8", newline="") as reviews,
    ):
        csv.writer(reviews).writerows(islice(csv.reader(starter), 1 + ROWS))


@contextmanager
def server(folder: Path) -> Iterator[str]:
    """Serve the ready model, and yield its address."""
    command = [sys.executable, "-m", "keras_skim.serve", "export/sst", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def passes(page: Path, code: str) -> bool:
    """Run a page's program, and show what it printed if it fails."""
    with ExitStack() as stack:
        furnish(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if ADDRESS in code:
            code = code.replace(ADDRESS, stack.enter_context(server(folder)))
        (script := folder / f"{page.name}.py").write_text(code, "utf-8")
        command = [sys.executable, script]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    failure = f"failed:\n{done.stdout}{done.stderr}"
    print(f"{page.name} {failure if done.returncode else 'ran.'}", flush=True)
    return done.returncode == 0


def main(pages: list[Path]) -> None:
    """Run every page that has examples, and fail if any does."""
    programs = {page: code for page in pages if (code := program(page)).strip()}
    outcomes = [passes(page, code) for page, code in programs.items()]
    if not (outcomes and all(outcomes)):
        sys.exit(f"{sum(outcomes)} of {len(outcomes)} pages with examples ran.")


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])] or [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])
