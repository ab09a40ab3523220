"""The rule base that gives the grade: the fuzzy selector picks its inputs, and NMIC learns its rules."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import feature_of
from lti_grader.assessment.index import ProgressIndex
from lti_grader.assessment.results import Record
from lti_grader.fuzzy import Condition, FeatureRank, FuzzyArray, RuleBase, monotone
from lti_grader.fuzzy.aggregation import from_standard_errors
from lti_grader.fuzzy.evolution import EvolutionSettings
from lti_grader.fuzzy.ranking import rank_features

INDEX = "index"
PEAKS = np.linspace(-2, 2, 5)
"""Where a standardised feature is fully very low, low, average, high and very high."""
SELECTED = 10
# Ranking and rule search gain little from more students than this.
MOST_SEARCHED = 600
RIDGE = 3.0
BESIDE_INDEX = EvolutionSettings(
    max_rules=6,
    max_conditions=2,
    ridge=1.0,
    rule_cost=1.6,
    svd_cutoff=None,
    directed=True,
    population_size=20,
    n_generations=5,
)
ALONE = BESIDE_INDEX._replace(max_rules=12, rule_cost=1.0)
STEEPEST = 0.48
"""The most that a grade may move, as a share of the scale, for one deviation of any feature."""

StoredRules = Annotated[
    RuleBase,
    PlainValidator(lambda value: value if isinstance(value, RuleBase) else RuleBase.from_dict(value)),
    PlainSerializer(RuleBase.to_dict, return_type=Any),
]


class Predictor(Record):
    """A rule base whose first input is the index, and whose others are standardised features."""

    index: ProgressIndex
    rules: StoredRules | None = None
    """Without them, the index is the output."""

    def __call__(self, table: Floats) -> Floats:
        """From the index's standardised table. It never falls when one of those values rises."""
        if self.rules is None:
            return self.index(table)
        columns = [self.index.names.index(name) for name in self.rules.feature_names[1:]]
        return self.rules.predict(np.column_stack([self.index(table), table[:, columns]]))

    def predict(self, evidence: Evidence) -> Floats:
        return self(self.index.standardised(evidence))

    def imprecision(self, evidence: Evidence) -> Floats:
        """The standard error that each student's own thin evidence leaves in the index."""
        return np.sqrt(self.index.standard_errors(evidence) ** 2 @ self.index.weights**2)

    def without_cliffs(self) -> Self:
        """Lighten the steepest rules until no feature can move the output faster than STEEPEST."""
        assert self.rules
        moves = [
            self.index.weights,
            *(np.equal(self.index.names, name) for name in self.rules.feature_names[1:]),
        ]
        return self.model_copy(update={"rules": monotone.flattened(self.rules, np.array(moves), STEEPEST)})


def weigh_rules(
    index: ProgressIndex, evidence: Evidence, marks: Floats, found: Sequence[Sequence[tuple[str, int]]] = ()
) -> Predictor:
    """Rules on the index, and those ``found``: each names features, with the least label for each."""
    names = list(dict.fromkeys([INDEX, *(name for rule in found for name, _ in rule)]))
    index = index.keeping(names)
    table = index.standardised(evidence)
    inputs = np.column_stack([index(table), table[:, [index.names.index(name) for name in names[1:]]]])
    antecedents = [
        tuple(Condition(names.index(name), least, len(PEAKS) - 1) for name, least in rule) for rule in found
    ]
    base = monotone.weigh(inputs, marks, names, _peaks(inputs), antecedents, RIDGE)
    return Predictor(index=index, rules=base)


def learn_rules(
    index: ProgressIndex, evidence: Evidence, marks: Floats, seed: int
) -> tuple[Predictor, list[FeatureRank]]:
    """Select features, and learn rules on them. ``marks`` has a low and a high end for each student."""
    centres, rng = marks.mean(axis=1), np.random.default_rng(seed)
    residuals = marks - weigh_rules(index, evidence, centres).predict(evidence)[:, None]
    undecided = np.array([feature_of(name).direction == 0 for name in index.names]) & (index.weights == 0)
    against = residuals.mean(axis=1) @ index.standardised(evidence) < 0
    index = index.turned(np.where(undecided & against, -1.0, 1.0))

    rows = rng.permutation(len(marks))[:MOST_SEARCHED]
    table, errors = index.standardised(evidence)[rows], index.standard_errors(evidence)[rows]
    estimate, target = index(table), FuzzyArray.from_intervals(*residuals[rows].T)
    explained = np.linalg.qr(np.column_stack([np.ones(len(rows)), estimate])[:, : 1 + index.weights.any()])[0]

    def partial_correlations(drawn: Floats, outcome: Floats, _: int) -> Floats:
        left = drawn - explained @ (explained.T @ drawn)
        return outcome @ left / (np.linalg.norm(left, axis=0) + 1e-9)

    ranking = rank_features(
        from_standard_errors(table, errors), target, partial_correlations, rng, n_draws=2, epsilon=0.1
    )
    picked = np.argsort(ranking.positions)[:SELECTED]
    names = [INDEX, *(index.names[at] for at in picked)]
    inputs = np.column_stack([estimate, table[:, picked]])
    doubts = np.column_stack([np.sqrt(errors**2 @ index.weights**2), errors[:, picked]])
    settings = BESIDE_INDEX if any(feature_of(name).prior for name in index.names) else ALONE
    found = [
        [(names[condition.feature], condition.first) for condition in rule]
        for rule in monotone.search(
            from_standard_errors(inputs, doubts), target, _peaks(inputs), settings, rng
        )
    ]
    return weigh_rules(index, evidence, centres, found), ranking.report(index.names, SELECTED)[:SELECTED]


def _peaks(inputs: Floats) -> Floats:
    """The index's labels span the class, so that no student lies far beyond them."""
    ends = inputs[:, 0].min(), inputs[:, 0].max()
    return np.vstack([np.linspace(*ends, len(PEAKS)), np.tile(PEAKS, (inputs.shape[1] - 1, 1))])
