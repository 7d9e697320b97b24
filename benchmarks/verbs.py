"""The time and memory of each command that uses a trained model, on a small and a large input.

    python benchmarks/verbs.py MODEL DATA [--rows 200 3000]

MODEL was trained on the training rows of DATA, and the inputs are its test rows. Each time is
from the command's start to its end.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from keras_skim import read_data


def run(*arguments: object) -> str:
    """Run a command, and return its seconds and its peak memory as a table's cell."""
    command, started = [sys.executable, "-m", "keras_skim", *map(str, arguments)], time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:  # `compare` exits with 1 on "Do not ship".
        raise subprocess.CalledProcessError(status, command)
    return f"{time.monotonic() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def column(model: Path, rows: list[tuple[str, object]], folder: Path) -> dict[str, str]:
    """Time each command on these rows."""
    data, own, out = folder / "rows.csv", folder / "model", folder / "out.csv"
    with data.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    shutil.copytree(model, own)
    return {
        "describe": run("describe", data),
        "predict --input": run("predict", own, "--input", data, "--output", out),
        "evaluate": run("evaluate", own, data),
        "compare": run("compare", model, own, data),
        "suggest": run("suggest", own, data, "--count", 50, "--output", folder / "next.csv"),
        "calibrate --escalate": run("calibrate", own, data, "--escalate", 0.3),
    }


def main() -> None:
    """Print a Markdown table with a row a command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 3_000])
    given = parser.parse_args()
    data = read_data(given.data)
    test = data.test or data.train
    rows: list[tuple[str, object]] = list(zip(test.texts, test.labels, strict=True))
    columns = []
    for count in given.rows:
        with tempfile.TemporaryDirectory() as folder:
            sample = rows[:: max(len(rows) // count, 1)][:count]
            columns.append(column(given.model, sample, Path(folder)))
    print(f"| Command | {' | '.join(f'{count:,} rows' for count in given.rows)} |")
    print("|---" * (len(columns) + 1) + "|")
    for name in columns[0]:
        print(f"| `{name}` | {' | '.join(own[name] for own in columns)} |")
    for name, arguments in (("predict", ["--use", "skim"]), ("explain", [])):
        print(f"`{name}` on one text: {run(name, given.model, test.texts[0], *arguments)}")


if __name__ == "__main__":
    main()
