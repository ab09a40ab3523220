"""Membership functions. Every argument broadcasts."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def trapezoid(
    x: ArrayLike, start: ArrayLike, top_start: ArrayLike, top_end: ArrayLike, end: ArrayLike
) -> Floats:
    """Rise from 0 at ``start`` to 1 at ``top_start``, and fall from 1 at ``top_end`` to 0 at ``end``.

    Equal corners make a vertical side. An infinite outer corner makes a shoulder that never falls.

    >>> trapezoid([0, 1, 3, 5], 0, 2, 4, 8).tolist()
    [0.0, 0.5, 1.0, 0.75]
    """
    x, start, top_start, top_end, end = (
        np.asarray(value, dtype=float) for value in (x, start, top_start, top_end, end)
    )
    if not np.all((start <= top_start) & (top_start <= top_end) & (top_end <= end)):
        raise ValueError("The corners of a membership function must be in ascending order.")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        rising = np.where((x >= top_start) | np.isinf(start), 1.0, (x - start) / (top_start - start))
        falling = np.where((x <= top_end) | np.isinf(end), 1.0, (end - x) / (end - top_end))
    return np.clip(np.minimum(rising, falling), 0.0, 1.0)


def triangle(x: ArrayLike, start: ArrayLike, peak: ArrayLike, end: ArrayLike) -> Floats:
    """Rise from 0 at ``start`` to 1 at ``peak``, and fall to 0 at ``end``."""
    return trapezoid(x, start, peak, peak, end)
