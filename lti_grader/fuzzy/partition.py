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
