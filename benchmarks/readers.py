"""Test accuracy with transformer readers and teachers, and a plot of the trade-off.

    python benchmarks/readers.py SST BANKING77 UNLABELLED [--plot FILE.png]

SST and BANKING77 are folders with train and test files. UNLABELLED is a file of film reviews. Runs
are kept in --out, so an interrupted benchmark resumes.
"""

import argparse
from pathlib import Path
from typing import Any

from accuracy import peer_figures
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from training import timed_train

READY = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def plot(curves: dict[str, dict[str, Any]], fasttext: float, path: Path) -> None:
    """Draw each run's accuracy against the share escalated, and mark a fifth."""
    figure = Figure((7.2, 3.9), layout="constrained")
    axes = figure.subplots()
    for (name, run), colour in zip(curves.items(), ("#0b5cad", "#c25700", "#57606a"), strict=True):
        shares, accuracy = run["curve"]["share"], run["curve"]["accuracy"]
        axes.plot(shares, accuracy, color=colour, linewidth=2)
        axes.plot(0.2, accuracy[20], "o", color=colour)
        marks: dict[str, Any] = {"textcoords": "offset points", "color": colour}
        top = accuracy[20] == max(other["curve"]["accuracy"][20] for other in curves.values())
        axes.annotate(
            f"{accuracy[20]:.1%}", (0.2, accuracy[20]), (-32, 6) if top else (6, -13), **marks
        )
        axes.annotate(
            f"{name} (skim {run['bytes']['skim'] / 1e6:.1f} MB)",
            (1, accuracy[-1]),
            (0, 5),
            ha="right",
            **marks,
        )
    axes.axhline(fasttext, color="black", linestyle=":")
    axes.annotate(
        "Quantized fastText", (1, fasttext), (0, 5), textcoords="offset points", ha="right"
    )
    axes.set(xlim=(0, 1), xlabel="Texts sent to the reader", ylabel="SST test accuracy")
    axes.margins(y=0.1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.savefig(path, dpi=130)


def main() -> None:
    """Print a Markdown table with a row a run."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("sst", "banking77", "unlabelled"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()

    more = f"--unlabelled={given.unlabelled}"
    plans: dict[str, Any] = {
        "sst-distilbert": (given.sst, f"--reader={READY}", more, "--max-size=1MB"),
        "sst-taught-bilstm": (given.sst, f"--teacher={READY}", more),
        "banking77-minilm": (given.banking77, f"--reader={ENCODER}"),
    }
    titles = ["Run", "Skim", "At 20%", "At the threshold", "All", "Reader alone", "AUC", "Training"]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    runs = {}
    for name, (data, *options) in plans.items():
        run = runs[name] = timed_train(data, given.out / name, "--escalate=0.2", *options)
        accuracy, megabytes = run["accuracy"], {n: b / 1e6 for n, b in run["bytes"].items()}
        cells = [
            f"{accuracy['skim']:.2%} ({megabytes['skim']:.2f} MB)",
            f"{run['curve']['accuracy'][20]:.2%}",
            f"{accuracy['cascade']:.2%} at {run['escalated']:.1%}",
            f"{accuracy['reader']:.2%}",
            f"{accuracy['reader_alone']:.2%} ({megabytes['reader']:.0f} MB)",
            f"{run['auc']['gate'] * 100:.2f}",
            f"{run['seconds']:.0f} s, {run['peak_bytes'] / 1e9:.1f} GB",
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if given.plot:
        curves = {
            "DistilBERT reads and teaches": runs["sst-distilbert"],
            "A BiLSTM reads, DistilBERT teaches": runs["sst-taught-bilstm"],
            "The defaults": timed_train(given.sst, given.out / f"{given.sst.name}-2MB-0"),
        }
        plot(curves, peer_figures(given.sst, 0, given.out)[0]["accuracy"], given.plot)


if __name__ == "__main__":
    main()
