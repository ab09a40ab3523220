"""NMIC for a rule base whose output never falls when an input rises.

Every condition reads "at least", and every weight is positive. The first input is an estimate of the target,
so its rules are always there, and the search looks for what they leave unexplained.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from lti_grader.fuzzy import partition
from lti_grader.fuzzy.antecedents import AntecedentSpace
from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.evolution import Evolution, EvolutionSettings
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.rules import Condition, Rule, RuleBase

Antecedent = tuple[Condition, ...]


def search(
    X: FuzzyArray, residuals: FuzzyArray, peaks: Floats, settings: EvolutionSettings, rng: np.random.Generator
) -> list[Antecedent]:
    """The antecedents under which the residuals are clearly higher."""
    mean, scale = residuals.centres.mean(), residuals.centres.std() or 1.0
    target = FuzzyArray((residuals.low - mean) / scale, (residuals.high - mean) / scale, residuals.levels)
    space = AntecedentSpace(X, peaks, settings.max_conditions, rng, rising=True)
    return [space.conditions(genome) for genome in Evolution(space, target, settings).run()[0]]


def weigh(
    X: Floats, y: Floats, names: Sequence[str], peaks: Floats, found: Sequence[Antecedent], ridge: float
) -> RuleBase:
    """Weights that cannot be negative, for a rule on each label of the first input and for those ``found``.

    ``ridge`` pulls the former toward passing that input straight through.
    """
    top = peaks.shape[1] - 1
    steps = {(Condition(0, at + 1, top),): gap for at, gap in enumerate(np.diff(peaks[0])) if gap > 0}
    expected = dict.fromkeys(found, 0.0) | steps
    positions = partition.positions(X, peaks)
    fired = np.ones((len(y), len(expected)))
    for column, conditions in enumerate(expected):
        for feature, first, last in conditions:
            fired[:, column] *= partition.membership(positions[:, feature], first, last)
    support, weights = fired.mean(axis=0), np.zeros(0)
    if expected:
        pull = np.sqrt([ridge if each in steps else ridge / 10 for each in expected])
        design = np.vstack([fired - support, np.diag(pull)])
        weights = nnls(design, np.append(y - y.mean(), pull * list(expected.values())))[0]
    rules = [
        Rule(*each) for each in zip(expected, weights.tolist(), support.tolist(), strict=True) if each[1]
    ]
    return RuleBase(
        tuple(names), tuple(map(tuple, peaks.tolist())), y.mean() - weights @ support, tuple(sorted(rules))
    )


def flattened(base: RuleBase, moves: Floats, steepest: float) -> RuleBase:
    """Lighten the steepest rules until the output changes no faster than ``steepest`` with any variable.

    ``moves`` says how fast each input (a row) changes with each variable (a column).
    """
    gaps = np.maximum(np.diff(base.peaks), 1e-12)
    # How fast each rule rises on each stretch of each input.
    rises = np.zeros((*gaps.shape, len(base.rules)))
    for at, rule in enumerate(base.rules):
        for feature, first, _ in rule.conditions:
            rises[feature, first - 1, at] = 1 / gaps[feature, first - 1]
    weights = np.array([rule.weight for rule in base.rules])
    while True:
        parts = moves.T @ rises[np.arange(len(gaps)), (rises @ weights).argmax(axis=1)]
        slopes = parts @ weights
        if slopes.max(initial=0) <= steepest:
            break
        weights[parts[slopes.argmax()] > 0] *= 0.99 * steepest / slopes.max()
    pairs = list(zip(base.rules, weights.tolist(), strict=True))
    intercept = base.intercept + sum((rule.weight - weight) * rule.support for rule, weight in pairs)
    return replace(base, intercept=intercept, rules=tuple(rule._replace(weight=new) for rule, new in pairs))
