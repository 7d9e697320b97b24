"""The classifiers that keras_skim is measured against.

A data set that has no validation rows is a small one, and all of its training rows are learned.
"""

import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from encoders import Encoder
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from keras_skim import DataSet, Rows, hold_out

Floats = NDArray[Any]
F1 = tuple[float, float]  # Macro-F1 and micro-F1.

# Lower-cased words, with each punctuation mark and each ideograph a word by itself.
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\S")
_FASTTEXT = {"wordNgrams": 2, "dim": 32, "thread": 1, "verbose": 0}


def quantized_fasttext(data: DataSet) -> dict[str, float]:
    """Return fastText's test accuracy, and the size of its file.

    On one thread, fastText leaves most of its table uninitialized. That takes the zeroed memory
    of a new process.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure_fasttext, data).result()


def fasttext_one_vs_all(data: DataSet) -> F1:
    """Return the test F1 of fastText with several labels a text, in a new process too."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure_one_vs_all, data).result()


def tfidf_regression(data: DataSet, balanced: bool) -> tuple[Floats, Floats]:
    """Fit logistic regression on TF-IDF, and return its validation and test probabilities."""
    model = LogisticRegression(C=3, class_weight="balanced" if balanced else None, max_iter=300)
    model = make_pipeline(_tfidf(), OneVsRestClassifier(model) if data.train.multilabel else model)
    model.fit(data.train.texts, data.train.truth(data.labels))
    return model.predict_proba(part(data.valid).texts), model.predict_proba(part(data.test).texts)


def at_best_threshold(data: DataSet, valid: Floats, test: Floats) -> F1:
    """Return the test F1 at the threshold with the best F1 on the validation rows."""
    return _f1(test > _best_threshold(data, valid)[1], part(data.test).flags(data.labels))


def _best_threshold(data: DataSet, valid: Floats) -> tuple[float, float]:
    flags, tried = part(data.valid).flags(data.labels), np.arange(1, 48) / 50
    return max((sum(_f1(valid > threshold, flags)), threshold) for threshold in tried)


def _f1(chosen: NDArray[np.bool_], flags: NDArray[np.bool_]) -> F1:
    """Labels that have no rows do not count toward macro-F1."""
    macro = f1_score(flags, chosen, labels=np.flatnonzero(flags.any(0)), average="macro")
    return macro, f1_score(flags, chosen, average="micro")


def _measure_one_vs_all(data: DataSet) -> F1:
    def scores(model: Any, rows: Rows) -> Floats:
        table = np.zeros((len(rows), len(data.labels)))
        answers = model.predict([*map(spaced, rows.texts)], k=-1)
        for row, names, chances in zip(table, *answers, strict=True):
            row[[int(name.removeprefix("__label__")) for name in names]] = chances
        return table

    with tempfile.TemporaryDirectory() as folder:
        source = _fasttext_file(Path(folder), data.train, data.labels)
        models = (
            fasttext.train_supervised(source, lr=rate, epoch=epochs, loss="ova", **_FASTTEXT)
            for rate, epochs in [(0.1, 25), (0.5, 5), (0.5, 25)]
        )
        best = max(models, key=lambda model: _best_threshold(data, scores(model, part(data.valid))))
    return at_best_threshold(data, scores(best, part(data.valid)), scores(best, part(data.test)))


def _fasttext_file(folder: Path, rows: Rows, labels: list[str]) -> str:
    rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
    marks = (" ".join(f"__label__{y}" for y in np.flatnonzero(row)) for row in rows.flags(labels))
    lines = (f"{mark} {spaced(text)}\n" for mark, text in zip(marks, rows.texts, strict=True))
    (folder / "train.txt").write_text("".join(lines), "utf-8")
    return str(folder / "train.txt")


def _tfidf() -> TfidfVectorizer:
    return TfidfVectorizer(token_pattern=_WORD.pattern, ngram_range=(1, 2), sublinear_tf=True)


def _measure_fasttext(data: DataSet) -> dict[str, float]:
    model, size = train_fasttext(data)
    return {"accuracy": _accuracy(model, part(data.test), data.labels), "bytes": size}


