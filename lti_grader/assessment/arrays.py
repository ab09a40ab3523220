"""Array types, and the few grouped reductions that the evidence needs."""

from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

SECONDS_A_DAY = 86_400

StoredFloats = Annotated[
    Floats,
    PlainValidator(lambda values: np.array(values, dtype=float)),
    PlainSerializer(lambda values: np.where(np.isnan(values), None, values).tolist(), return_type=Any),
]
"""A field that is nested lists in JSON, with null for NaN."""


def days(moment: datetime | None, default: float = np.nan) -> float:
    """A time as days since 1970."""
    return default if moment is None else moment.timestamp() / SECONDS_A_DAY


def moment_of(day: float) -> datetime | None:
    return datetime.fromtimestamp(round(day * SECONDS_A_DAY, 3), UTC) if np.isfinite(day) else None


def ratio(top: Any, bottom: Any, default: Any = np.nan) -> Floats:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), default)


def group_mean(groups: Ints, values: Floats, size: int) -> Floats:
    """Each group's mean. NaN values are skipped, and a group with no others is NaN."""
    known = ~np.isnan(values)
    return ratio(np.bincount(groups[known], values[known], size), np.bincount(groups[known], minlength=size))


def group_median(groups: Ints, values: Floats, size: int) -> Floats:
    """Each group's median. NaN values are skipped. Of two middle values, it is the lower."""
    known = ~np.isnan(values)
    groups, values = groups[known], values[known]
    counts = np.bincount(groups, minlength=size)
    ordered = np.append(values[np.lexsort((values, groups))], np.nan)
    return ordered[np.where(counts > 0, counts.cumsum() - counts + (counts - 1) // 2, -1)]


def first_known(*choices: Any) -> Floats:
    """Entry by entry, the first choice that is not NaN."""
    result = choices[-1]
    for choice in choices[-2::-1]:
        result = np.where(np.isnan(choice), result, choice)
    return result
