"""Feature selection on imprecise data, by extending any crisp ranker."""

from collections.abc import Callable
from inspect import signature
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from lti_grader.fuzzy.array import LEVELS, FuzzyArray
from lti_grader.fuzzy.forest import ForestRanker
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.partition import column_quantiles
from lti_grader.fuzzy.validation import feature_names, new_data, training_data

Scorer = Callable[[Floats, Floats, int], Floats]


class FeatureRank(NamedTuple):
    """What is known of one feature's rank, where 1 is the most relevant."""

    name: str
    position: int
    mode: float
    cut_80: tuple[float, float]
    cut_99: tuple[float, float]
    crisp_rank: int
    selected: bool


class FuzzyRankSelector(SelectorMixin, BaseEstimator):
    """Keep the features that rank highest over the crisp data sets which the fuzzy data allows.

    Parameters
    ----------
    n_features_to_select : int
        How many features to keep. A narrower table is kept whole.
    ranker : estimator, callable or None
        An estimator with ``feature_importances_`` or ``coef_``, or a score function such as
        ``mutual_info_regression``. The default is ``ForestRanker()``.
    random_state : int, RandomState or None
        Seeds the draws and the ranker.
    n_draws : int
        Crisp data sets drawn at each of the four levels.
    epsilon : float
        The share of draws, at each end, that a cut of a fuzzy rank may leave out.

    Attributes
    ----------
    fuzzy_ranks_ : FuzzyArray
        Each feature's rank as a fuzzy number.
    ranking_ : ndarray
        Each feature's position when the fuzzy ranks are put in order, from 1.
    crisp_ranking_ : ndarray
        Each feature's position according to the ranker on the centre points alone.
    modes_ : ndarray
        Each feature's most plausible rank: its median over the draws from the cores.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 6))
    >>> selector = FuzzyRankSelector(2, random_state=0)
    >>> selector.fit(FuzzyArray.from_intervals(X - 0.1, X + 0.1), X[:, 1] - X[:, 4]).get_feature_names_out()
    array(['x1', 'x4'], dtype=object)
    """

    def __init__(
        self,
        n_features_to_select: int = 10,
        ranker: Any = None,
        random_state: Any = None,
        *,
        n_draws: int = 8,
        epsilon: float = 0.1,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.ranker = ranker
        self.random_state = random_state
        self.n_draws = n_draws
        self.epsilon = epsilon

    def fit(self, X: Any, y: Any) -> Self:
        """Rank the features. ``X`` and ``y`` may each be plain or fuzzy; NaN in ``X`` is an unknown value."""
        check_scalar(self.n_features_to_select, "n_features_to_select", Integral, min_val=1)
        check_scalar(self.n_draws, "n_draws", Integral, min_val=1)
        check_scalar(self.epsilon, "epsilon", Real, min_val=0, max_val=0.5, include_boundaries="left")
        X, y = training_data(self, X, y)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        score = _scorer(ForestRanker() if self.ranker is None else self.ranker)

        centres, targets = X.centres, y.centres
        lowest, median, highest = column_quantiles(centres, [0, 0.5, 1])
        X, y = X.bounded(lowest, highest), y.bounded(targets.min(), targets.max())
        # Noise drawn for a column that never varies would look informative to a forest.
        constant = lowest == highest

        def ranks(table: Floats, target: Floats) -> Floats:
            scores = score(table, target, int(rng.integers(2**31 - 1)))
            return rankdata(-np.where(constant | np.isnan(scores), -np.inf, scores))

        drawn = np.array(
            [
                [ranks(_draw(inputs, rng), _draw(outputs, rng)) for _ in range(self.n_draws)]
                for inputs, outputs in ((X.cut(alpha), y.cut(alpha)) for alpha in LEVELS)
            ]
        )
        self.fuzzy_ranks_ = _fuzzy_ranks(drawn, self.epsilon)
        self.modes_ = np.median(drawn[-1], axis=0)
        self.ranking_ = rankdata(np.add(*self.fuzzy_ranks_.mean_interval()), "ordinal").astype(int)
        crisp = ranks(np.where(np.isnan(centres), median, centres), targets)
        self.crisp_ranking_ = rankdata(crisp, "ordinal").astype(int)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A fuzzy array stays fuzzy."""
        if not isinstance(X, FuzzyArray):
            return super().transform(X)
        selected = self.get_support(indices=True)
        return new_data(self, X)[:, selected]

    def report(self) -> list[FeatureRank]:
        """Every feature's rank, best first."""
        selected = self.get_support()
        cut_80, cut_99 = (np.transpose(self.fuzzy_ranks_.cut(alpha)).tolist() for alpha in (0.2, 0.01))
        names = feature_names(self)
        return [
            FeatureRank(
                name=names[column],
                position=int(self.ranking_[column]),
                mode=float(self.modes_[column]),
                cut_80=tuple(cut_80[column]),
                cut_99=tuple(cut_99[column]),
                crisp_rank=int(self.crisp_ranking_[column]),
                selected=bool(selected[column]),
            )
            for column in np.argsort(self.ranking_)
        ]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.ranking_ <= self.n_features_to_select

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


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


def _scorer(ranker: Any) -> Scorer:
    """Give every kind of ranker one form: data and a seed in, a score per feature out."""
    if isinstance(ranker, ForestRanker):
        ranker.check_settings()
        return ranker.importances
    if hasattr(ranker, "fit"):
        return lambda X, y, seed: _estimator_scores(ranker, X, y, seed)
    if not callable(ranker):
        raise TypeError(f"ranker must be an estimator or a score function, not {ranker!r}.")
    takes_seed = "random_state" in signature(ranker).parameters

    def function_scores(X: Floats, y: Floats, seed: int) -> Floats:
        result = ranker(X, y, random_state=seed) if takes_seed else ranker(X, y)
        scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
        if scores.shape != X.shape[1:]:
            raise ValueError(f"The ranker must give one score for each of {X.shape[1]} features.")
        return scores

    return function_scores


def _estimator_scores(ranker: Any, X: Floats, y: Floats, seed: int) -> Floats:
    estimator = clone(ranker)
    estimator.set_params(**{name: seed for name in estimator.get_params() if name.endswith("random_state")})
    # Coefficients can be compared only on a common scale, and trees are indifferent to it.
    spread = X.std(axis=0)
    estimator.fit((X - X.mean(axis=0)) / np.where(spread > 0, spread, 1.0), y)
    final = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if hasattr(final, "feature_importances_"):
        return np.asarray(final.feature_importances_, dtype=float)
    if hasattr(final, "coef_"):
        return np.abs(np.atleast_2d(final.coef_)).sum(axis=0)
    raise ValueError(f"{type(final).__name__} cannot rank features: it has no feature_importances_ or coef_.")