def train_fasttext(data: DataSet) -> tuple[Any, int]:
    """Train fastText with bigrams, choose its rate and epochs on validation, and quantize it."""
    with tempfile.TemporaryDirectory() as folder:
        source, saved = Path(folder, "train.txt"), Path(folder, "model.ftz")

        def fit(rows: Rows, setting: tuple[float, int]) -> Any:
            return fasttext.train_supervised(
                _fasttext_file(Path(folder), rows, data.labels),
                lr=setting[0],
                epoch=setting[1],
                bucket=2_000_000 if data.valid else 400_000,
                **_FASTTEXT,
            )

        grid = [(0.1, 5), (0.5, 5), (0.5, 25), (1.0, 50), *[(1.0, 200)] * (not data.valid)]
        model = _best(fit, grid, lambda model, rows: _accuracy(model, rows, data.labels), data)
        model.quantize(str(source), qnorm=True, retrain=True, cutoff=50_000, thread=1, verbose=0)
        model.save_model(str(saved))
        return model, saved.stat().st_size


def tfidf_svm(data: DataSet) -> dict[str, float]:
    """Return the SVM's test accuracy."""
    return {"accuracy": train_svm(data).score(part(data.test).texts, part(data.test).labels)}


def train_svm(data: DataSet) -> Any:
    """Train a linear SVM on TF-IDF words and bigrams, and choose its C on validation."""

    def fit(rows: Rows, c: float) -> Any:
        return make_pipeline(_tfidf(), LinearSVC(C=c, random_state=0)).fit(rows.texts, rows.labels)

    def score(model: Any, rows: Rows) -> float:
        return model.score(rows.texts, rows.labels)

    return _best(fit, [0.3, 1, 3], score, data)


def encoder_regression(data: DataSet, encoder: Encoder) -> dict[str, float]:
    """Train logistic regression on an encoder's mean state."""
    from onnx_peer import OnnxEncoder

    texts = data.train.texts + part(data.test).texts
    means = OnnxEncoder(encoder)(texts)
    state = dict(zip(texts, means, strict=True))

    def fit(rows: Rows, c: float) -> Any:
        model = make_pipeline(StandardScaler(), LogisticRegression(C=c, max_iter=500))
        return model.fit([state[text] for text in rows.texts], rows.labels)

    def score(model: Any, rows: Rows) -> float:
        return model.score([state[text] for text in rows.texts], rows.labels)

    return {"accuracy": score(_best(fit, [0.003, 0.03, 0.3], score, data), part(data.test))}


def _best(
    fit: Callable[[Rows, Any], Any],
    grid: list[Any],
    score: Callable[[Any, Rows], float],
    data: DataSet,
) -> Any:
    """Choose a setting on validation rows. A small set lends a fifth, and then all of it trains."""
    if data.valid:
        return max(
            (fit(_examples(data), s) for s in grid), key=lambda m: score(m, part(data.valid))
        )
    train, valid = hold_out(data.train, len(data.train) / 5, seed=0)
    return fit(data.train, max(grid, key=lambda setting: score(fit(train, setting), valid)))


def _examples(data: DataSet) -> Rows:
    """Return the training rows, or a treebank's distinct phrases that are in no held-out row."""
    held = {text.casefold() for text in (part(data.valid) + part(data.test)).texts}
    pairs = (zip(rows.texts, rows.labels, strict=True) for rows in data.phrases.values())
    found = {text: label for own in pairs for text, label in own if text.casefold() not in held}
    return Rows([*found], [*found.values()]) or data.train


def part(rows: Rows | None) -> Rows:
    """Return a part that the data set must have."""
    assert rows is not None
    return rows


def spaced(text: str) -> str:
    """Write a text as fastText needs it."""
    return " ".join(_WORD.findall(text.lower()))


def _accuracy(model: Any, rows: Rows, labels: list[str]) -> float:
    answers, _ = model.predict([spaced(text) for text in rows.texts])
    ids = [int(answer[0].removeprefix("__label__")) for answer in answers]
    return float(np.mean(ids == rows.truth(labels)))
