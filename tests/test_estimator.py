"""`SkimClassifier`, in scikit-learn's own tools."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from conftest import toy_rows
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks

from keras_skim import SkimClassifier
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sources import from_columns
from keras_skim.options import Options

pytestmark = pytest.mark.usefixtures("tiny")
TEXTS, LABELS = toy_rows(120)


@pytest.mark.parametrize(
    "check",
    [  # The others make up tables of numbers.
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
        "check_requires_y_none",
    ],
)
def test_it_passes_the_checks_that_apply_to_text(check):
    getattr(estimator_checks, check)("SkimClassifier", SkimClassifier())


def test_it_has_every_option_of_fit():
    options, parameters = vars(Options()), SkimClassifier().get_params()
    assert set(options) <= set(parameters)
    assert all(
        parameters[name] == (default if default != {} else None)
        for name, default in options.items()
    )


@pytest.mark.parametrize(
    ("classes", "unknown"),
    [
        (["__label__a", "__label__b", "__label__c"], None),
        (["a", " a", "NA"], "other"),
        (["1", "1.0", ""], None),
        (["[]", "a|b", "ａ"], None),
        ([3, 1, 2], "other"),
        ([3, 1, 2], -1),
        ([3.0, 1.0, 2.0], 2),
    ],
)
def test_it_gives_back_the_users_own_labels(classes, unknown, monkeypatch):
    def fit(texts, labels, keep_label_case, label_separator, unknown, recall, **_):
        """Clean the labels as training does, and then remember the rows."""
        reading = ReadOptions(keep_label_case=keep_label_case, label_separator=label_separator)
        rows = from_columns(texts, labels, reading).train
        names = [*dict.fromkeys([*sorted(rows.counts()), *filter(None, [unknown])])]
        assert list(recall) == [rows.labels[0]]
        return SimpleNamespace(labels=names, predict_proba=lambda *_: rows.flags(names) * 1.0)

    monkeypatch.setattr("keras_skim.estimator.fit", fit)
    texts, y = TEXTS[:6], classes * 2
    model = SkimClassifier(unknown=unknown, recall={classes[0]: 0.9}).fit(texts, y)
    predicted = model.predict(texts).tolist()
    assert [(type(x), x) for x in predicted] == [(type(x), x) for x in y]
    assert set(model.classes_) == {*classes, *filter(None, [unknown])}
    assert model.score(texts, y) == 1


def test_in_a_pipeline_it_keeps_the_type_of_the_labels_and_survives_pickling():
    table, y = (
        pd.DataFrame({"id": range(120), "text": TEXTS}),
        np.array([{"blame": 10, "praise": 2}.get(x, -1) for x in LABELS]),
    )
    column = ColumnTransformer([("text", "passthrough", ["text"])])
    pipeline = Pipeline([("column", column), ("skim", SkimClassifier(escalate=0.2))]).fit(table, y)
    assert pipeline.classes_.tolist() == [-1, 2, 10]
    assert pipeline.score(table, y) > 0.8
    scores = pipeline.predict_proba(table)
    assert (pipeline.classes_[scores.argmax(1)] == pipeline.predict(table)).all()
    assert pickle.loads(pickle.dumps(pipeline)).predict_proba(table) == pytest.approx(scores)
    with pytest.raises(NotFittedError):
        clone(pipeline["skim"]).predict(TEXTS)


def test_it_is_cross_validated_and_searched():
    halves = [(np.arange(80), np.arange(80, 120))]
    search = GridSearchCV(
        SkimClassifier(), {"use": ["skim"]}, cv=halves, refit=False, error_score="raise"
    )
    (score,) = cross_val_score(
        SkimClassifier(use="skim"), TEXTS, LABELS, cv=halves, error_score="raise"
    )
    assert search.fit(TEXTS, LABELS).best_score_ == score > 0.6


def test_a_table_of_zeros_and_ones_gives_several_labels():
    y = np.array([["map" in text, "?" in text, False] for text in TEXTS], int)
    model = SkimClassifier().fit(TEXTS, pd.DataFrame(y, columns=["maps", "asks", "never"]))
    predicted = model.predict(TEXTS)
    assert (model.cascade_.labels, [*model.classes_]) == (
        ["asks", "maps"],
        ["maps", "asks", "never"],
    )
    assert predicted.shape == y.shape
    assert np.mean(predicted == y) > 0.95
