"""Learn a rule base, choosing how fine its labels are by penalised likelihood."""

from typing import NamedTuple

import numpy as np

from lti_grader.fuzzy.antecedents import AntecedentSpace, Genomes
from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.averaging import bootstrapped, linear
from lti_grader.fuzzy.evolution import Evolution, EvolutionSettings
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.partition import quantile_peaks
from lti_grader.fuzzy.rules import Rule, RuleBase
from lti_grader.fuzzy.tuning import tuned_peaks

COARSE, FINE = 3, 5
TUNING_ROUNDS = 4
FEWEST_TO_RESAMPLE = 10
# A rule on fine labels has more ways to fit noise. It pays this share of the cost of moving a peak.
FINE_RULE_SURCHARGE = 0.6


class _Candidate(NamedTuple):
    space: AntecedentSpace
    genomes: Genomes
    weights: Floats  # on the standardised target
    ridge: float
    loss: float


def learn(
    X: FuzzyArray,
    y: FuzzyArray,
    names: list[str],
    n_labels: int | None,
    settings: EvolutionSettings,
    rng: np.random.Generator,
) -> RuleBase:
    """Learn a rule base.

    With no ``n_labels``, keep three labels at quantiles unless five tuned ones pay for their freedom.

    The rules then come from whichever averaged model errs less on held-out rows.
    """
    y = y.bounded(y.centres.min(), y.centres.max())
    mean, scale = float(y.centres.mean()), float(y.centres.std() or 1.0)
    y = FuzzyArray((y.low - mean) / scale, (y.high - mean) / scale, y.levels)
    centres = X.centres

    def evolve(peaks: Floats, founders: Genomes | None = None) -> _Candidate:
        space = AntecedentSpace(X, peaks, settings.max_conditions, rng)
        evolution = Evolution(space, y, settings)
        genomes, weights, loss = evolution.run(founders)
        return _Candidate(space, genomes, weights, evolution.ridge, loss)

    best = evolve(quantile_peaks(centres, n_labels or COARSE))
    if n_labels is None:
        untuned = quantile_peaks(centres, FINE)
        move_cost = float(np.log(len(X)))
        fine = evolve(untuned)
        for _ in range(TUNING_ROUNDS):
            antecedents = list(map(fine.space.conditions, fine.genomes))
            peaks = tuned_peaks(
                centres, y.centres, fine.space.peaks, antecedents, ridge=fine.ridge, cost=move_cost
            )
            if np.array_equal(peaks, fine.space.peaks):
                break
            fine = evolve(peaks, fine.genomes)
        freedom = np.count_nonzero(fine.space.peaks != untuned) + FINE_RULE_SURCHARGE * len(fine.genomes)
        if fine.loss + move_cost * freedom < best.loss:
            best = fine

    space, genomes, weights = best.space, best.genomes, best.weights
    if n_labels is None and settings.svd_cutoff is None and len(y) >= FEWEST_TO_RESAMPLE:
        average = min(bootstrapped(X, y, space, settings), linear(X, y, rng), key=lambda each: each.error)
        space, (genomes, weights) = average.space, average.summary(y.centres, settings)

    fired = space.memberships(genomes)
    rules = tuple(
        Rule(space.conditions(genomes[index]), float(weights[index]) * scale, float(fired[index].mean()))
        for index in np.argsort(-np.abs(weights) * fired.std(axis=1))
    )
    intercept = mean - sum(rule.weight * rule.support for rule in rules)
    return RuleBase(tuple(names), tuple(map(tuple, space.peaks.tolist())), intercept, rules)
