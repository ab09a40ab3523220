"""Feature selection on imprecise data, by extending any crisp ranker."""

from inspect import signature
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.forest import ForestRanker
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.ranking import FeatureRank, Ranking, Scorer, rank_features
from lti_grader.fuzzy.validation import feature_names, new_data, training_data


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
        found = rank_features(X, y, score, rng, self.n_draws, self.epsilon)
        self.fuzzy_ranks_, self.modes_, self.ranking_, self.crisp_ranking_ = found
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A fuzzy array stays fuzzy."""
        if not isinstance(X, FuzzyArray):
            return super().transform(X)
        selected = self.get_support(indices=True)
        return new_data(self, X)[:, selected]

    def report(self) -> list[FeatureRank]:
        """Every feature's rank, best first."""
        check_is_fitted(self)
        found = Ranking(self.fuzzy_ranks_, self.modes_, self.ranking_, self.crisp_ranking_)
        return found.report(feature_names(self), self.n_features_to_select)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.ranking_ <= self.n_features_to_select

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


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
