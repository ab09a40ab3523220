import doctest
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from lti_grader.fuzzy import ForestRanker, FuzzyArray, FuzzyRankSelector, NMICRegressor


@pytest.fixture
def data():
    frame = pd.DataFrame(np.random.default_rng(0).random((90, 5)), columns=list("abcde"))
    return FuzzyArray.from_intervals(frame - 0.05, frame + 0.05), (frame.b - frame.e).to_numpy()


@parametrize_with_checks([NMICRegressor(), FuzzyRankSelector(2), ForestRanker()])
def test_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [NMICRegressor(), FuzzyRankSelector(2)])
def test_data_frame_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_a_grid_search_keeps_the_data_fuzzy_and_named(data):
    X, y = data
    pipeline = make_pipeline(FuzzyRankSelector(random_state=0), NMICRegressor(0))
    search = GridSearchCV(pipeline, {"fuzzyrankselector__n_features_to_select": [1, 2]}, cv=3).fit(X, y)
    selector, rules = search.best_estimator_
    assert rules.feature_names_in_.tolist() == selector.get_feature_names_out().tolist() == ["b", "e"]
    low, high = rules.predict_fuzzy(selector.transform(X)).cut(1)
    assert np.all((low < high) & (low <= search.predict(X)) & (search.predict(X) <= high))


def test_fuzzy_targets_can_be_split_and_cross_validated(data):
    X, y = data
    marks = FuzzyArray.from_intervals(y - 0.1, y + 0.1)
    assert all(isinstance(part, FuzzyArray) for part in train_test_split(X, marks))
    assert cross_val_score(NMICRegressor(0), X, marks, cv=3).min() > 0.95


def test_a_crisp_estimator_sees_the_centre_points(data):
    X, y = data
    pipeline = make_pipeline(FuzzyRankSelector(2, random_state=0), LinearRegression())
    np.testing.assert_allclose(cross_val_predict(pipeline, X, y, cv=3), y, atol=1e-9)


@pytest.mark.parametrize(("columns", "cause"), [(list("edcba"), "feature names"), (["a"], "expecting 5")])
def test_a_fuzzy_array_with_other_columns_is_refused(data, columns, cause):
    X, y = data
    with pytest.raises(ValueError, match=cause):
        NMICRegressor(0).fit(X, y).predict(X[columns])


@pytest.mark.parametrize("module", ["aggregation", "array", "membership", "nmic", "selector"])
def test_docstring_examples_run(module):
    results = doctest.testmod(import_module(f"lti_grader.fuzzy.{module}"))
    assert results.attempted
    assert not results.failed


def test_the_manuals_examples_run(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "fuzzy.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert "if size is high and age is low then add" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("estimator", "setting"),
    [
        (NMICRegressor(ridge=-1), "ridge"),
        (NMICRegressor(n_labels=99), "n_labels"),
        (NMICRegressor(max_rules=2.5), "max_rules"),
        (FuzzyRankSelector(0), "n_features_to_select"),
        (FuzzyRankSelector(1, "forest"), "ranker"),
        (FuzzyRankSelector(1, ForestRanker(max_features=2)), "max_features"),
    ],
)
def test_a_bad_setting_is_named(estimator, setting):
    with pytest.raises((TypeError, ValueError), match=setting):
        estimator.fit(np.eye(4), np.arange(4))
