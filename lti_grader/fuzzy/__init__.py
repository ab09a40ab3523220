"""Learning from imprecise data: fuzzy arrays, aggregation, feature selection and rule learning.

Names load on first use, so arrays, memberships and fitted rule bases need NumPy alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lti_grader.fuzzy.array import LEVELS, FuzzyArray
from lti_grader.fuzzy.membership import trapezoid, triangle
from lti_grader.fuzzy.ranking import FeatureRank
from lti_grader.fuzzy.rules import Condition, Rule, RuleBase

if TYPE_CHECKING:
    from lti_grader.fuzzy.aggregation import aggregate, pooled_spread
    from lti_grader.fuzzy.forest import ForestRanker
    from lti_grader.fuzzy.nmic import NMICRegressor
    from lti_grader.fuzzy.selector import FuzzyRankSelector

__all__ = [
    "LEVELS",
    "Condition",
    "FeatureRank",
    "ForestRanker",
    "FuzzyArray",
    "FuzzyRankSelector",
    "NMICRegressor",
    "Rule",
    "RuleBase",
    "aggregate",
    "pooled_spread",
    "trapezoid",
    "triangle",
]

_LAZY_MODULES = {
    "aggregate": "aggregation",
    "pooled_spread": "aggregation",
    "ForestRanker": "forest",
    "NMICRegressor": "nmic",
    "FuzzyRankSelector": "selector",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
