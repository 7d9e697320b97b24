"""The skim model's time from raw text to label on one thread, beside quantized fastText's.

    python benchmarks/speed.py MODEL TRAINING_DATA TEST_DATA... [--with-reader]

MODEL was trained on TRAINING_DATA. fastText is trained on it too, and is kept in --out for later
runs. Both answer the test texts of each TEST_DATA. fastText's time includes the lower-casing and
the splitting of punctuation that it needs. The contenders take turns, and each figure is the median
of the rounds, in CPU time.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fasttext
from peers import spaced, train_fasttext

from keras_skim import Cascade, read_data

ROUNDS, COLD_STARTS, MOST_CHARS, ESCALATED = 21, 9, 300_000, 0.2
# A child's peak memory starts at its parent's size, so a small process in between starts it.
_TIMER = """
import os, subprocess, sys, time
started = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
assert process.stdout.readline()
print([time.perf_counter() - started, os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6])
"""


def cached_fasttext(training_data: Path, folder: Path) -> Any:
    """Return quantized fastText for these rows, and train it only if the folder lacks it."""
    data = read_data(training_data)
    rows = json.dumps([data.train.texts, data.train.labels]).encode()
    path = folder / f"{hashlib.sha256(rows).hexdigest()[:16]}.ftz"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        train_fasttext(read_data(training_data, split_seed=0))[0].save_model(str(path))
    return fasttext.load_model(str(path))


def sample(test_data: Path) -> list[str]:
    """Return evenly spaced test texts, of about `MOST_CHARS` characters in all at most."""
    data = read_data(test_data)
    texts = (data.test or data.train).texts
    return texts[:: 1 + sum(map(len, texts)) // MOST_CHARS]


def microseconds(model: str, peer: Any, texts: list[str], with_reader: bool) -> dict[str, float]:
    """Time each contender on the texts. The cascade is set to escalate a fifth of them."""
    cascade = Cascade.load(model)
    contenders: dict[str, Callable[[list[str]], list[str]]] = {
        "fastText": lambda some: [labels[0] for labels in peer.predict([*map(spaced, some)])[0]],
        "skim": lambda some: [result.label for result in cascade.predict(some, "skim")],
    }
    if with_reader:
        cascade = cascade.calibrate(texts, escalate=ESCALATED, unseen=True)
        contenders |= {
            "cascade": lambda some: [result.label for result in cascade.predict(some)],
            "reader": lambda some: [
                cascade.labels[i] for i in cascade.reader(some).argmax(1).tolist()
            ],
        }
    ways = {"batch": [texts], "one": [[text] for text in texts]}
    times: dict[str, list[float]] = {f"{name} {way}": [] for way in ways for name in contenders}
    for _ in range(ROUNDS):
        for key, seconds in times.items():
            name, way = key.split()
            started = time.process_time()
            for some in ways[way]:
                contenders[name](some)
            seconds.append(time.process_time() - started)
    return {key: statistics.median(seconds) / len(texts) * 1e6 for key, seconds in times.items()}


def cold_start(model: str, text: str, use: str) -> tuple[float, ...]:
    """Return the median seconds from starting `predict` to its answer, and its peak megabytes."""
    predict = [sys.executable, "-m", "keras_skim", "predict", model, "--use", use, "--", text]
    command = [sys.executable, "-c", _TIMER, *predict]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(COLD_STARTS)]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def main() -> None:
    """Print a Markdown table with a column a data set, and then the cold start."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("training_data", type=Path)
    parser.add_argument("test_data", nargs="+", type=Path)
    parser.add_argument("--with-reader", action="store_true", help="It takes an encoder minutes.")
    parser.add_argument("--out", type=Path, default=Path("runs/speed"))
    given = parser.parse_args()
    peer, samples = cached_fasttext(given.training_data, given.out), [*map(sample, given.test_data)]
    starts = {use: cold_start(given.model, samples[0][0], use) for use in ("skim", "reader")}

    os.environ["OMP_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    columns = [microseconds(given.model, peer, texts, given.with_reader) for texts in samples]
    rows = {f"{key}, µs a text": [f"{c[key]:.1f}" for c in columns] for key in columns[0]}
    ratios = {
        "Skim in batches, times fastText's texts a second": ("fastText batch", "skim batch"),
        "Skim one a call, times fastText's time": ("skim one", "fastText one"),
        "Cascade in batches, times the reader's speed": ("reader batch", "cascade batch"),
        "Cascade one a call, times the reader's speed": ("reader one", "cascade one"),
    }
    rows |= {
        title: [f"{c[a] / c[b]:.2f}" for c in columns]
        for title, (a, b) in ratios.items()
        if a in columns[0]
    }
    print(f"| | {' | '.join(path.name for path in given.test_data)} |")
    print("|---" * (len(columns) + 1) + "|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells)} |")
    for use, (seconds, megabytes) in starts.items():
        print(f"Cold start to the first answer, --use {use}: {seconds:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
