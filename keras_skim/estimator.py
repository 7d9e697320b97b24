"""The cascade as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from keras_skim.api import fit
from keras_skim.data.cells import as_cell
from keras_skim.errors import SkimError
from keras_skim.options import DEFAULT_LLM_LIMIT, Gate, Pooling, RecipeName, TextFunction, Use
from keras_skim.text.labels import LabelIndex


class SkimClassifier(ClassifierMixin, BaseEstimator):
    """Classifies raw texts. Its parameters are those of `keras_skim.fit`, and `use`.

    Args:
        use: `skim` escalates no text, and `reader` every one.

    Attributes:
        cascade_: The trained `Cascade`. `cascade_.save(path)` writes its folder.
        classes_: The labels as `y` had them, sorted. An `unknown` label is among them. For a
            multi-label `y` of zeros and ones, they are its columns' numbers.

    Example:
        cross_val_score(SkimClassifier(use="skim"), texts, labels, cv=3)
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
        unknown: str | int | None = None,
        reject: float | None = None,
        recall: Mapping[Any, float] | None = None,
        precision: Mapping[Any, float] | None = None,
        descriptions: Mapping[Any, str] | None = None,
        llm_url: str | None = None,
        llm_limit: int | None = DEFAULT_LLM_LIMIT,
    ) -> None:
        self.use, self.seed, self.recipe, self.vectors = use, seed, recipe, vectors
        self.pooling, self.gate, self.escalate, self.max_loss = pooling, gate, escalate, max_loss
        self.max_size, self.reader, self.teacher = max_size, reader, teacher
        self.unknown, self.reject, self.recall, self.precision = unknown, reject, recall, precision
        self.descriptions, self.llm_url, self.llm_limit = descriptions, llm_url, llm_limit

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """Train on texts, with a label for each or a row of zeros and ones."""
        if y is None:
            raise SkimError("SkimClassifier requires y to be passed, but the target y is None.")
        y = y.toarray() if sparse.issparse(y) else np.asarray(y)
        check_classification_targets(y)
        self.multilabel_ = type_of_target(y) == "multilabel-indicator"
        if self.multilabel_:
            classes = np.arange(y.shape[1])
            labels: Any = [np.flatnonzero(row).tolist() for row in y]
        else:
            classes = np.unique(labels := column_or_1d(y, warn=True))
        options = {name: value for name, value in self.get_params(False).items() if name != "use"}
        cascade = fit(
            _texts(X),
            labels,
            unlabelled=unlabelled,
            keep_label_case=True,
            label_separator="none",
            **options,
        )
        if self.unknown is not None and not self.multilabel_:
            classes = np.unique(np.append(classes, self.unknown))
        index = LabelIndex(cascade.labels)
        self.cascade_, self.classes_ = cascade, classes
        self._columns = [index.find(as_cell(label).strip()) for label in classes]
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
        flags = [[str(column) in result.labels for column in self.classes_] for result in results]
        return np.array(flags, int).reshape(-1, len(self.classes_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.one_d_array = tags.classifier_tags.multi_label = True
        return tags


def _texts(X: Any) -> Any:
    """Take the one column of a table, as a `ColumnTransformer` gives it."""
    return np.asarray(X, object)[:, 0] if getattr(X, "shape", (0,))[1:] == (1,) else X
