"""A random forest that keeps only its feature importances.

The selector grows thousands of tiny trees and never predicts with them. Growing each on binned ranks,
with no tree stored, leaves little but the arithmetic.
"""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import validate_data

from lti_grader.fuzzy.membership import Floats

BINS = 32
# Beyond this, a larger bootstrap sample costs time and barely changes the order of the features.
MAX_SAMPLE = 2000


class ForestRanker(BaseEstimator):
    """Rank features by their mean decrease in squared error, as ``RandomForestRegressor`` does.

    ``max_features`` is the share of the features tried at each split.
    """

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        max_features: float = 1 / 3,
        min_samples_leaf: int = 3,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def check_settings(self) -> None:
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        check_scalar(
            self.max_features, "max_features", Real, min_val=0, max_val=1, include_boundaries="right"
        )
        check_scalar(self.min_samples_leaf, "min_samples_leaf", Integral, min_val=1)

    def fit(self, X: Any, y: Any) -> Self:
        self.check_settings()
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.feature_importances_ = self.importances(X, np.asarray(y, dtype=float), seed)
        return self

    def importances(self, X: Floats, y: Floats, seed: int) -> Floats:
        """The importances for finite float arrays, with no input checks."""
        n_rows, n_features = X.shape
        columns = np.array(X.T, order="C")
        bins = np.empty((n_rows, n_features), dtype=np.uint8)
        _bin_ranks(columns, np.argsort(columns, axis=1), bins)
        target = ((y - y.mean()) / (y.std() or 1.0)).astype(np.float32)
        n_tried = max(1, int(self.max_features * n_features))
        rng = np.random.default_rng(seed)
        gains = np.zeros((self.n_estimators, n_features))
        samples = rng.integers(n_rows, size=(self.n_estimators, min(n_rows, MAX_SAMPLE)))
        _grow(bins, target, samples, n_tried, int(self.min_samples_leaf), int(rng.integers(2**62)), gains)
        totals = gains.sum(axis=1, keepdims=True)
        shares = (gains / np.where(totals > 0, totals, 1.0)).sum(axis=0)
        return shares / (shares.sum() or 1.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        # Neither the package's folder nor the user's cache is writable: compile in each process.
        return numba.njit(**options)(function)


@_compiled
def _bin_ranks(columns: Floats, order: NDArray[np.intp], bins: NDArray[np.uint8]) -> None:
    """Put each value in the bin of its rank. Ties share the bin of their middle rank."""
    n_features, n_rows = columns.shape
    for feature in range(n_features):
        values, rows = columns[feature], order[feature]
        start = 0
        for stop in range(1, n_rows + 1):
            if stop == n_rows or values[rows[stop]] != values[rows[start]]:
                rank_bin = (start + stop - 1) * (BINS // 2) // n_rows
                for place in range(start, stop):
                    bins[rows[place], feature] = rank_bin
                start = stop


@_compiled
def _grow(
    bins: NDArray[np.uint8],
    target: NDArray[np.float32],
    samples: NDArray[np.int64],
    n_tried: int,
    min_leaf: int,
    state: int,
    gains: Floats,
) -> None:
    """Grow a tree on each row of ``samples``, adding each split's gain to its feature in ``gains``."""
    n_rows, n_features = bins.shape
    # Bins run down and tried features across, so that the scan for a split is vectorised over features.
    sums = np.empty((BINS, n_tried), np.float32)
    weights = np.empty((BINS, n_tried), np.float32)
    counts = np.empty((BINS, n_tried), np.float32)
    scores = np.empty((BINS, n_tried), np.float32)
    features = np.empty(n_features, np.uint32)
    repeats = np.empty(n_rows, np.uint32)
    rows = np.empty(n_rows, np.uint32)
    stack = np.empty(2 * n_rows + 2, np.int64)
    for feature in range(n_features):
        features[feature] = feature

    for tree in range(len(samples)):
        for row in range(n_rows):
            repeats[row] = 0
        for draw in range(samples.shape[1]):
            repeats[samples[tree, draw]] += 1
        n_drawn = 0
        for row in range(n_rows):
            rows[n_drawn] = row
            n_drawn += repeats[row] > 0
        stack[0], stack[1], depth = 0, n_drawn, 2

        while depth:
            depth -= 2
            start, stop = stack[depth], stack[depth + 1]
            if stop - start < 2 * min_leaf:
                continue
            for slot in range(n_tried):
                state = state * 6364136223846793005 + 1442695040888963407
                pick = slot + (((state >> 33) & 0x7FFFFFFF) * (n_features - slot) >> 31)
                features[slot], features[pick] = features[pick], features[slot]
            total, weight = np.float32(0), np.float32(0)
            for place in range(start, stop):
                total += np.float32(repeats[rows[place]]) * target[rows[place]]
                weight += np.float32(repeats[rows[place]])
            mean = total / weight

            for rank_bin in range(BINS):
                for slot in range(n_tried):
                    sums[rank_bin, slot] = weights[rank_bin, slot] = counts[rank_bin, slot] = 0
            for place in range(start, stop):
                sample = rows[place]
                repeat = np.float32(repeats[sample])
                residual = repeat * (target[sample] - mean)
                for slot in range(n_tried):
                    cell = bins[sample, features[slot]]
                    sums[cell, slot] += residual
                    weights[cell, slot] += repeat
                    counts[cell, slot] += np.float32(1)

            fewest, most = np.float32(min_leaf), np.float32(stop - start - min_leaf)
            best, best_slot, best_bin = np.float32(1e-9), -1, 0
            for rank_bin in range(BINS - 1):
                for slot in range(n_tried):
                    left, size, count = sums[rank_bin, slot], weights[rank_bin, slot], counts[rank_bin, slot]
                    score = left * left / (size * (weight - size))
                    scores[rank_bin, slot] = score if (count >= fewest) & (count <= most) else np.float32(0)
                    sums[rank_bin + 1, slot] += left
                    weights[rank_bin + 1, slot] += size
                    counts[rank_bin + 1, slot] += count
            for slot in range(n_tried):
                for rank_bin in range(BINS - 1):
                    if scores[rank_bin, slot] > best:
                        best, best_slot, best_bin = scores[rank_bin, slot], slot, rank_bin
            if best_slot < 0:
                continue

            chosen = features[best_slot]
            gains[tree, chosen] += best * weight
            middle = start
            for place in range(start, stop):
                if bins[rows[place], chosen] <= best_bin:
                    rows[middle], rows[place] = rows[place], rows[middle]
                    middle += 1
            stack[depth + 1], stack[depth + 2], stack[depth + 3] = middle, middle, stop
            depth += 4
