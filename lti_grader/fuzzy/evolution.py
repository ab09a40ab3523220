"""NMIC's search: each individual is one antecedent, and the population is the model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lti_grader.fuzzy import pareto
from lti_grader.fuzzy.antecedents import AntecedentSpace, Genomes
from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.fitness import support_and_precision
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.weighting import EXACT, Weighting, fit_weights, forward_select, svd_select


class Population(NamedTuple):
    genomes: Genomes
    centred: Floats  # memberships, less each antecedent's mean
    objectives: Floats  # [bound, objective, antecedent]

    def subset(self, kept: NDArray[np.intp]) -> "Population":
        return Population(self.genomes[kept], self.centred[kept], self.objectives[..., kept])


@dataclass
class Evolution:
    """One run, on a target that has mean 0 and variance 1. The settings are ``NMICRegressor``'s."""

    space: AntecedentSpace
    y: FuzzyArray
    population_size: int
    max_rules: int
    ridge: float
    rule_cost: float
    svd_cutoff: float | None
    directed: bool
    # Ridge is a prior on the weights, so its pull scales with the noise: the variance left unexplained.
    noise: float = 1.0

    def run(self, n_generations: int) -> tuple[Genomes, Floats]:
        """Return the antecedents of the last non-dominated set that earn a weight, and those weights."""
        genomes = self.space.random(self.population_size)
        if self.directed:
            genomes = np.vstack([genomes, self._refinements(genomes[:0], self.y.centres)])
        for _ in range(n_generations):
            everyone = self._score(self.space.distinct(genomes))
            model = self._weigh(everyone)
            survivors = everyone.subset(self._sort(everyone, model)[0][: self.population_size])
            model = self._weigh(survivors)
            order, front = self._sort(survivors, model)
            genomes = np.vstack([survivors.genomes, self._offspring(survivors.genomes[order])])
            if self.directed:
                genomes = np.vstack(
                    [genomes, self._refinements(survivors.genomes[model.chosen], model.residuals)]
                )
        best = survivors.subset(np.flatnonzero(front == 0))
        model = self._weigh(best)
        return best.genomes[model.chosen], model.weights

    def _score(self, genomes: Genomes) -> Population:
        centre = self.space.memberships(genomes)
        lowest, highest = (centre, centre) if self.space.is_crisp else self.space.membership_bounds(genomes)
        objectives = support_and_precision(centre, lowest, highest, self.y)
        return Population(genomes, centre - centre.mean(axis=1, keepdims=True), objectives)

    def _weigh(self, population: Population) -> Weighting:
        target, ridge = self.y.centres, self.ridge * self.noise
        if self.svd_cutoff is None:
            # Naming one condition out of all the possible ones takes this much evidence.
            costs = (
                self.rule_cost
                * np.log(len(self.space.feature))
                * np.sqrt((population.genomes > 0).sum(axis=1))
            )
            chosen = forward_select(population.centred, target, ridge, costs, self.max_rules)
        else:
            chosen = svd_select(population.centred, self.svd_cutoff)[: self.max_rules]
        model = fit_weights(population.centred, target, chosen, ridge)
        spare = max(len(target) - 1 - 2 * len(chosen), 1)
        self.noise = float(np.clip(model.residuals @ model.residuals / spare, EXACT, 1.0))
        return model

    def _sort(self, population: Population, model: Weighting) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the individuals in order, best first, and each one's front."""
        weights = np.zeros(len(population.genomes))
        weights[model.chosen] = np.abs(model.weights)
        low, high = (np.vstack([bound, -weights]) for bound in population.objectives)
        front = pareto.fronts(low, high)
        if self.svd_cutoff is None:
            # Forward selection has shown that these rules are needed, even if another looks better alone.
            front = np.where(weights > 0, 0, front + bool(weights.any()))
        return np.lexsort((-pareto.crowding((low + high) / 2, front), front)), front

    def _offspring(self, ranked: Genomes) -> Genomes:
        # In a sorted population, the winner of a tournament of two is the one with the lower index.
        mothers, fathers = self.space.rng.integers(len(ranked), size=(2, 2, self.population_size)).min(axis=0)
        return self.space.breed(ranked[mothers], ranked[fathers])

    def _refinements(self, rules: Genomes, residuals: Floats) -> Genomes:
        return self.space.refinements(
            rules, residuals, self.ridge * self.noise, self.population_size // 2 + 1
        )
