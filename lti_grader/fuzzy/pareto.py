"""Non-dominated sorting and crowding (NSGA-II) for objectives that are intervals. Lower is better."""

import numpy as np
from numpy.typing import NDArray

from lti_grader.fuzzy.membership import Floats


def dominance(low: Floats, high: Floats) -> NDArray[np.bool_]:
    """``[a, b]`` is true when individual ``a`` is surely no worse in every objective, and better in one.

    ``low`` and ``high`` have a row per objective. Overlapping intervals decide nothing.
    """
    no_worse = np.logical_and.reduce(high[:, :, None] <= low[:, None, :])
    return no_worse & ~no_worse.T


def fronts(low: Floats, high: Floats) -> NDArray[np.intp]:
    """Each individual's front: 0 if none dominates it, 1 if only those do, and so on."""
    dominates = dominance(low, high)
    dominators = dominates.sum(axis=0)
    result = np.full(len(dominates), -1, dtype=np.intp)
    front = 0
    while (members := np.flatnonzero((dominators == 0) & (result < 0))).size:
        result[members] = front
        dominators -= dominates[members].sum(axis=0)
        front += 1
    return result


def crowding(midpoints: Floats, front: NDArray[np.intp]) -> Floats:
    """The distance between each individual's neighbours in its front. It is infinite at a front's ends."""
    distances = np.zeros(len(front))
    for values in midpoints:
        order = np.lexsort((values, front))
        ordered, ordered_front = values[order], front[order]
        gaps = np.full(len(front), np.inf)
        inner = ordered_front[2:] == ordered_front[:-2]
        gaps[1:-1][inner] = (ordered[2:] - ordered[:-2])[inner] / (np.ptp(values) or 1.0)
        distances[order] += gaps
    return distances
