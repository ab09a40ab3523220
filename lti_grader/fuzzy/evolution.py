"""NMIC's search: each individual is one antecedent, and the population is the model."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lti_grader.fuzzy import pareto
from lti_grader.fuzzy.antecedents import AntecedentSpace, Genomes
from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.fitness import support_and_precision
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.weighting import EXACT, Weighting, fit_weights, forward_select, svd_select

# A directed search ends once this many generations have left the error as it was.
PATIENCE = 2
# Ridge lets go of weights beyond about this many standard deviations of the target. Otherwise it would
# split one strong rule among its look-alikes.
LARGE_WEIGHT = 0.5


class Population(NamedTuple):
    genomes: Genomes
    centred: Floats  # memberships, less each antecedent's mean
    objectives: Floats  # [bound, objective, antecedent]

    def subset(self, kept: NDArray[np.intp]) -> "Population":
        return Population(self.genomes[kept], self.centred[kept], self.objectives[..., kept])


class EvolutionSettings(NamedTuple):
    """``NMICRegressor``'s parameters of the same names."""

    max_rules: int
    max_conditions: int
    ridge: float
    rule_cost: float
    svd_cutoff: float | None
    directed: bool
    population_size: int
    n_generations: int


@dataclass
class Evolution:
    """One run, on a target that has mean 0 and variance 1."""

    space: AntecedentSpace
    y: FuzzyArray
    settings: EvolutionSettings
    unexplained: float = 1.0
    last_weights: dict[bytes, float] = field(default_factory=dict)

    @property
    def ridge(self) -> float:
        """The ridge penalty. Ridge is a prior on the weights, so its pull scales with the noise."""
        return self.settings.ridge * self.unexplained

    def run(self, founders: Genomes | None = None) -> tuple[Genomes, Floats, float]:
        """Return the last non-dominated antecedents that earn a weight, the weights and the model's loss."""
        settings = self.settings
        genomes = self.space.random(settings.population_size)
        if founders is not None:
            genomes = np.vstack([founders, genomes])
        if settings.directed:
            genomes = np.vstack([genomes, self._refinements(genomes[:0], self.y.centres)])
        errors: list[float] = []
        for _ in range(settings.n_generations):
            everyone = self._score(self.space.distinct(genomes))
            model = self._weigh(everyone)
            survivors = everyone.subset(self._sort(everyone, model)[0][: settings.population_size])
            model = self._weigh(survivors)
            order, front = self._sort(survivors, model)
            errors.append(float(model.residuals @ model.residuals))
            if (
                settings.directed
                and len(errors) > PATIENCE
                and np.allclose(errors[-1 - PATIENCE :], errors[-1], 1e-3)
            ):
                break
            genomes = np.vstack([survivors.genomes, self._offspring(survivors.genomes[order])])
            if settings.directed:
                rules = survivors.genomes[model.chosen]
                genomes = np.vstack([genomes, self._refinements(rules, model.residuals)])
        best = survivors.subset(np.flatnonzero(front == 0))
        model = self._weigh(best)
        rules, n_rows = best.genomes[model.chosen], len(self.y)
        penalty = self.ridge * LARGE_WEIGHT**2 * np.log1p((model.weights / LARGE_WEIGHT) ** 2).sum()
        error = model.residuals @ model.residuals + penalty
        return rules, model.weights, n_rows * np.log(error / n_rows + EXACT) + self._costs(rules).sum()

    def _costs(self, genomes: Genomes) -> Floats:
        """The log-likelihood that each rule must gain: the more there are to choose from, the more."""
        n_conditions = np.count_nonzero(genomes, axis=1)
        # Where little is left unexplained, ridge no longer mutes a rule that fits noise, so the bar rises.
        strictness = 1 + 1.5 / (1 + self.ridge)
        return strictness * self.settings.rule_cost * np.log(len(self.space.feature)) * np.sqrt(n_conditions)

    def _score(self, genomes: Genomes) -> Population:
        centre = self.space.memberships(genomes)
        lowest, highest = (centre, centre) if self.space.is_crisp else self.space.membership_bounds(genomes)
        objectives = support_and_precision(centre, lowest, highest, self.y)
        return Population(genomes, centre - centre.mean(axis=1, keepdims=True), objectives)

    def _weigh(self, population: Population) -> Weighting:
        target, cutoff = self.y.centres, self.settings.svd_cutoff
        keys = [genome.tobytes() for genome in population.genomes]
        last_weights = np.array([self.last_weights.get(key, 0.0) for key in keys])
        ridge = self.ridge / (1 + (last_weights / LARGE_WEIGHT) ** 2)
        limit = min(self.settings.max_rules, self.settings.population_size)
        if cutoff is None:
            costs = self._costs(population.genomes)
            chosen = forward_select(population.centred, target, ridge, costs, limit, adding=self.space.rising)
        else:
            chosen = svd_select(population.centred, cutoff)[:limit]
        model = fit_weights(population.centred, target, chosen, ridge)
        self.last_weights = {keys[index]: weight for index, weight in zip(chosen, model.weights, strict=True)}
        spare = max(len(target) - 1 - 2 * len(chosen), 1)
        self.unexplained = float(np.clip(model.residuals @ model.residuals / spare, EXACT, 1.0))
        return model

    def _sort(self, population: Population, model: Weighting) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the individuals in order, best first, and each one's front."""
        weights = np.zeros(len(population.genomes))
        weights[model.chosen] = np.abs(model.weights)
        low, high = (np.vstack([bound, -weights]) for bound in population.objectives)
        front = pareto.fronts(low, high)
        if self.settings.svd_cutoff is None:
            # Forward selection has shown that these rules are needed, even if another looks better alone.
            front = np.where(weights > 0, 0, front + bool(weights.any()))
        return np.lexsort((-pareto.crowding((low + high) / 2, front), front)), front

    def _offspring(self, ranked: Genomes) -> Genomes:
        # In a sorted population, the winner of a tournament of two is the one with the lower index.
        mothers, fathers = self.space.rng.integers(
            len(ranked), size=(2, 2, self.settings.population_size)
        ).min(axis=0)
        return self.space.breed(ranked[mothers], ranked[fathers])

    def _refinements(self, rules: Genomes, residuals: Floats) -> Genomes:
        return self.space.refinements(rules, residuals, self.ridge, self.settings.population_size // 2 + 1)
