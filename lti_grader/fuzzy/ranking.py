"""Rank the features of imprecise data, by extending any crisp ranker. It needs NumPy alone."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lti_grader.fuzzy.array import LEVELS, FuzzyArray
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.partition import column_quantiles

Scorer = Callable[[Floats, Floats, int], Floats]
"""From a crisp table, its target and a seed to a score for each feature. Higher is more relevant."""


class FeatureRank(NamedTuple):
    """What is known of one feature's rank, where 1 is the most relevant."""

    name: str
    position: int
    mode: float
    cut_80: tuple[float, float]
    cut_99: tuple[float, float]
    crisp_rank: int
    selected: bool


class Ranking(NamedTuple):
    """The features' ranks. Each field has an entry for each feature, as in ``FuzzyRankSelector``."""

    fuzzy_ranks: FuzzyArray
    modes: Floats
    positions: NDArray[np.intp]
    crisp_positions: NDArray[np.intp]

    def report(self, names: Sequence[str], n_selected: int) -> list[FeatureRank]:
        """Every feature's rank, best first."""
        cut_80, cut_99 = (np.transpose(self.fuzzy_ranks.cut(alpha)).tolist() for alpha in (0.2, 0.01))
        return [
            FeatureRank(
                name=names[column],
                position=int(self.positions[column]),
                mode=float(self.modes[column]),
                cut_80=tuple(cut_80[column]),
                cut_99=tuple(cut_99[column]),
                crisp_rank=int(self.crisp_positions[column]),
                selected=bool(self.positions[column] <= n_selected),
            )
            for column in np.argsort(self.positions)
        ]


def rank_features(
    X: FuzzyArray, y: FuzzyArray, score: Scorer, rng: np.random.Generator, n_draws: int, epsilon: float
) -> Ranking:
    """Rank crisp data sets drawn from inside each cut, and make each feature's ranks a fuzzy number."""
    centres, targets = X.centres, y.centres
    lowest, median, highest = column_quantiles(centres, [0, 0.5, 1])
    X, y = X.bounded(lowest, highest), y.bounded(targets.min(), targets.max())
    # Noise drawn for a column that never varies would look informative to a forest.
    constant = lowest == highest

    def ranks(table: Floats, target: Floats) -> Floats:
        scores = score(table, target, int(rng.integers(2**31 - 1)))
        return _tied_ranks(-np.where(constant | np.isnan(scores), -np.inf, scores))

    drawn = np.array(
        [
            [ranks(_draw(inputs, rng), _draw(outputs, rng)) for _ in range(n_draws)]
            for inputs, outputs in ((X.cut(alpha), y.cut(alpha)) for alpha in LEVELS)
        ]
    )
    fuzzy = _fuzzy_ranks(drawn, epsilon)
    crisp = ranks(np.where(np.isnan(centres), median, centres), targets)
    return Ranking(
        fuzzy, np.median(drawn[-1], axis=0), _places(np.add(*fuzzy.mean_interval())), _places(crisp)
    )


def _tied_ranks(values: Floats) -> Floats:
    """Rank values from 1 for the lowest. Equal values share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") + 1) / 2


def _places(values: Floats) -> NDArray[np.intp]:
    return values.argsort(kind="stable").argsort() + 1


def _draw(cut: tuple[Floats, Floats], rng: np.random.Generator) -> Floats:
    low, high = cut
    return low + rng.random(low.shape) * (high - low)


def _fuzzy_ranks(drawn: Floats, epsilon: float) -> FuzzyArray:
    """Turn ranks, by level and draw, into cuts. A draw inside a narrow cut counts for every wider one."""
    pooled = (drawn[level:].reshape(-1, drawn.shape[-1]) for level in range(len(LEVELS)))
    cuts = np.array(
        [np.quantile(ranks, [epsilon, 1 - epsilon], axis=0, method="nearest") for ranks in pooled]
    )
    inner_first = cuts[::-1]
    low, high = np.minimum.accumulate(inner_first[:, 0]), np.maximum.accumulate(inner_first[:, 1])
    return FuzzyArray(low[::-1], high[::-1], LEVELS)
