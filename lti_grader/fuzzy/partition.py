"""Linguistic labels: a triangular partition of each feature.

A value is mapped to its *position* among the labels: 0 at the first label's peak, 1 at the next, and so
on. The memberships of neighbouring labels add up to 1, so "label a or ... or label b" is a trapezoid with
unit slopes, whatever the feature's own scale.
"""

from typing import Any

import numpy as np

from lti_grader.fuzzy.membership import Floats

LABELS = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
}
# Where a peak may move to, as shares of the values between its neighbours. The close ones make steps.
_STOPS = np.array([0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.94, 0.98])


def column_quantiles(centres: Floats, shares: Any) -> Floats:
    """A row per share, ignoring unknown values. A column with none that is known gives zeros."""
    # np.nanquantile loops over the columns in Python, which would dominate a small fit.
    ordered = np.nan_to_num(np.sort(centres, axis=0))
    last = np.maximum((~np.isnan(centres)).sum(axis=0) - 1, 0)
    places = np.multiply.outer(shares, last)
    below = np.take_along_axis(ordered, np.floor(places).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(places).astype(int), axis=0)
    return below + (places % 1) * (above - below)


def quantile_peaks(centres: Floats, n_labels: int) -> Floats:
    """A row of label peaks for each feature: at its quantiles, or evenly spaced where those coincide."""
    shares = np.linspace(0, 1, n_labels)
    quantiles = column_quantiles(centres, shares).T
    even = quantiles[:, :1] + (quantiles[:, -1:] - quantiles[:, :1]) * shares
    return np.where((np.diff(quantiles) > 0).all(axis=1, keepdims=True), quantiles, even)


def moves(values: Floats, peaks: Floats, label: int) -> Floats:
    """One feature's peaks as they are, then a row for each value to which an inner one may move."""
    between = np.sort(values[(values > peaks[label - 1]) & (values < peaks[label + 1])])
    stops = between[(_STOPS * len(between)).astype(int)] if between.size else between
    options = np.tile(peaks, (1 + len(stops), 1))
    options[1:, label] = stops
    return options


def positions(values: Floats, peaks: Floats) -> Floats:
    """Map values, with features on the last axis, through ``peaks`` of shape (features, labels).

    Values beyond the outer peaks count as those peaks. Unknown ones get the middle position.
    """
    result = np.zeros(values.shape)
    for start, end in zip(peaks.T[:-1], peaks.T[1:], strict=True):
        width = end - start
        result += (np.clip(values, start, end) - start) / np.where(width > 0, width, 1.0)
    return np.where(np.isnan(values), (peaks.shape[1] - 1) / 2, result)


def membership(position: Any, first: Any, last: Any) -> Floats:
    """How far a position belongs to any of the labels from ``first`` to ``last``."""
    return highest_membership(position, position, first, last)


def highest_membership(low: Any, high: Any, first: Any, last: Any) -> Floats:
    """The most that any position between ``low`` and ``high`` belongs to those labels."""
    return np.clip(np.minimum(high - (first - 1), (last + 1) - low), 0, 1)


def lowest_membership(low: Any, high: Any, first: Any, last: Any) -> Floats:
    """The least that any position between ``low`` and ``high`` belongs to those labels."""
    return highest_membership(high, low, first, last)
