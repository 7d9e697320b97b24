"""Test accuracy from a few hundred rows, beside fastText, a TF-IDF SVM and the bare encoder.

    python benchmarks/small_data.py DATA_FOLDER [--seeds 3] [--plot FILE.png]

DATA_FOLDER has a folder for each of `SETS`, and in `small/` a sample of the larger ones' training
rows. Test rows with a label that training lacks are left out. Runs are kept in --out, so an
interrupted benchmark resumes.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from encoders import encoder_of
from matplotlib.figure import Figure

import keras_skim
from keras_skim import DataSet, Rows, read_data

SETS = ["banking77", "hwu64", "hint3_curekart", "sst", "emotion", "trec"]
NOT_ENGLISH = ["waimai", "ru_chatbot", "hi_sib200", "es_tweets"]
SETS += NOT_ENGLISH
OURS = ["Skim", "20% escalated", "All escalated"]
ROWS_A_LABEL = (3, 5, 10, 20, 30)


def small_set(folder: Path, name: str) -> tuple[Rows, Rows]:
    """Return a set's few training rows, and those of its test rows whose label they have."""
    whole, sample = read_data(folder / name), folder / "small" / f"{name}.csv"
    train, test = (read_data(sample) if sample.exists() else whole).train, whole.test or whole.train
    known = set(train.labels)
    return train, test.take(row for row, label in enumerate(test.labels) if label in known)


def peer_rows(train: Rows, test: Rows) -> DataSet:
    """Leave out the training rows that are test rows too, as `fit` does when it has both."""
    held = {text.casefold() for text in test.texts}
    kept = (row for row, text in enumerate(train.texts) if text.casefold() not in held)
    return DataSet(train.take(kept), test=test)


def measure(train: Rows, test: Rows, seed: int, model: Path, peers: bool) -> dict[str, float]:
    """Return one run's accuracies, and keep its model. The peers are measured with seed 0 alone."""
    if not (kept := model.with_suffix(".json")).exists():
        started = time.process_time()
        cascade = keras_skim.fit(train.texts, train.labels, seed=seed)
        seconds = time.process_time() - started
        cascade.save(model)
        reported = json.loads((model / "report.json").read_bytes())["accuracy"]
        figures = cascade.evaluate(test.texts, test.labels).figures
        accuracy = figures["accuracy"]
        ours = [accuracy["skim"], figures["curve"]["accuracy"][20], accuracy["reader"]]
        run = dict(zip(OURS, ours, strict=True))
        run |= {"Default threshold": accuracy["cascade"], "which escalates": figures["escalated"]}
        run |= {"Reported: skim": reported["skim"], "Reported: all": reported["reader"]}
        if peers and seed == 0:
            from peers import encoder_regression, quantized_fasttext, tfidf_svm

            rows = peer_rows(train, test)
            fits: dict[str, Callable[[DataSet], dict[str, float]]] = {
                "fastText": quantized_fasttext,
                "SVM": tfidf_svm,
                "Encoder + LR": partial(encoder_regression, encoder=encoder_of(cascade)),
            }
            run |= {name: peer(rows)["accuracy"] for name, peer in fits.items()}
        kept.write_text(json.dumps(run | {"seconds": seconds}))
    return json.loads(kept.read_bytes())


def table(folder: Path, names: list[str], seeds: int, out: Path, peers: bool) -> None:
    """Print a Markdown table with a row a data set, and their mean."""
    rows = {}
    for name in names:
        train, test = small_set(folder, name)
        runs = [measure(train, test, seed, out / f"{name}-{seed}", peers) for seed in range(seeds)]
        titles = [title for title in runs[0] if title != "seconds"]
        rows[f"{name}, {len(train)}"] = [np.mean([r[t] for r in runs if t in r]) for t in titles]
    rows["Mean"] = list(np.mean(list(rows.values()), 0))
    print(f"| Data, rows | {' | '.join(titles)} |\n|---{'|---' * len(titles)}|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(f'{100 * cell:.1f}' for cell in cells)} |")


def plot(folder: Path, out: Path, path: Path) -> None:
    """Draw accuracy on Banking77 against the rows a label."""
    data, runs = read_data(folder / "banking77"), []
    order = np.random.default_rng(0).permutation(len(data.train)).tolist()
    for most in ROWS_A_LABEL:
        taken, chosen = Counter[str](), []
        for row in order:
            taken[label := data.train.labels[row]] += 1
            chosen += [row] * (taken[label] <= most)
        kept = out / f"banking77-{most}-a-label"
        runs.append(measure(data.train.take(chosen), data.test or data.train, 0, kept, True))
    lines = {
        "All escalated": ("keras_skim, all escalated", "#08519c", "-"),
        "20% escalated": ("keras_skim, 20% escalated", "#3182bd", "-"),
        "Skim": ("keras_skim, on the device alone", "#6baed6", "-"),
        "Encoder + LR": ("The same encoder + logistic regression", "#555555", ":"),
        "SVM": ("TF-IDF SVM", "#e6550d", "--"),
        "fastText": ("Quantized fastText", "#31a354", "--"),
    }
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for key, (label, colour, style) in lines.items():
        heights = [100 * run[key] for run in runs]
        axes.plot(ROWS_A_LABEL, heights, style, color=colour, marker="o", ms=4, label=label)
    axes.set(xscale="log", xlabel="Training rows a label", ylabel="Test accuracy, %")
    axes.set_title("Banking77: 77 intents", loc="left")
    axes.set_xticks(ROWS_A_LABEL, map(str, ROWS_A_LABEL))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=120)


def main() -> None:
    """Print the table, and draw the plot if asked."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/small_data"))
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--no-peers", action="store_true")
    given = parser.parse_args()
    table(given.folder, given.sets, given.seeds, given.out, not given.no_peers)
    if given.plot:
        plot(given.folder, given.out, given.plot)


if __name__ == "__main__":
    main()
