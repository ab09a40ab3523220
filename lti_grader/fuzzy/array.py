"""Arrays of fuzzy numbers, stored as nested alpha cuts."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lti_grader.fuzzy.membership import Floats

# The 99%, 80% and 50% confidence intervals, and the most plausible values.
LEVELS = (0.01, 0.2, 0.5, 1.0)

Names = Sequence[str] | None


class FuzzyArray:
    """An array whose entries are fuzzy numbers.

    ``low[i]`` and ``high[i]`` bound the cut at ``levels[i]``. Levels ascend to 1, so each cut lies inside
    the one before. Bounds may be infinite, and a NaN bound is read as "no bound".

    It indexes like a NumPy array. Code that knows only crisp arrays sees its centre points.

    >>> marks = FuzzyArray.from_intervals([4, 7], [6, 7])
    >>> marks.centres.tolist()
    [5.0, 7.0]
    """

    def __init__(
        self, low: ArrayLike, high: ArrayLike, levels: ArrayLike = LEVELS, columns: Names = None
    ) -> None:
        low, high = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
        self.low: Floats = np.where(np.isnan(low), -np.inf, low)
        self.high: Floats = np.where(np.isnan(high), np.inf, high)
        self.levels: Floats = np.asarray(levels, dtype=float)
        self.columns: tuple[str, ...] | None = None if columns is None else tuple(map(str, columns))
        self._validate()

    def _validate(self) -> None:
        low, high, levels = self.low, self.high, self.levels
        if (
            levels.ndim != 1
            or not levels.size
            or levels[0] < 0
            or levels[-1] != 1
            or any(np.diff(levels) <= 0)
        ):
            raise ValueError("Levels must ascend from 0 or more, and end at 1.")
        if low.shape != high.shape:
            raise ValueError(f"The bounds differ in shape: {low.shape[1:]} and {high.shape[1:]}.")
        if low.shape[:1] != levels.shape:
            raise ValueError(
                f"The first axis of the bounds must hold one cut for each of {levels.size} levels."
            )
        if np.any(low[-1] > high[-1]):
            raise ValueError("A lower bound is above its upper bound.")
        if np.any(low[-1] == np.inf) or np.any(high[-1] == -np.inf):
            raise ValueError("A value cannot be infinite. Use NaN for one that is unknown.")
        if np.any(low[:-1] > low[1:]) or np.any(high[:-1] < high[1:]):
            raise ValueError("Cuts must nest: a higher level's cut lies inside a lower level's.")
        if self.columns is not None and self.shape[1:] != (len(self.columns),):
            raise ValueError(f"{len(self.columns)} column names do not fit an array of shape {self.shape}.")

    @classmethod
    def _trusted(cls, low: Floats, high: Floats, levels: Floats, columns: tuple[str, ...] | None) -> Self:
        """Wrap bounds that are known to nest, without copying or checking them."""
        array = cls.__new__(cls)
        array.low, array.high, array.levels, array.columns = low, high, levels, columns
        return array

    @classmethod
    def from_intervals(cls, low: ArrayLike, high: ArrayLike, columns: Names = None) -> Self:
        """Values known only to lie between two bounds. A data frame's column names are kept."""
        return cls([np.asarray(low)], [np.asarray(high)], [1.0], column_names(low, columns))

    @classmethod
    def from_crisp(cls, values: ArrayLike, columns: Names = None) -> Self:
        """Exact values. NaN is a value about which nothing is known."""
        return cls.from_intervals(values, values, columns)

    @classmethod
    def from_censored(
        cls,
        values: ArrayLike,
        *,
        at_least: ArrayLike = False,
        at_most: ArrayLike = False,
        columns: Names = None,
    ) -> Self:
        """Values that are only lower bounds where ``at_least`` holds, and upper ones where ``at_most``."""
        low, high = np.where(at_most, -np.inf, values), np.where(at_least, np.inf, values)
        return cls.from_intervals(low, high, column_names(values, columns))

    @classmethod
    def from_triangles(cls, low: ArrayLike, peak: ArrayLike, high: ArrayLike, columns: Names = None) -> Self:
        """Triangular fuzzy numbers."""
        levels = (0.0, 0.5, 1.0)
        start, top, end = np.broadcast_arrays(np.asarray(low), np.asarray(peak), np.asarray(high))
        corners = cls([start, top], [end, top], (0.0, 1.0), column_names(peak, columns))
        return corners.at_levels(levels)

    @classmethod
    def hstack(cls, parts: Sequence["FuzzyArray | ArrayLike"], columns: Names = None) -> Self:
        """Join tables side by side. Names are kept when every part has them."""
        tables = [as_fuzzy(part) for part in parts]
        levels = np.unique(np.concatenate([table.levels for table in tables]))
        tables = [(table if table.ndim == 2 else table.reshape(-1, 1)).at_levels(levels) for table in tables]
        if columns is None and all(table.columns is not None for table in tables):
            columns = [name for table in tables for name in table.columns or ()]
        low = np.concatenate([table.low for table in tables], axis=2)
        high = np.concatenate([table.high for table in tables], axis=2)
        return cls._trusted(low, high, levels, None).with_columns(columns)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape[1:]

    @property
    def ndim(self) -> int:
        return self.low.ndim - 1

    @property
    def is_crisp(self) -> bool:
        return bool(np.array_equal(self.low[0], self.high[0]))

    @property
    def centres(self) -> Floats:
        """The midpoint of each core: the one bound of a censored value, and NaN for an unknown one."""
        low, high = self.low[-1], self.high[-1]
        with np.errstate(invalid="ignore"):
            return np.where(np.isinf(low), high, low) / 2 + np.where(np.isinf(high), low, high) / 2

    def cut(self, alpha: float) -> tuple[Floats, Floats]:
        """The bounds of the values with membership ``alpha`` or more, interpolated between stored levels."""
        if not 0 <= alpha <= 1:
            raise ValueError(f"A level must be between 0 and 1, not {alpha}.")
        above = int(np.searchsorted(self.levels, alpha))
        if above == 0 or self.levels[above] == alpha:
            return self.low[above], self.high[above]
        share = (alpha - self.levels[above - 1]) / (self.levels[above] - self.levels[above - 1])

        def between(bounds: Floats) -> Floats:
            outer, inner = bounds[above - 1], bounds[above]
            # Rounding must not carry a bound past either neighbour, or cuts would stop nesting.
            mixed = (1 - share) * outer + share * inner
            return np.clip(mixed, np.minimum(outer, inner), np.maximum(outer, inner))

        return between(self.low), between(self.high)

    def mean_interval(self) -> tuple[Floats, Floats]:
        """Each bound averaged over all levels. Its midpoint is the usual way to order fuzzy numbers."""
        edges = np.concatenate([[0.0], (self.levels[:-1] + self.levels[1:]) / 2, [1.0]])
        weights = np.diff(edges)
        return np.tensordot(weights, self.low, 1), np.tensordot(weights, self.high, 1)

    def at_levels(self, levels: ArrayLike) -> Self:
        """The same numbers, stored at other levels."""
        levels = np.asarray(levels, dtype=float)
        if np.array_equal(levels, self.levels):
            return self
        lows, highs = zip(*(self.cut(alpha) for alpha in levels), strict=True)
        return type(self)(lows, highs, levels, self.columns)

    def bounded(self, lowest: ArrayLike, highest: ArrayLike) -> Self:
        """Replace infinite bounds with the ends of a domain, or with the finite bound beyond them."""
        if np.isfinite(self.low[0]).all() and np.isfinite(self.high[0]).all():
            return self
        finite_low = np.where(np.isinf(self.low), self.high[-1], self.low).min(axis=0)
        finite_high = np.where(np.isinf(self.high), self.low[-1], self.high).max(axis=0)
        low = np.maximum(self.low, np.minimum(finite_low, lowest))
        high = np.minimum(self.high, np.maximum(finite_high, highest))
        return self._trusted(low, high, self.levels, self.columns)

    def with_columns(self, columns: Names) -> Self:
        """The same table under other column names."""
        if columns is not None and self.shape[1:] != (len(columns),):
            raise ValueError(f"{len(columns)} column names do not fit an array of shape {self.shape}.")
        names = None if columns is None else tuple(map(str, columns))
        return self._trusted(self.low, self.high, self.levels, names)

    def reshape(self, *shape: int) -> Self:
        """The same entries in another shape, without column names."""
        stacked = (len(self.levels), *shape)
        return self._trusted(self.low.reshape(stacked), self.high.reshape(stacked), self.levels, None)

    def __getitem__(self, key: Any) -> Self:
        """Index as NumPy does. A column name, or a list of them, selects columns."""
        if _is_names(key):
            key = (slice(None), key)
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) == 2 and _is_names(keys[1]):
            keys = (keys[0], self._positions(keys[1]))
        low, high = self.low[(slice(None), *keys)], self.high[(slice(None), *keys)]
        columns = None
        if self.columns is not None and low.ndim == 3:
            kept = np.array(self.columns, dtype=object)[keys[-1] if len(keys) > 1 else ...].ravel()
            columns = tuple(kept) if len(kept) == low.shape[2] else None
        return self._trusted(low, high, self.levels, columns)

    def _positions(self, names: str | list[str]) -> Any:
        positions = {name: position for position, name in enumerate(self.columns or ())}
        return positions[names] if isinstance(names, str) else [positions[name] for name in names]

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A single fuzzy number has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.asarray(self.centres, dtype=dtype)

    def __repr__(self) -> str:
        return f"FuzzyArray(shape={self.shape}, levels={self.levels.tolist()})"


def as_fuzzy(values: FuzzyArray | ArrayLike) -> FuzzyArray:
    """Pass a fuzzy array through, and read anything else as crisp values."""
    return values if isinstance(values, FuzzyArray) else FuzzyArray.from_crisp(values)


def column_names(table: object, columns: Names) -> Names:
    """The names given, or else those of a data frame whose columns are all text."""
    if columns is not None:
        return columns
    found = list(getattr(table, "columns", ()))
    return found if _is_names(found) else None


def _is_names(key: object) -> bool:
    return isinstance(key, str) or (
        isinstance(key, list) and bool(key) and all(isinstance(name, str) for name in key)
    )
