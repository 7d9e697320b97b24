"""The folder of runs that the two environments share, and the clock that times every model.

rows/SET.json           a set's rows, and the encoder that keras_skim chooses for it
MODEL/SET/              a trained model
MODEL/SET.json          its test accuracy, its size and its training time
times/MODEL/SET.json    its time a text
"""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Predict = Callable[[list[str]], Any]
SETFIT_LIMIT = 180  # CPU seconds to tune the encoder on one set.
TIMED_TEXTS, LEAST_SECONDS = 100, 0.1


@dataclass(frozen=True)
class SmallSet:
    """One data set. `train` and `test` each have the columns `text` and `label`."""

    name: str
    encoder: str
    revision: str
    prefix: str
    train: dict[str, list[str]]
    test: dict[str, list[str]]

    def prefixed(self, texts: list[str]) -> list[str]:
        """Return the texts as the encoder's makers ask for them."""
        return [self.prefix + text for text in texts]

    def accuracy(self, answers: Any) -> float:
        """Return the share of the test rows that these answers get right."""
        right = [a == label for a, label in zip(answers, self.test["label"], strict=True)]
        return float(sum(right) / len(right))


def read(path: Path) -> dict[str, Any]:
    """Read a JSON file."""
    return json.loads(path.read_bytes())


def write(path: Path, record: dict[str, Any]) -> None:
    """Write a JSON file, and make its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record))


def small_sets(runs: Path, names: list[str] | None = None) -> Iterator[SmallSet]:
    """Yield the named sets, or all of them."""
    for name in names or sorted(path.stem for path in (runs / "rows").iterdir()):
        yield SmallSet(name, **read(runs / "rows" / f"{name}.json"))


def size_of(folder: Path) -> int:
    """Return the bytes of all the files in a folder."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def seconds_a_text(predict: Predict, data: SmallSet) -> dict[str, float]:
    """Return the CPU time from text to label, with one text a call and with all in one list."""
    texts = data.test["text"]
    texts = [texts[i * len(texts) // TIMED_TEXTS] for i in range(TIMED_TEXTS)]

    def timed(calls: list[list[str]]) -> float:
        rounds, started = 0, time.process_time()
        while (spent := time.process_time() - started) < LEAST_SECONDS:
            for call in calls:
                predict(call)
            rounds += 1
        return spent / rounds / len(texts)

    predict(data.train["text"][:32])  # The first call loads files and allocates memory.
    return {"one": timed([[text] for text in texts]), "list": timed([texts])}


def write_times(runs: Path, models: Callable[[SmallSet], dict[str, Predict]]) -> None:
    """Time each of a set's models, on every set."""
    for data in small_sets(runs):
        for name, predict in models(data).items():
            write(runs / "times" / name / f"{data.name}.json", seconds_a_text(predict, data))
