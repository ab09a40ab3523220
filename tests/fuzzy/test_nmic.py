import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine, make_friedman1, make_friedman3, make_regression
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_predict

from lti_grader.fuzzy import Condition, FuzzyArray, NMICRegressor, Rule, RuleBase, extension, pareto, triangle
from lti_grader.fuzzy.fitness import support_and_precision
from lti_grader.fuzzy.weighting import svd_select


def high(x):
    return triangle(x, 0.5, 1, 1)


def low(x):
    return triangle(x, 0, 0, 0.5)


def planted(seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.permutation(np.linspace(0, 1, 300)) for name in "abcdef"})
    return X, 5 + 4 * high(X.a) * low(X.b) - 2 * high(X.c) + rng.normal(0, 0.1, 300)


def tangled_rules():
    """Rules that share features, so that adding up their own ranges would be too wide."""
    rng = np.random.default_rng(0)
    spans = [(0, 0), (1, 1), (2, 2), (0, 1), (1, 2)]
    rules = tuple(
        Rule(tuple(Condition(feature, *spans[rng.integers(5)]) for feature in pair), rng.normal(), 0.5)
        for pair in [*itertools.combinations(range(3), 2)] * 3
    )
    return RuleBase(("a", "b", "c"), ((0.0, 0.5, 1.0),) * 3, 1.0, rules)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("margin", [0, 0.1])
def test_planted_rules_are_recovered(seed, margin):
    X, y = planted(seed)
    model = NMICRegressor(seed).fit(FuzzyArray.from_intervals(X - margin, X + margin), y)
    words = [rule.split(" then ")[0] for rule in model.rules_]
    assert set(words[:2]) == {"if a is high and b is low", "if c is high"}
    weights = sorted((rule.weight for rule in model.rule_base_.rules), key=abs)
    np.testing.assert_allclose(weights[-2:], [-2, 4], rtol=0.1)
    assert model.feature_importances_[:3].sum() > 0.97


@pytest.mark.slow
@pytest.mark.parametrize(
    "samples",
    [
        [load_diabetes(return_X_y=True)],
        [make_friedman1(150, noise=1, random_state=5)],
        # A few outliers decide each sample's error, for either model.
        [make_friedman3(200, noise=0.1, random_state=seed) for seed in range(6)],
        [(load_wine().data, 1.0 * (load_wine().target == 1))],
        [make_regression(80, 40, n_informative=40, noise=100, random_state=0)],
    ],
    ids=["diabetes", "friedman1", "friedman3", "0 or 1", "many weak features"],
)
def test_the_rules_are_as_accurate_as_a_forest(samples):
    ours, forests = (
        np.linalg.norm([cross_val_predict(model, X, y, cv=3) - y for X, y in samples])
        for model in (NMICRegressor(0), RandomForestRegressor(random_state=0))
    )
    assert ours <= 1.05 * forests


def test_no_rule_is_a_sum_of_the_others():
    X = np.random.default_rng(0).random((200, 2))
    y = np.random.default_rng(1).normal(3 * high(X[:, 0]) * low(X[:, 1]), 0.1)
    for seed in range(4):
        fired = NMICRegressor(seed).fit(X, y).rule_base_.memberships(X)
        assert np.linalg.matrix_rank(fired, 1e-4) == fired.shape[1]


def test_labels_move_to_a_threshold():
    X = np.random.default_rng(0).random((300, 3))
    model = NMICRegressor(0).fit(X, 1.0 * (X[:, 0] > 0.35))
    np.testing.assert_allclose(model.predict([[0.3, 0.5, 0.5], [0.4, 0.5, 0.5]]), [0, 1], atol=0.1)


def test_a_high_rule_cost_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    fits = [NMICRegressor(seed, rule_cost=2).fit(rng.random((80, 10)), rng.random(80)) for seed in range(10)]
    assert sum(bool(model.rules_) for model in fits) <= 2


def test_the_papers_settings_learn_but_overfit_a_small_sample():
    X, y = make_friedman1(300, noise=1, random_state=0)

    def score(model, n_rows):
        return model.fit(X[:n_rows], y[:n_rows]).score(X[200:], y[200:])

    assert score(NMICRegressor.paper(0), 200) > 0.6
    assert score(NMICRegressor.paper(0), 41) < score(NMICRegressor(0), 41)


