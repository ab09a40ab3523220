"""NMIC: a genetic learner of weighted fuzzy rules, for precise or imprecise data."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.evolution import EvolutionSettings
from lti_grader.fuzzy.learning import learn
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.partition import LABELS
from lti_grader.fuzzy.validation import feature_names, new_data, training_data


class NMICRegressor(RegressorMixin, BaseEstimator):
    """Learn rules such as "if size is high and age is low then add 1.5".

    The defaults are regularised. ``NMICRegressor.paper()`` gives the published algorithm's settings.

    Parameters
    ----------
    random_state : int, RandomState or None
    max_rules : int
        The most rules in the model.
    max_conditions : int
        The most features in one rule.
    n_labels : {"auto", 2, 3, 4, 5}
        Labels for each feature, with their peaks at quantiles. "auto" uses three, unless five that
        are moved to where the target bends fit clearly better. It then averages the rules of bootstrap
        samples, or takes a straight line through two labels if that predicts better. It takes about
        ten times as long.
    ridge : float
        How hard small weights are pulled toward zero. It is scaled by the share of variance unexplained.
    rule_cost : float
        The evidence that a rule needs. At 0 any gain will do; at 2 pure noise seldom yields a rule.
    svd_cutoff : float or None
        If set, rules are chosen by SVD select with this cut-off, not by forward selection.
    directed : bool
        Whether to add mutations that are chosen by the residuals to the random ones.
    population_size, n_generations : int
        The size and length of the search.

    Attributes
    ----------
    rule_base_ : RuleBase
        The fitted model, which can be printed and stored.
    rules_ : list of str
        Each rule in words, the most influential first.
    feature_importances_ : ndarray
        Each feature's share of the rules' influence.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((200, 3))
    >>> model = NMICRegressor(random_state=0).fit(X, 4 * X[:, 0] * X[:, 2])
    >>> model.score(X, 4 * X[:, 0] * X[:, 2]) > 0.95
    True
    """

    def __init__(
        self,
        random_state: Any = None,
        *,
        max_rules: int = 30,
        max_conditions: int = 2,
        n_labels: int | str = "auto",
        ridge: float = 20.0,
        rule_cost: float = 0.6,
        svd_cutoff: float | None = None,
        directed: bool = True,
        population_size: int = 40,
        n_generations: int = 15,
    ) -> None:
        self.random_state = random_state
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.n_labels = n_labels
        self.ridge = ridge
        self.rule_cost = rule_cost
        self.svd_cutoff = svd_cutoff
        self.directed = directed
        self.population_size = population_size
        self.n_generations = n_generations

    @classmethod
    def paper(cls, random_state: Any = None, **settings: Any) -> Self:
        """The published algorithm: SVD select, plain least squares and undirected mutation."""
        published: dict[str, Any] = {
            "ridge": 0.0,
            "svd_cutoff": 1e-6,
            "directed": False,
            "n_labels": 3,
            "max_rules": 40,
        }
        return cls(random_state, **published | settings)

    def _check_settings(self) -> None:
        check_scalar(self.max_rules, "max_rules", Integral, min_val=1)
        check_scalar(self.max_conditions, "max_conditions", Integral, min_val=1, max_val=5)
        check_scalar(self.ridge, "ridge", Real, min_val=0)
        check_scalar(self.rule_cost, "rule_cost", Real, min_val=0)
        check_scalar(self.directed, "directed", (bool, np.bool_))
        check_scalar(self.population_size, "population_size", Integral, min_val=2)
        check_scalar(self.n_generations, "n_generations", Integral, min_val=1)
        if self.svd_cutoff is not None:
            check_scalar(
                self.svd_cutoff, "svd_cutoff", Real, min_val=0, max_val=1, include_boundaries="neither"
            )
        if self.n_labels not in (choices := ("auto", *LABELS)):
            raise ValueError(f"n_labels == {self.n_labels!r}, must be one of {choices}.")

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rules. ``X`` and ``y`` may each be plain or fuzzy; NaN in ``X`` is an unknown value."""
        self._check_settings()
        X, y = training_data(self, X, y)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        settings = EvolutionSettings(**{name: getattr(self, name) for name in EvolutionSettings._fields})
        n_labels = None if self.n_labels == "auto" else int(self.n_labels)
        self.rule_base_ = learn(X, y, feature_names(self), n_labels, settings, rng)
        self.rules_ = [self.rule_base_.describe(rule) for rule in self.rule_base_.rules]

        importances = np.zeros(self.n_features_in_)
        influences = self.rule_base_.contributions(X).std(axis=0)
        for rule, influence in zip(self.rule_base_.rules, influences, strict=True):
            importances[[condition.feature for condition in rule.conditions]] += influence
        self.feature_importances_ = importances / (importances.sum() or 1.0)
        return self

    def predict(self, X: Any) -> Floats:
        """The output at each row's centre point."""
        check_is_fitted(self)
        return self.rule_base_.predict(new_data(self, X))

    def predict_fuzzy(self, X: Any) -> FuzzyArray:
        """Every output that the inputs allow, cut by cut. It does not include the model's own error."""
        check_is_fitted(self)
        return self.rule_base_.predict_fuzzy(new_data(self, X))

    def contributions(self, X: Any) -> Floats:
        """What each rule (a column) adds. A row's sum plus ``rule_base_.intercept`` is its prediction."""
        check_is_fitted(self)
        return self.rule_base_.contributions(new_data(self, X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
