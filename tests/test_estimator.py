"""`SkimClassifier`, in scikit-learn's own tools."""

import pickle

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
    estimator_checks.check_estimator(SkimClassifier())
    assert set(vars(Options())) <= set(SkimClassifier().get_params())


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
    predicted = SkimClassifier().fit(TEXTS, y).predict(TEXTS)
    assert predicted.shape == y.shape
    assert np.mean(predicted == y) > 0.95