def test_contributions_add_up_to_the_prediction():
    X, y = planted()
    model = NMICRegressor(0).fit(X, y)
    np.testing.assert_allclose(
        model.contributions(X).sum(axis=1) + model.rule_base_.intercept, model.predict(X)
    )


def test_stored_rules_predict_without_scikit_learn():
    X, y = planted()
    model = NMICRegressor(0).fit(X, y)
    assert RuleBase.from_json(model.rule_base_.to_json()) == model.rule_base_
    script = (
        "import sys; from lti_grader.fuzzy import RuleBase;"
        f"rows = {X[:2].to_numpy().tolist()};"
        "print(RuleBase.from_json(input()).predict(rows).tolist(), 'sklearn' in sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=model.rule_base_.to_json(), text=True
    )
    assert output == f"{model.predict(X[:2]).tolist()} False\n"


def test_the_first_stored_format_opens_and_an_unknown_one_is_refused():
    stored = {
        "version": 1,
        "feature_names": ["size"],
        "peaks": [[0, 10, 30]],
        "intercept": 2,
        "rules": [{"conditions": [[0, 1, 2]], "weight": -1, "support": 0.5}],
    }
    rules = RuleBase.from_dict(stored)
    assert str(rules) == "start from 2\nif size is medium or high then subtract 1"
    assert rules.predict([[-5], [5], [99], [np.nan]]).tolist() == [2, 1.5, 1, 1]
    with pytest.raises(ValueError, match="version 1, not 2"):
        RuleBase.from_dict(stored | {"version": 2})


def test_each_output_cut_is_exactly_the_models_range_over_the_input_cut():
    rules, peak = tangled_rules(), np.array([[0.3, 0.6, 0.5]])
    X = FuzzyArray.from_triangles(peak - 0.4, peak, peak + 0.4)
    for alpha in X.levels:
        grid = np.linspace(*X[0].cut(alpha), 41)
        outputs = rules.predict(list(itertools.product(*grid.T)))
        np.testing.assert_allclose(rules.predict_fuzzy(X)[0].cut(alpha), [outputs.min(), outputs.max()])


def test_rules_too_tangled_to_search_jointly_get_a_wider_range(monkeypatch):
    rules, unknown = tangled_rules(), [[np.nan] * 3]
    exact_low, exact_high = rules.predict_fuzzy(unknown)[0].cut(1)
    monkeypatch.setattr(extension, "MAX_GRID", 9)
    loose_low, loose_high = rules.predict_fuzzy(unknown)[0].cut(1)
    assert loose_low <= exact_low < exact_high <= loose_high


def test_an_unknown_target_is_left_out_and_an_interval_counts_by_its_centre():
    X, y = planted()
    marks = FuzzyArray.from_intervals(np.where(X.d > 0.8, np.nan, y - 1), np.where(X.d > 0.8, np.nan, y + 1))
    assert NMICRegressor(0).fit(X, marks).score(X, y) > 0.95


def test_overlapping_intervals_do_not_dominate():
    lows, highs = np.array([[0.0, 1, 3, 3]]), np.array([[2.0, 4, 3, 3]])
    assert pareto.fronts(lows, highs).tolist() == [0, 0, 1, 1]
    assert pareto.fronts(lows, lows).tolist() == [0, 1, 2, 2]


def test_precision_spans_every_choice_of_memberships():
    rng = np.random.default_rng(0)
    centre, y = rng.uniform(0.3, 0.7, (1, 8)), rng.normal(size=8)
    bounds = support_and_precision(centre, centre - 0.25, centre + 0.25, FuzzyArray.from_crisp(y))
    corners = centre + np.array(list(itertools.product([-0.25, 0.25], repeat=8)))
    variances = corners @ (y - np.average(y, weights=centre[0])) ** 2 / corners.sum(axis=1)
    np.testing.assert_allclose(bounds[:, 1, 0], [variances.min(), variances.max()], rtol=1e-6)


def test_svd_select_drops_rules_that_others_add_up_to():
    first, second = np.random.default_rng(0).normal(size=(2, 20))
    memberships = np.array([first, first, second, first + second])
    chosen = svd_select(memberships, 1e-6)
    assert len(chosen) == np.linalg.matrix_rank(memberships[chosen]) == 2
