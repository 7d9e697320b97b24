"""Round the loop: train on a few rows, capture what a real client escalates, and train again.

    python benchmarks/traffic.py DATA_FOLDER banking77 hwu64 emotion [--plot FILE.png]

DATA_FOLDER has a folder for each name, and in `small/` a sample of its training rows. The other
training texts are the traffic of every round. Runs are kept in --out, so the benchmark resumes.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from training import timed_train

from keras_skim import Cascade, read_data

ESCALATE = "0.4"
BLUE, ORANGE, GREY = "#1f5fbf", "#d9560b", "#6b7280"


def send(model: Path, texts: list[str], capture: Path) -> None:
    """Answer the texts through a server that captures them."""
    command = [sys.executable, "-m", "keras_skim.serve", str(model), "--port", "0"]
    with subprocess.Popen([*command, "--capture", capture], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[-1].decode()
            with Cascade.load(model / "skim.tflite", address, deadline=3_600) as client:
                assert all(result.source != "fallback" for result in client.predict(texts))
        finally:
            server.terminate()


def rounds(folder: Path, name: str, count: int, out: Path) -> Iterator[dict[str, Any]]:
    """Yield the test figures of the first model, and of the one after each round."""
    rows = folder / "small" / f"{name}.csv"
    labelled = {text.casefold() for text in read_data(rows).train.texts}
    traffic = [
        text for text in read_data(folder / name).train.texts if text.casefold() not in labelled
    ]
    options, captured = ["--test", str(folder / name), "--escalate", ESCALATE], set()
    for number in range(count + 1):
        if number:
            if not (out / f"{name}-{number}" / "benchmark.json").exists():
                send(out / f"{name}-{number - 1}", traffic, out / f"{name}-capture-{number}")
            options += ["--unlabelled", str(out / f"{name}-capture-{number}")]
            for file in Path(options[-1]).glob("*.jsonl"):
                captured |= {json.loads(x)["text"] for x in file.read_bytes().splitlines() if x}
        run = timed_train(rows, out / f"{name}-{number}", *options)
        curve = np.array(run["curve"]["accuracy"])
        within = int(np.flatnonzero(curve >= curve[-1] - 0.01)[0])
        figures = {"skim": curve[0], "at 20": curve[20], "reader": curve[-1], "within": within}
        yield figures | {"captured": len(captured), "seconds": run["seconds"]}


def plot(runs: dict[str, list[dict[str, Any]]], path: Path) -> None:
    """Draw each set's accuracy by round, above the share that it must escalate."""
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    grid = figure.subplots(2, len(runs), sharex=True, squeeze=False, height_ratios=[3, 2])
    lines = {"reader": "All escalated", "at 20": "20% escalated", "skim": "On the device alone"}
    for (top, bottom), (name, own) in zip(grid.T, runs.items(), strict=True):
        for (key, label), colour in zip(lines.items(), (GREY, ORANGE, BLUE), strict=True):
            top.plot([100 * run[key] for run in own], "o-", color=colour, ms=4, label=label)
        bars = bottom.bar(
            range(len(own)), [run["within"] for run in own], 0.6, color=BLUE, alpha=0.5
        )
        bottom.bar_label(bars)
        bottom.set(xlabel="Rounds", xticks=range(len(own)), ylim=(0, 100))
        top.set_title(name, loc="left")
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].set_ylabel("Test accuracy, %")
    grid[1, 0].set_ylabel("% to escalate, to be\nwithin a point of all")
    figure.legend(
        *top.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.savefig(path, dpi=120)


def main() -> None:
    """Print a Markdown table with a row a round, and draw the plot if asked."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/traffic"))
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()
    titles = "Data | Round | Captured | Skim | 20% escalated | All | Within a point at | Training"
    print(f"| {titles} |\n{'|---' * 8}|")
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in given.names}
    for name, own in runs.items():
        for number, run in enumerate(rounds(given.folder, name, given.rounds, given.out)):
            own.append(run)
            scores = " | ".join(f"{100 * run[key]:.1f}" for key in ("skim", "at 20", "reader"))
            cost = f"{run['within']}% | {run['seconds']:.0f} s"
            print(f"| {name} | {number} | {run['captured']:,} | {scores} | {cost} |", flush=True)
    if given.plot:
        plot(runs, given.plot)


if __name__ == "__main__":
    main()
