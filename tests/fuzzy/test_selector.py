import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import f_regression, mutual_info_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import lti_grader.fuzzy
from lti_grader.fuzzy import ForestRanker, FuzzyArray, FuzzyRankSelector


def planted(n_rows=120, n_features=12):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_features))
    return X, 2 * X[:, 3] - 2 * X[:, 7] + rng.normal(0, 0.1, n_rows)


@pytest.mark.parametrize(
    "ranker", [None, RandomForestRegressor(10), Ridge(), f_regression, mutual_info_regression]
)
def test_any_ranker_finds_planted_features_whatever_their_units(ranker):
    X, y = planted()
    units = 10.0 ** np.arange(-4, 8)
    fuzzy = FuzzyArray.from_triangles((X - 0.2) * units, X * units, (X + 0.2) * units)
    first, second = (FuzzyRankSelector(2, ranker, 0, n_draws=1).fit(fuzzy, y) for _ in range(2))
    assert first.get_support(indices=True).tolist() == [3, 7]
    assert first.report() == second.report()


def test_planted_features_are_found_in_a_class_of_the_papers_size():
    X, y = planted(46, 161)
    selector = FuzzyRankSelector(2, random_state=0).fit(FuzzyArray.from_intervals(X - 0.1, X + 0.1), y)
    assert selector.get_support(indices=True).tolist() == [3, 7]


def test_a_vague_feature_ranks_below_a_precise_one_that_its_centres_beat():
    rng = np.random.default_rng(0)
    y = rng.random(100)
    X = np.column_stack([y, y + rng.normal(0, 0.2, 100), rng.random((100, 4))])
    margins = np.array([3, 0, 0, 0, 0, 0])
    selector = FuzzyRankSelector(1, random_state=0).fit(
        FuzzyArray.from_intervals(X - margins, X + margins), y
    )
    assert selector.crisp_ranking_[0] == 1
    assert selector.ranking_[1] == 1


def test_the_report_orders_every_feature_with_nested_cuts():
    X, y = planted()
    report = FuzzyRankSelector(4, random_state=0).fit(FuzzyArray.from_triangles(X - 1, X, X + 1), y).report()
    assert [rank.position for rank in report] == list(range(1, 13))
    assert [rank.selected for rank in report] == [True] * 4 + [False] * 8
    assert all(r.cut_99[0] <= r.cut_80[0] <= r.mode <= r.cut_80[1] <= r.cut_99[1] for r in report)


def test_unknown_and_constant_columns_come_last():
    X, y = planted()
    X[:, 0], X[:, 1], X[::3, 3] = np.nan, 5.0, np.nan
    selector = FuzzyRankSelector(2, random_state=0).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [3, 7]
    assert set(selector.ranking_[:2]) == {11, 12}


def test_a_ranker_without_importances_is_refused():
    with pytest.raises(ValueError, match="KNeighborsRegressor cannot rank"):
        FuzzyRankSelector(2, KNeighborsRegressor()).fit(*planted())


def test_the_fast_forest_agrees_with_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.random((200, 12))
    X[:, 11] = X[:, 11] > 0.9
    y = X @ np.arange(12) ** 1.5
    ours = ForestRanker(300, random_state=0).fit(X, y).feature_importances_
    theirs = RandomForestRegressor(100, max_features=1 / 3, min_samples_leaf=3, random_state=0).fit(X, y)
    assert spearmanr(ours, theirs.feature_importances_).statistic > 0.9
    np.testing.assert_allclose(ours, theirs.feature_importances_, atol=0.04)


@pytest.mark.slow
def test_the_forest_runs_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "lti_grader"
    shutil.copytree(
        Path(lti_grader.fuzzy.__file__).parent, package / "fuzzy", ignore=lambda *_: ["__pycache__"]
    )
    (package / "__init__.py").touch()
    # A file in the place of each cache folder stops even root from writing there.
    blocked = package / "fuzzy" / "__pycache__"
    blocked.touch()
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    script = (
        "from lti_grader.fuzzy import forest; print(forest.__file__,"
        "forest.ForestRanker().fit([[0, i] for i in range(20)], range(20)).feature_importances_)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert output == f"{package / 'fuzzy' / 'forest.py'} [0. 1.]\n"
