"""Choose which rules of a population cooperate, and fit their weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr, svdvals

from lti_grader.fuzzy.membership import Floats

# A model that leaves less than this share of the variance unexplained is exact.
EXACT = 1e-10


class Weighting(NamedTuple):
    """The rules chosen, as row numbers of the memberships, with their weights and what they leave."""

    chosen: NDArray[np.intp]
    weights: Floats
    residuals: Floats


def svd_select(centred: Floats, cutoff: float) -> NDArray[np.intp]:
    """As many independent rules (rows) as the memberships' numerical rank, found by pivoted QR."""
    singular_values = svdvals(centred, check_finite=False)
    rank = np.count_nonzero(singular_values > max(cutoff * singular_values[0], EXACT))
    _, pivots = qr(centred.T, mode="r", pivoting=True, check_finite=False)
    return pivots[:rank].astype(np.intp)


def forward_select(
    centred: Floats,
    target: Floats,
    ridge: Floats,
    costs: Floats,
    limit: int,
    noise: float = 0.0,
    *,
    adding: bool = False,
) -> NDArray[np.intp]:
    """Add the best rule while it pays its cost in log-likelihood, then drop those that no longer do.

    The sweep operator updates every rule's gain after each step, in or out, without refitting.
    ``noise`` is squared error that the target does not show, and that gains are judged against too.
    With ``adding``, a rule enters only with a positive weight.
    """
    n_rules, n_rows = centred.shape
    stacked = np.vstack([centred, target])
    table = stacked @ stacked.T
    table[np.arange(n_rules), np.arange(n_rules)] += ridge
    floor = EXACT * n_rows
    # The share by which the squared error must fall for each rule to pay its cost.
    shares = np.expm1(costs / n_rows)
    inside = np.zeros(n_rules, dtype=bool)
    for _ in range(4 * limit):
        error, pivots = max(table[-1, -1], 0) + noise + floor, np.abs(table.diagonal()[:-1])
        changes = table[-1, :-1] ** 2 / np.maximum(pivots, floor)
        profits = np.where(inside, shares * error - changes, changes - shares * (error - changes))
        if adding:
            profits[~inside & (table[-1, :-1] <= 0)] = -np.inf
        removals = np.where(inside, profits, 0)
        rule = int(removals.argmax())
        if removals[rule] <= 0:
            rule = int(np.where(inside | (pivots < floor), -np.inf, profits).argmax())
            if inside[rule] or pivots[rule] < floor or profits[rule] <= 0 or inside.sum() == limit:
                break
        _sweep(table, rule, undo=inside[rule])
        inside[rule] = not inside[rule]
    return np.flatnonzero(inside)


def _sweep(table: Floats, pivot: int, *, undo: bool) -> None:
    column, divisor = table[pivot].copy(), table[pivot, pivot]
    scaled = column / divisor
    table -= np.multiply.outer(column, scaled)
    table[pivot] = table[:, pivot] = -scaled if undo else scaled
    table[pivot, pivot] = -1 / divisor


def fit_weights(centred: Floats, target: Floats, chosen: NDArray[np.intp], ridge: Floats) -> Weighting:
    """Ridge least squares on the chosen rules. Each rule has a penalty of its own."""
    basis = centred[chosen]
    if ridge.any():
        weights = np.linalg.solve(basis @ basis.T + np.diag(ridge[chosen]), basis @ target)
    else:
        weights = np.linalg.lstsq(basis.T, target)[0]
    return Weighting(chosen, weights.astype(float), target - weights @ basis)
