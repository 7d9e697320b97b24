"""From raw text to label on one thread, beside quantized fastText and the reader alone.

    python benchmarks/speed.py MODEL SHORT LONG

MODEL was trained on the data set SHORT, as fastText is here. Both answer the test texts of SHORT
and of LONG. fastText's time includes the lower-casing and the splitting of punctuation that it
needs. The contenders take turns, and each figure is the median of the rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers import spaced, train_fasttext

from keras_skim import Cascade
from keras_skim.data.sources import load
from keras_skim.data.splits import split

ROUNDS, MOST_CHARS, ESCALATED = 9, 1_300_000, 0.2
# A child's peak memory starts at its parent's size, so a small process in between starts it.
_TIMER = """
import os, subprocess, sys, time
started = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
assert process.stdout.readline()
print([time.perf_counter() - started, os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6])
"""


def microseconds(model: str, peer: Any, texts: list[str], skim_only: bool) -> dict[str, float]:
    """Time each contender on the texts, with the threshold set to escalate a fifth of them."""
    cascade = Cascade.load(model)
    cascade = cascade.calibrate(texts, escalate=ESCALATED, unseen=True)
    contenders: dict[str, Callable[[list[str]], list[str]]] = {
        "fastText": lambda some: [labels[0] for labels in peer.predict([*map(spaced, some)])[0]],
        "skim": lambda some: [result.label for result in cascade.predict(some, "skim")],
        "cascade": lambda some: [result.label for result in cascade.predict(some)],
        "reader": lambda some: [cascade.labels[i] for i in cascade.reader(some).argmax(1).tolist()],
    }
    if skim_only:
        del contenders["cascade"], contenders["reader"]
    ways = {"batch": [texts], "one": [[text] for text in texts]}
    times: dict[str, list[float]] = {f"{name} {way}": [] for way in ways for name in contenders}
    for _ in range(ROUNDS):
        for key, seconds in times.items():
            name, way = key.split()
            started = time.perf_counter()
            for some in ways[way]:
                contenders[name](some)
            seconds.append(time.perf_counter() - started)
    return {key: statistics.median(seconds) / len(texts) * 1e6 for key, seconds in times.items()}


def cold_start(model: str, text: str, use: str) -> tuple[float, ...]:
    """Return the median seconds from starting `predict` to its answer, and its peak megabytes."""
    predict = [sys.executable, "-m", "keras_skim", "predict", model, "--use", use, "--", text]
    command = [sys.executable, "-c", _TIMER, *predict]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(ROUNDS)]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def main() -> None:
    """Print a Markdown table with a column a data set, and then the cold start."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", nargs=2, type=Path)
    parser.add_argument("--skim-only", action="store_true", help="An encoder reads slowly.")
    given = parser.parse_args()
    sets = [split(load(path), seed=0) for path in given.data]
    peer, _ = train_fasttext(sets[0])
    starts = {
        use: cold_start(given.model, sets[0].test.texts[0], use) for use in ("skim", "reader")
    }

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    samples = [d.test.texts[:: 1 + sum(map(len, d.test.texts)) // MOST_CHARS] for d in sets]
    columns = [microseconds(given.model, peer, texts, given.skim_only) for texts in samples]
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
    print(f"| | {' | '.join(path.name for path in given.data)} |\n|---|---|---|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells)} |")
    for use, (seconds, megabytes) in starts.items():
        print(f"Cold start to the first answer, --use {use}: {seconds:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
