"""Learn a rule base, choosing how fine its labels are by penalised likelihood."""

from typing import NamedTuple

import numpy as np

from lti_grader.fuzzy.antecedents import AntecedentSpace, Genomes
from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.evolution import Evolution, Settings
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.rules import Rule, RuleBase
from lti_grader.fuzzy.tuning import quantile_peaks, tuned_peaks

COARSE, FINE = 3, 5
TUNING_ROUNDS = 4
# A rule on fine labels has more ways to fit noise. It pays this share of the cost of moving a peak.
FINE_RULE_SURCHARGE = 0.6


class _Candidate(NamedTuple):
    peaks: Floats
    genomes: Genomes
    rules: list[Rule]  # with weights on the standardised target, the most influential first
    ridge: float
    loss: float


def learn(
    X: FuzzyArray,
    y: FuzzyArray,
    names: list[str],
    n_labels: int | None,
    settings: Settings,
    rng: np.random.Generator,
) -> RuleBase:
    """With no ``n_labels``, keep three labels at quantiles unless five tuned ones pay for their freedom."""
    y = y.bounded(y.centres.min(), y.centres.max())
    mean, scale = float(y.centres.mean()), float(y.centres.std() or 1.0)
    y = FuzzyArray((y.low - mean) / scale, (y.high - mean) / scale, y.levels)
    centres = X.centres

    def evolve(peaks: Floats, founders: Genomes | None = None) -> _Candidate:
        space = AntecedentSpace(X, peaks, settings.max_conditions, rng)
        evolution = Evolution(space, y, settings)
        genomes, weights, loss = evolution.run(founders)
        fired = space.memberships(genomes)
        rules = [
            Rule(space.conditions(genomes[index]), float(weights[index]), float(fired[index].mean()))
            for index in np.argsort(-np.abs(weights) * fired.std(axis=1))
        ]
        return _Candidate(peaks, genomes, rules, evolution.ridge, loss)

    best = evolve(quantile_peaks(centres, n_labels or COARSE))
    if n_labels is None:
        untuned = quantile_peaks(centres, FINE)
        move_cost = float(np.log(len(X)))
        fine = evolve(untuned)
        for _ in range(TUNING_ROUNDS):
            antecedents = [rule.conditions for rule in fine.rules]
            peaks = tuned_peaks(centres, y.centres, fine.peaks, antecedents, ridge=fine.ridge, cost=move_cost)
            if np.array_equal(peaks, fine.peaks):
                break
            fine = evolve(peaks, fine.genomes)
        freedom = np.count_nonzero(fine.peaks != untuned) + FINE_RULE_SURCHARGE * len(fine.rules)
        if fine.loss + move_cost * freedom < best.loss:
            best = fine

    rules = tuple(rule._replace(weight=rule.weight * scale) for rule in best.rules)
    intercept = mean - sum(rule.weight * rule.support for rule in rules)
    return RuleBase(tuple(names), tuple(map(tuple, best.peaks.tolist())), intercept, rules)
