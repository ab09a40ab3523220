"""The extension principle for a rule base: the range of its output over a box of inputs.

Between neighbouring label peaks the output is linear in each feature, so its extremes lie where every
feature is at a peak or at an end of its interval. Searching that grid is a max-sum problem, solved here by
eliminating one feature at a time. Adding up each rule's own range would be simpler, but too wide whenever
two rules share a feature.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lti_grader.fuzzy.membership import Floats

# The most grid points searched jointly for one row. Terms that would need more are maximised apart,
# which can only widen the range.
MAX_GRID = 4096


class Summand(NamedTuple):
    """A function of some features: an axis for each, in ascending order, and a last axis of rows."""

    features: tuple[int, ...]
    values: Floats


def highest_sum(terms: Sequence[Summand], n_points: int) -> Floats:
    """For each row, the highest sum of the terms over all the features' ``n_points`` candidate values."""
    pending = list(terms)
    while features := sorted({feature for term in pending for feature in term.features}):
        feature = min(features, key=lambda one: len(_scope([t for t in pending if one in t.features])))
        involved = [term for term in pending if feature in term.features]
        pending = [term for term in pending if feature not in term.features]
        pending += [_eliminate(feature, batch) for batch in _batches(involved, n_points)]
    return np.sum([term.values for term in pending], axis=0)


def _scope(terms: Sequence[Summand]) -> tuple[int, ...]:
    return tuple(sorted({feature for term in terms for feature in term.features}))


def _batches(terms: Sequence[Summand], n_points: int) -> list[list[Summand]]:
    batches: list[list[Summand]] = []
    for term in sorted(terms, key=lambda term: -len(term.features)):
        for batch in batches:
            if n_points ** len(_scope([*batch, term])) <= MAX_GRID:
                batch.append(term)
                break
        else:
            batches.append([term])
    return batches


def _eliminate(feature: int, terms: Sequence[Summand]) -> Summand:
    scope = _scope(terms)
    total = np.zeros(())
    for term in terms:
        absent = [axis for axis, other in enumerate(scope) if other not in term.features]
        total = total + np.expand_dims(term.values, absent)
    return Summand(tuple(other for other in scope if other != feature), total.max(axis=scope.index(feature)))
