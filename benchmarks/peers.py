"""The classifiers that keras_skim is measured against."""

import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, hold_out
from keras_skim.pretrained.encoders import choose_encoder

# Lower-cased words, with each punctuation mark and each ideograph a word by itself.
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\S")


def quantized_fasttext(data: Splits) -> dict[str, float]:
    """Return fastText's test accuracy, and the size of its file.

    On one thread, fastText leaves most of its table uninitialized. That takes the zeroed memory
    of a new process.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure_fasttext, data).result()


def _measure_fasttext(data: Splits) -> dict[str, float]:
    model, size = train_fasttext(data)
    return {"accuracy": _accuracy(model, data.test, data.labels), "bytes": size}


def train_fasttext(data: Splits) -> tuple[Any, int]:
    """Train fastText with bigrams, choose its rate and epochs on validation, and quantize it."""
    with tempfile.TemporaryDirectory() as folder:
        source, saved = Path(folder, "train.txt"), Path(folder, "model.ftz")

        def fit(rows: Rows, setting: tuple[float, int]) -> Any:
            rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
            lines = zip(rows.truth(data.labels), map(spaced, rows.texts), strict=True)
            source.write_text("".join(f"__label__{y} {text}\n" for y, text in lines), "utf-8")
            buckets = 400_000 if data.folded else 2_000_000
            fixed = {"wordNgrams": 2, "dim": 32, "bucket": buckets, "thread": 1, "verbose": 0}
            return fasttext.train_supervised(str(source), lr=setting[0], epoch=setting[1], **fixed)

        grid = [(0.1, 5), (0.5, 5), (0.5, 25), (1.0, 50), *[(1.0, 200)] * data.folded]
        model = _best(fit, grid, lambda model, rows: _accuracy(model, rows, data.labels), data)
        model.quantize(str(source), qnorm=True, retrain=True, cutoff=50_000, thread=1, verbose=0)
        model.save_model(str(saved))
        return model, saved.stat().st_size


def tfidf_svm(data: Splits) -> dict[str, float]:
    """Train a linear SVM on TF-IDF words and bigrams, and choose its C on validation."""

    def fit(rows: Rows, c: float) -> Any:
        words = TfidfVectorizer(token_pattern=_WORD.pattern, ngram_range=(1, 2), sublinear_tf=True)
        return make_pipeline(words, LinearSVC(C=c, random_state=0)).fit(rows.texts, rows.labels)

    def score(model: Any, rows: Rows) -> float:
        return model.score(rows.texts, rows.labels)

    return {"accuracy": score(_best(fit, [0.3, 1, 3], score, data), data.test)}


def encoder_regression(data: Splits) -> dict[str, float]:
    """Train logistic regression on the mean state of the encoder that `--reader auto` picks."""
    from keras_skim.training.encoder import Encoder

    texts = (data.train + data.valid + data.test).texts
    means = np.hsplit(Encoder(choose_encoder(data.train.texts)[0]).encode(texts).means, 2)[1]
    state = dict(zip(texts, means, strict=True))

    def fit(rows: Rows, c: float) -> Any:
        model = make_pipeline(StandardScaler(), LogisticRegression(C=c, max_iter=500))
        return model.fit([state[text] for text in rows.texts], rows.labels)

    def score(model: Any, rows: Rows) -> float:
        return model.score([state[text] for text in rows.texts], rows.labels)

    return {"accuracy": score(_best(fit, [0.003, 0.03, 0.3], score, data), data.test)}


def _best(
    fit: Callable[[Rows, Any], Any],
    grid: list[Any],
    score: Callable[[Any, Rows], float],
    data: Splits,
) -> Any:
    """Choose a setting on validation rows. A small set lends a fifth, and then all of it trains."""
    if not data.folded:
        return max((fit(data.examples(), s) for s in grid), key=lambda m: score(m, data.valid))
    train, valid = hold_out(data.train, len(data.train) / 5, seed=0)
    return fit(data.train, max(grid, key=lambda setting: score(fit(train, setting), valid)))


def spaced(text: str) -> str:
    """Write a text as fastText needs it."""
    return " ".join(_WORD.findall(text.lower()))


def _accuracy(model: Any, rows: Rows, labels: list[str]) -> float:
    answers, _ = model.predict([spaced(text) for text in rows.texts])
    ids = [int(answer[0].removeprefix("__label__")) for answer in answers]
    return float(np.mean(ids == rows.truth(labels)))
