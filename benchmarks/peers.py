"""The classifiers that keras_skim is measured against."""

import re
import tempfile
from pathlib import Path

import fasttext
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits

# Lower-cased words, with each punctuation mark and each ideograph a word by itself.
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\S")


def quantized_fasttext(data: Splits) -> dict[str, float]:
    """Return fastText's test accuracy, and the size of its file."""
    model, size = train_fasttext(data)
    return {"accuracy": _accuracy(model, data.test, data.labels), "bytes": size}


def train_fasttext(data: Splits) -> tuple[fasttext.FastText._FastText, int]:
    """Train fastText with bigrams, choose its rate and epochs on validation, and quantize it."""
    examples = data.examples()
    examples = examples.take(np.random.default_rng(0).permutation(len(examples)))
    lines = zip(examples.label_ids(data.labels), map(spaced, examples.texts), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        source, saved = Path(folder, "train.txt"), Path(folder, "model.ftz")
        source.write_text("".join(f"__label__{label} {text}\n" for label, text in lines), "utf-8")
        fixed = {"wordNgrams": 2, "dim": 32, "thread": 1, "verbose": 0}
        candidates = (
            fasttext.train_supervised(str(source), lr=rate, epoch=epochs, **fixed)
            for rate, epochs in ((0.1, 5), (0.5, 5), (0.5, 25), (1.0, 50))
        )
        model = max(candidates, key=lambda model: _accuracy(model, data.valid, data.labels))
        model.quantize(str(source), qnorm=True, retrain=True, cutoff=50_000, thread=1, verbose=0)
        model.save_model(str(saved))
        return model, saved.stat().st_size


def tfidf_svm(data: Splits) -> dict[str, float]:
    """Train a linear SVM on TF-IDF words and bigrams, and choose its C on validation."""
    examples = data.examples()
    words = TfidfVectorizer(token_pattern=_WORD.pattern, ngram_range=(1, 2), sublinear_tf=True)
    features = words.fit_transform(examples.texts)
    candidates = (
        make_pipeline(words, LinearSVC(C=c, random_state=0).fit(features, examples.labels))
        for c in (0.3, 1, 3)
    )
    model = max(candidates, key=lambda model: model.score(data.valid.texts, data.valid.labels))
    return {"accuracy": model.score(data.test.texts, data.test.labels)}


def spaced(text: str) -> str:
    """Write a text as fastText needs it."""
    return " ".join(_WORD.findall(text.lower()))


def _accuracy(model: fasttext.FastText._FastText, rows: Rows, labels: list[str]) -> float:
    answers, _ = model.predict([spaced(text) for text in rows.texts])
    ids = [int(answer[0].removeprefix("__label__")) for answer in answers]
    return float(np.mean(ids == rows.label_ids(labels)))
