"""Model averaging: average many rule bases, then keep the few rules that reproduce the average."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from lti_grader.fuzzy.antecedents import AntecedentSpace, Genomes
from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.evolution import Evolution, EvolutionSettings
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.partition import quantile_peaks
from lti_grader.fuzzy.weighting import fit_weights, forward_select

N_BOOTSTRAPS = 12
BOOTSTRAP_GENERATIONS = 4
# As a share of the unexplained variance. It is slight, because the average holds little noise.
SUMMARY_RIDGE = 0.2


class AveragedModel(NamedTuple):
    """An average of many rule bases, for a target that has mean 0 and variance 1."""

    space: AntecedentSpace
    genomes: Genomes
    weights: Floats
    error: float
    """The mean square on rows that were held out."""

    def summary(self, target: Floats, settings: EvolutionSettings) -> tuple[Genomes, Floats]:
        """The rules that reproduce the average's output, down to what the noise would hide."""
        if not len(self.genomes):
            return self.genomes, self.weights
        genomes, same = np.unique(self.genomes, axis=0, return_inverse=True)
        fired = self.space.memberships(genomes)
        centred = fired - fired.mean(axis=1, keepdims=True)
        output = self.weights @ centred[same]
        noise = float(np.sum((target - output) ** 2))
        ridge = np.full(len(centred), SUMMARY_RIDGE * noise / len(target) + 1e-9)
        costs = settings.rule_cost**2 * np.sqrt(np.count_nonzero(genomes, axis=1))
        # Ridge would pay for splitting one strong rule among its look-alikes.
        chosen = forward_select(centred, output, 0 * ridge, costs, settings.max_rules, noise)
        return genomes[chosen], fit_weights(centred, output, chosen, ridge).weights


def bootstrapped(
    X: FuzzyArray, y: FuzzyArray, space: AntecedentSpace, settings: EvolutionSettings
) -> AveragedModel:
    """Bagging: average short searches on bootstrap samples, which differ where the data leaves a choice."""
    brief = settings._replace(n_generations=min(settings.n_generations, BOOTSTRAP_GENERATIONS))
    genomes, weights = [], []
    totals, votes = np.zeros((2, len(y)))
    for rows in space.rng.integers(len(y), size=(N_BOOTSTRAPS, len(y))):
        drawn = y[rows]
        mean = drawn.centres.mean()
        target = FuzzyArray(drawn.low - mean, drawn.high - mean, y.levels)
        found, weighted, _ = Evolution(
            AntecedentSpace(X[rows], space.peaks, space.width, space.rng), target, brief
        ).run()
        genomes.append(found)
        weights.append(weighted / N_BOOTSTRAPS)
        output, held_out = weighted @ space.memberships(found), np.bincount(rows, minlength=len(y)) == 0
        totals += held_out * (mean + output - output[rows].mean())
        votes += held_out
    errors = totals / np.maximum(votes, 1) - y.centres
    return AveragedModel(space, np.vstack(genomes), np.concatenate(weights), float(np.mean(errors**2)))


def linear(X: FuzzyArray, y: FuzzyArray, rng: np.random.Generator) -> AveragedModel:
    """A ridge line, as a rule "if it is high" for each feature. It finds effects too weak for a search."""
    space = AntecedentSpace(X, quantile_peaks(X.centres, 2), 1, rng)
    genomes = np.flatnonzero(space.first == 1)[:, None]
    fired = space.memberships(genomes).T
    spread = fired.std(axis=0) + 1e-6
    line = RidgeCV(np.logspace(-3, 3, 13)).fit(fired / spread, y.centres)
    return AveragedModel(space, genomes, line.coef_ / spread, -line.best_score_)
