"""The cascade as a scikit-learn estimator."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from keras_skim.api import fit
from keras_skim.data.cells import as_cell
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sources import from_columns
from keras_skim.errors import SkimError
from keras_skim.options import DEFAULT_LLM_LIMIT, Gate, Pooling, RecipeName, TextFunction, Use
from keras_skim.text.labels import LabelIndex

_AS_WRITTEN: dict[str, Any] = {"keep_label_case": True, "label_separator": "none"}


class SkimClassifier(ClassifierMixin, BaseEstimator):
    """Classifies raw texts. Its parameters are those of `keras_skim.fit`, and `use`.

    Args:
        use: `skim` escalates no text, and `reader` every one.

    Attributes:
        cascade_: The trained `Cascade`. `cascade_.save(path)` writes its folder.
        classes_: The labels as `y` had them, sorted. An `unknown` label is among them. For a
            multi-label `y` of zeros and ones, they are its columns' numbers or names.
    """

    def __init__(
        self,
        *,
        use: Use = "cascade",
        seed: int = 0,
        recipe: RecipeName = "default",
        vectors: str | None = None,
        pooling: Pooling | None = None,
        gate: Gate | None = None,
        escalate: float | None = None,
        max_loss: float | None = None,
        max_size: int | str | None = None,
        reader: str | TextFunction = "auto",
        teacher: str | TextFunction | None = None,
        synthetic: int | None = None,
        generator: str = "local",
        unknown: str | int | None = None,
        reject: float | None = None,
        recall: Mapping[Any, float] | None = None,
        precision: Mapping[Any, float] | None = None,
        descriptions: Mapping[Any, str] | None = None,
        llm_url: str | None = None,
        llm_limit: int | None = DEFAULT_LLM_LIMIT,
        llm_share: float | None = None,
        model_labelled: bool = False,
    ) -> None:
        self.use, self.seed, self.recipe, self.vectors = use, seed, recipe, vectors
        self.pooling, self.gate, self.escalate, self.max_loss = pooling, gate, escalate, max_loss
        self.max_size, self.reader, self.teacher = max_size, reader, teacher
        self.unknown, self.reject, self.recall, self.precision = unknown, reject, recall, precision
        self.synthetic, self.generator = synthetic, generator
        self.descriptions, self.llm_url, self.llm_limit = descriptions, llm_url, llm_limit
        self.llm_share, self.model_labelled = llm_share, model_labelled

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """Train on texts, with a label for each or a row of zeros and ones."""
        if y is None:
            raise SkimError("SkimClassifier requires y to be passed, but the target y is None.")
        columns = getattr(y, "columns", None)
        y = y.toarray() if sparse.issparse(y) else np.asarray(y)
        check_classification_targets(y)
        self.multilabel_ = type_of_target(y) == "multilabel-indicator"
        if self.multilabel_:
            classes = np.arange(y.shape[1]) if columns is None else np.asarray(columns)
        else:
            classes, codes = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        names = _names(classes)
        if self.multilabel_:
            labels: Any = [[names[i] for i in np.flatnonzero(row)] for row in y]
        else:
            labels = [names[code] for code in codes]
        name_of = dict(zip(map(as_cell, classes), names, strict=True))
        options = {key: _renamed(key, x, name_of) for key, x in self.get_params(False).items()}
        del options["use"]
        cascade = fit(_texts(X), labels, unlabelled=unlabelled, **_AS_WRITTEN, **options)
        if self.unknown is not None and not self.multilabel_ and options["unknown"] not in names:
            classes, names = _with_class(classes, names, self.unknown)
        index = LabelIndex(cascade.labels)
        self.cascade_, self.classes_, self._names = cascade, classes, names
        self._columns = [index.find(name) for name in names]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a probability for each of `classes_`."""
        check_is_fitted(self)
        scores = self.cascade_.predict_proba(_texts(X), self.use).astype(np.float64)
        padded = np.pad(scores, ((0, 0), (0, 1)))  # A class with no usable row gets zeros.
        scores = padded[:, [-1 if column is None else column for column in self._columns]]
        return scores if self.multilabel_ else scores / scores.sum(1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each text's label, or its row of zeros and ones."""
        check_is_fitted(self)
        if not self.multilabel_:
            return self.classes_[self.predict_proba(X).argmax(1)]
        results = self.cascade_.predict(_texts(X), self.use)
        flags = [[name in result.labels for name in self._names] for result in results]
        return np.array(flags, int).reshape(-1, len(self.classes_))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. Unlike `accuracy_score`, it takes numbers beside a word."""
        y = y.toarray() if sparse.issparse(y) else np.asarray(y, object)
        predicted = self.predict(X)
        right = (predicted == y.reshape(predicted.shape)).reshape(len(predicted), -1).all(1)
        return float(np.average(right, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.one_d_array = tags.classifier_tags.multi_label = True
        return tags


def _texts(X: Any) -> Any:
    """Take the one column of a table, as a `ColumnTransformer` gives it."""
    return np.asarray(X, object)[:, 0] if getattr(X, "shape", (0,))[1:] == (1,) else X


def _names(classes: NDArray[Any]) -> list[str]:
    """Give each class its name in the cascade, and number them if training would merge some."""
    cells = [as_cell(label) for label in classes]
    texts = [str(number) for number in range(len(cells))]
    with suppress(SkimError):
        read = from_columns(texts, cells, ReadOptions(**_AS_WRITTEN)).train
        if len(read.counts()) == len(read) == len(cells) and "[]" not in cells:
            return [str(label) for label in read.labels]
    return [f"{number} {cell}".strip() for number, cell in enumerate(cells)]


def _renamed(option: str, value: Any, name_of: dict[str, str]) -> Any:
    """Spell the labels in an option as the cascade does."""
    if option in ("recall", "precision", "descriptions") and isinstance(value, Mapping):
        return {name_of.get(as_cell(label), label): x for label, x in value.items()}
    if option == "unknown" and value is not None:
        return name_of.get(as_cell(value), as_cell(value))
    return value


def _with_class(classes: NDArray[Any], names: list[str], unknown: Any) -> tuple[Any, list[str]]:
    """Add the unknown label. NumPy would turn numbers into strings beside a word."""
    names = [*names, as_cell(unknown)]
    if isinstance(unknown, str) != isinstance(classes[0], str) or classes.dtype == bool:
        return np.array([*classes.tolist(), unknown], object), names
    order = np.argsort(classes := np.append(classes, unknown))
    return classes[order], [names[i] for i in order]
