"""The paper's selector and NMIC, fitted to what the index leaves unexplained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.phrases import LEVEL_NAMES
from lti_grader.fuzzy import FuzzyArray, RuleBase

if TYPE_CHECKING:
    from lti_grader.fuzzy import FeatureRank

FEATURE_COUNTS = (10, 15, 20)
# Ranking and rule search gain little from more students than this.
MOST_STUDENTS = 600

StoredRules = Annotated[
    RuleBase,
    PlainValidator(lambda value: value if isinstance(value, RuleBase) else RuleBase.from_dict(value)),
    PlainSerializer(RuleBase.to_dict, return_type=Any),
]


def fit_rules(
    evidence: Evidence, residuals: Floats, counts: Sequence[int], seed: int, *, alone: bool
) -> tuple[list[RuleBase], list["FeatureRank"]]:
    """A rule base for each number of features. ``residuals`` has a low and a high end for each student.

    ``alone`` means that no index came first, so the rules may be many and are held back less.
    """
    # Assessing needs neither scikit-learn nor Numba, which are slow to load.
    from lti_grader.fuzzy import ForestRanker, FuzzyRankSelector, NMICRegressor

    rows = np.random.default_rng(seed).permutation(len(residuals))[:MOST_STUDENTS]
    table, target = evidence.rows(rows).fuzzy(), FuzzyArray.from_intervals(*residuals[rows].T)
    selector = FuzzyRankSelector(max(counts), ForestRanker(16), seed, n_draws=2).fit(table, target)
    order = np.argsort(selector.ranking_)
    effort: dict[str, Any] = {"n_labels": len(LEVEL_NAMES), "population_size": 20, "n_generations": 5}
    learner = (
        NMICRegressor(seed, max_rules=12, ridge=2, rule_cost=1.0, **effort)
        if alone
        else NMICRegressor(seed, max_rules=4, ridge=3, rule_cost=1.0, **effort)
    )
    bases = [learner.fit(table[:, order[:count]], target).rule_base_ for count in counts]
    return bases, selector.report()[: max(counts)]


def shrunk(rules: RuleBase, factor: float) -> RuleBase:
    weighted = tuple(rule._replace(weight=rule.weight * factor) for rule in rules.rules)
    return replace(rules, intercept=rules.intercept * factor, rules=weighted)


def rule_output(rules: RuleBase | None, evidence: Evidence) -> Floats:
    if rules is None:
        return np.zeros(len(evidence.values))
    return rules.predict(evidence.columns(rules.feature_names).values)


def rule_imprecision(rules: RuleBase | None, evidence: Evidence) -> Floats:
    """The standard error that the extension principle carries from the evidence to the rules' output."""
    if rules is None or not rules.rules:
        return np.zeros(len(evidence.values))
    low, high = rules.predict_fuzzy(evidence.columns(rules.feature_names).fuzzy()).cut(0.5)
    return (high - low) / 2
