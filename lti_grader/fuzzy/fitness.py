"""Support and precision of antecedents. Imprecise data makes each of them an interval."""

import numpy as np

from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.membership import Floats

_TINY = 1e-9
_REFINEMENTS = 3


def support_and_precision(centre: Floats, lowest: Floats, highest: Floats, y: FuzzyArray) -> Floats:
    """Return ``[bound, objective, antecedent]``, from memberships with a row per antecedent.

    Support is the sum of the memberships, negated so that lower is better. Precision is the variance of
    the targets around the rule's least-squares consequent, weighted by the memberships.
    """
    targets = y.centres
    consequents = (centre @ targets / (centre.sum(axis=1) + _TINY))[:, None]
    target_low, target_high = y.mean_interval()
    below, above = target_low - consequents, consequents - target_high
    nearest = np.maximum(np.maximum(below, above), 0) ** 2
    if lowest is highest and y.is_crisp:
        return np.array([[-centre.sum(axis=1), _weighted_mean(nearest, centre)]] * 2)
    farthest = np.minimum(below, above) ** 2
    best = _least_weighted_mean(nearest, lowest, highest)
    worst = -_least_weighted_mean(-farthest, lowest, highest)
    return np.array([[-highest.sum(axis=1), best], [-lowest.sum(axis=1), np.maximum(worst, best)]])


def _weighted_mean(values: Floats, weights: Floats) -> Floats:
    return np.vecdot(values, weights) / (weights.sum(axis=1) + _TINY)


def _least_weighted_mean(values: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Karnik and Mendel's iteration: values under the mean get their most weight, the rest their least."""
    mean, slack = _weighted_mean(values, highest), highest - lowest
    for _ in range(_REFINEMENTS):
        mean = _weighted_mean(values, lowest + slack * (values <= mean[:, None] + _TINY))
    return mean
