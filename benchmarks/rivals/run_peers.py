"""Write the ten small sets' rows for the rivals, and train fastText and the SVM on them.

    python benchmarks/rivals/run_peers.py DATA_FOLDER RUNS

It runs in keras_skim's environment, with `benchmarks` on PYTHONPATH.
"""

import argparse
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fasttext
from encoders import ENGLISH, MULTILINGUAL
from peers import spaced, train_fasttext, train_svm
from runs import Predict, read, size_of, small_sets, write
from small_data import NOT_ENGLISH, SETS, peer_rows, small_set

from keras_skim import DataSet


def save_fasttext(data: DataSet, folder: Path) -> None:
    """Train and save quantized fastText."""
    train_fasttext(data)[0].save_model(str(folder / "model.ftz"))
    write(folder / "labels.json", {f"__label__{i}": name for i, name in enumerate(data.labels)})


def load_fasttext(folder: Path) -> Predict:
    """Open fastText. Its answers include the lower-casing and splitting that it needs."""
    model, names = fasttext.load_model(str(folder / "model.ftz")), read(folder / "labels.json")
    return lambda texts: [names[best] for (best,) in model.predict([*map(spaced, texts)])[0]]


def save_svm(data: DataSet, folder: Path) -> None:
    """Train and save the TF-IDF SVM."""
    (folder / "model.pickle").write_bytes(pickle.dumps(train_svm(data)))


def load_svm(folder: Path) -> Predict:
    """Open the TF-IDF SVM."""
    return pickle.loads((folder / "model.pickle").read_bytes()).predict


PEERS = {"fasttext": (save_fasttext, load_fasttext), "svm": (save_svm, load_svm)}


def train(peer: str, rows: DataSet, runs: Path, name: str) -> None:
    """Train one peer on one set, and write its figures."""
    (save, load), (data,), folder = PEERS[peer], small_sets(runs, [name]), runs / peer / name
    folder.mkdir(parents=True, exist_ok=True)
    started = time.process_time()
    save(rows, folder)
    seconds = time.process_time() - started
    accuracy = data.accuracy(load(folder)(data.test["text"]))
    figures = {"accuracy": accuracy, "bytes": size_of(folder), "seconds": seconds}
    write(folder.with_suffix(".json"), figures)


def main() -> None:
    """Write every set, and train each peer that has no result yet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", type=Path)
    given = parser.parse_args()
    for name in SETS:
        rows, test = small_set(given.folder, name)
        encoder = MULTILINGUAL if name in NOT_ENGLISH else ENGLISH
        record = {
            "encoder": encoder.name,
            "revision": encoder.revision,
            "prefix": encoder.prefix,
            "train": {"text": rows.texts, "label": rows.labels},
            "test": {"text": test.texts, "label": test.labels},
        }
        write(given.runs / "rows" / f"{name}.json", record)
        for peer in PEERS:
            if not (given.runs / peer / f"{name}.json").exists():
                splits = peer_rows(rows, test)
                # fastText needs the zeroed memory of a new process.
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    pool.submit(train, peer, splits, given.runs, name).result()


if __name__ == "__main__":
    main()
