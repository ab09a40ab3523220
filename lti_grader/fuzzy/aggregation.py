"""Merge each group's repeated measurements into one fuzzy value per column."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit

from lti_grader.fuzzy.array import LEVELS, FuzzyArray, Names, column_names
from lti_grader.fuzzy.membership import Floats

# The pooled spread counts as this many observations of each group's own.
BORROWED_DEGREES = 4


class _Moments(NamedTuple):
    """Each has a row for every group and a column for every measure."""

    counts: NDArray[np.intp]
    means: Floats
    squared_deviations: Floats


def aggregate(
    values: ArrayLike,
    groups: ArrayLike,
    n_groups: int | None = None,
    *,
    spread: ArrayLike | None = None,
    domain: tuple[ArrayLike, ArrayLike] = (-np.inf, np.inf),
    levels: ArrayLike = LEVELS,
    columns: Names = None,
) -> FuzzyArray:
    """Return a row per group, whose cut at level alpha is a (1 - alpha) confidence interval for its mean.

    ``values`` has a row per measurement, with NaN where a measure is missing. ``groups`` numbers each
    row's group from 0. A group with no value gets the whole ``domain``. Every group's variance is pulled
    toward ``spread`` squared, so one value is uncertain and not exact. Pass a stored ``pooled_spread`` to
    make each row of the result depend on that group's values alone.

    >>> aggregate([[1.0], [3.0], [5.0]], [0, 0, 1], n_groups=3).centres.ravel().tolist()
    [2.0, 5.0, nan]
    """
    moments = _moments(values, groups, n_groups)
    counts = moments.counts
    borrowed = _pooled(moments) if spread is None else np.asarray(spread, dtype=float)
    degrees = np.maximum(counts - 1, 0) + BORROWED_DEGREES
    variances = (moments.squared_deviations + BORROWED_DEGREES * borrowed**2) / degrees
    errors = np.sqrt(variances / np.maximum(counts, 1))

    levels = np.asarray(levels, dtype=float)
    if np.any(levels <= 0):
        raise ValueError("Levels must be above 0: the cut at 0 would be every number.")
    every_degree = np.arange(1, degrees.max(initial=1) + 1)
    quantiles = np.where(levels[:, None] < 1, stdtrit(every_degree, 1 - levels[:, None] / 2), 0.0)
    margins = quantiles[:, degrees - 1] * errors
    margins[:, counts == 0] = np.inf
    low, high = moments.means - margins, moments.means + margins
    for bounds in (low, high):
        np.clip(bounds, *domain, out=bounds)
    return FuzzyArray(low, high, levels, column_names(values, columns))


def from_standard_errors(values: Floats, errors: Floats) -> FuzzyArray:
    """A table of estimates, whose cut at level alpha is a (1 - alpha) normal confidence interval."""
    margins = ndtri(1 - np.array(LEVELS) / 2)[:, None, None] * errors
    return FuzzyArray(values - margins, values + margins, LEVELS)


def pooled_spread(values: ArrayLike, groups: ArrayLike) -> Floats:
    """Each column's standard deviation within groups, or between them where no group has two values."""
    return _pooled(_moments(values, groups, None))


def _pooled(moments: _Moments) -> Floats:
    measured = moments.counts > 0
    n_measured = np.maximum(measured.sum(axis=0), 1)
    deviations = np.where(measured, moments.means - moments.means.sum(axis=0) / n_measured, 0.0)
    between = (deviations**2).sum(axis=0) / np.maximum(n_measured - 1, 1)
    degrees = (moments.counts - measured).sum(axis=0)
    within = moments.squared_deviations.sum(axis=0) / np.maximum(degrees, 1)
    return np.sqrt(np.where(degrees > 0, within, between))


def _moments(values: ArrayLike, groups: ArrayLike, n_groups: int | None) -> _Moments:
    table, numbers = np.asarray(values, dtype=float), np.asarray(groups)
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or numbers.shape != table.shape[:1]:
        raise ValueError(f"Values of shape {table.shape} need one group a row, not {numbers.shape}.")
    if numbers.size and (numbers.dtype.kind not in "iu" or numbers.min() < 0):
        raise ValueError(
            "Groups must be whole numbers from 0. numpy.unique(return_inverse=True) numbers labels."
        )
    if np.isinf(table).any():
        raise ValueError("A value cannot be infinite. Use NaN for one that is missing.")
    numbers = numbers.astype(np.intp)
    needed = int(numbers.max(initial=-1)) + 1
    if n_groups is not None and n_groups < needed:
        raise ValueError(f"Group {needed - 1} does not fit in {n_groups} groups.")

    shape = (needed if n_groups is None else n_groups, len(table))
    members = csr_array((np.ones(len(table)), (numbers, np.arange(len(table)))), shape=shape)
    present = ~np.isnan(table)
    counts = (members @ present).astype(np.intp)
    means = members @ np.where(present, table, 0.0) / np.maximum(counts, 1)
    return _Moments(counts, means, members @ np.where(present, table - means[numbers], 0.0) ** 2)
