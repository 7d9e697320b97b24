"""CPU time and peak memory of reading each format, at some rows and at ten times as many.

    python benchmarks/reading.py [--rows 20000]

The rows are the starter set's, numbered so that none repeats. Each reading has its own process.
It needs Linux, and pandas to write the files.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

from keras_skim import read_data

STARTER = Path(__file__).parents[1] / "keras_skim/data/starter.csv"

# `load` holds every row, as training does. `text_blocks` is what `predict --input` reads with.
MEASURE = """
import json, re, sys, time
from keras_skim.data.sources import load, text_blocks
path, start = sys.argv[2], time.process_time()
if sys.argv[1] == "load":
    rows = len(load(path).train)
else:
    rows = sum(len(block.texts) for block in text_blocks(path))
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([rows, time.process_time() - start, int(peak) / 1000]))
"""
WRITERS: dict[str, Callable[[Any, Path], object]] = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "txt": lambda frame, path: path.write_text(
        "".join("__label__" + frame.label + " " + frame.text + "\n"), "utf-8"
    ),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def main() -> None:
    """Print a Markdown table with a row a format."""
    import pandas

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    fewer = parser.parse_args().rows
    sizes, ways, starter = (fewer, 10 * fewer), ("load", "blocks"), read_data(STARTER).train
    print("| File |", " | ".join(f"{way}, {size:,}" for way in ways for size in sizes), "|")
    print("|---" * 5 + "|")
    for suffix, write in WRITERS.items():
        cells: dict[tuple[str, int], str] = {}
        for size in sizes:
            rows = zip(range(size), cycle(starter.texts), cycle(starter.labels))
            frame = pandas.DataFrame({"text": f"{x} {n}", "label": y} for n, x, y in rows)
            with tempfile.TemporaryDirectory() as folder:
                write(frame, path := Path(folder, f"rows.{suffix}"))
                cells |= {(way, size): measured(way, path, size) for way in ways}
        row = " | ".join(cells[way, size] for way in ways for size in sizes)
        print(f"| `.{suffix}` | {row} |", flush=True)


def measured(way: str, path: Path, size: int) -> str:
    """Read a file in a new process, and return its CPU time and peak memory."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE, way, path])
    rows, seconds, megabytes = json.loads(output)
    assert rows == size
    return f"{seconds:.1f} s, {megabytes:.0f} MB"


if __name__ == "__main__":
    main()
