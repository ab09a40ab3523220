import numpy as np
import pytest

from lti_grader.fuzzy import FuzzyArray, monotone
from lti_grader.fuzzy.evolution import EvolutionSettings

SETTINGS = EvolutionSettings(6, 2, 1.0, 1.6, None, True, 20, 5)
PEAKS = np.tile(np.linspace(0, 1, 5), (3, 1))


def learned(target):
    rng = np.random.default_rng(0)
    X = rng.random((300, 3))
    y = target(*X.T) + rng.normal(0, 0.05, 300)
    found = monotone.search(
        FuzzyArray.from_crisp(X), FuzzyArray.from_crisp(y - X[:, 0]), PEAKS, SETTINGS, rng
    )
    return monotone.weigh(X, y, "abc", PEAKS, found, 3.0), X, y


def slopes(base, X):
    return np.array([(base.predict(X + step) - base.predict(X)) / 0.01 for step in 0.01 * np.eye(3)])


def test_it_finds_what_the_first_input_leaves():
    base, X, y = learned(lambda a, b, c: a + np.clip(4 * b - 2, 0, 1))
    assert np.std(base.predict(X) - y) < 0.07


def test_the_output_never_falls_even_where_the_target_does():
    base, X, _ = learned(lambda a, b, c: a + np.sin(6 * b) - c)
    assert slopes(base, X).min() >= 0


def test_flattening_bounds_every_slope_and_keeps_the_mean():
    base, X, y = learned(lambda a, b, c: a + 2 * (b > 0.6))
    flat = monotone.flattened(base, np.eye(3), 1.5)
    assert slopes(flat, X).max() <= 1.5 < slopes(base, X).max()
    assert flat.predict(X).mean() == pytest.approx(y.mean())
