"""The genes of NMIC: conditions, numbered, and antecedents made of them."""

from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from lti_grader.fuzzy import partition
from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.rules import Condition

# A row per antecedent and a column per condition, holding conditions' numbers. Number 0 is always true.
Genomes = NDArray[np.intp]


class AntecedentSpace:
    """Every possible condition, with its memberships in the training data, and the genetic operators."""

    def __init__(
        self,
        X: FuzzyArray,
        peaks: Floats,
        max_conditions: int,
        rng: np.random.Generator,
        *,
        rising: bool = False,
    ) -> None:
        """``rising`` allows only conditions such as "at least high", for rules that only add."""
        self.peaks, self.rng, self.rising = peaks, rng, rising
        self.width = max_conditions
        n_features, n_labels = peaks.shape
        whole = (0, n_labels - 1)
        spans = [span for span in combinations_with_replacement(range(n_labels), 2) if span != whole]
        if rising:
            spans = [span for span in spans if span[1] == n_labels - 1]
        self.n_spans = len(spans)
        self.feature = np.concatenate([[-1], np.repeat(np.arange(n_features), len(spans))])
        self.first, self.last = np.vstack([whole, np.tile(spans, (n_features, 1))]).T.astype(np.float32)
        plainest = np.array(
            [spans.index(span if rising else _plainest_span(*span, n_labels)) for span in spans]
        )
        self._plainest = np.append(0, 1 + len(spans) * np.arange(n_features)[:, None] + plainest)

        def by_feature(positions: Floats) -> NDArray[np.float32]:
            return np.ascontiguousarray(positions.T, dtype=np.float32)

        centres = by_feature(partition.positions(X.centres, peaks))
        self.table = partition.membership(centres[self.feature], self.first[:, None], self.last[:, None])
        self.is_crisp = X.is_crisp
        if not self.is_crisp:
            placed = FuzzyArray(
                partition.positions(X.low, peaks), partition.positions(X.high, peaks), X.levels
            )
            self.low, self.high = map(by_feature, placed.mean_interval())

    @cached_property
    def _squared_table(self) -> Floats:
        return self.table**2

    def memberships(self, genomes: Genomes) -> Floats:
        """A row per antecedent: its membership at each centre point."""
        return self.table[genomes].prod(axis=1).astype(float)

    def membership_bounds(self, genomes: Genomes) -> tuple[Floats, Floats]:
        """The least and the most that each antecedent can hold, over each row's mean interval."""
        features = self.feature[genomes]
        arguments = (
            self.low[features],
            self.high[features],
            self.first[genomes, None],
            self.last[genomes, None],
        )
        lowest, highest = partition.lowest_membership(*arguments), partition.highest_membership(*arguments)
        return lowest.prod(axis=1), highest.prod(axis=1)

    def conditions(self, genome: Genomes) -> tuple[Condition, ...]:
        return tuple(
            Condition(int(self.feature[gene]), int(self.first[gene]), int(self.last[gene]))
            for gene in genome
            if gene
        )

    def distinct(self, genomes: Genomes) -> Genomes:
        """Sort each antecedent's conditions, keep one a feature, and drop repeats and empty ones."""
        genomes = np.sort(genomes, axis=1)
        features = self.feature[genomes]
        genomes[:, 1:][features[:, 1:] == features[:, :-1]] = 0
        genomes.sort(axis=1)
        alone = np.count_nonzero(genomes, axis=1) == 1
        genomes[alone] = self._plainest[genomes[alone]]
        return _unique(genomes[genomes[:, -1] > 0])

    def random(self, count: int) -> Genomes:
        genomes = self.rng.integers(1, len(self.feature), (count, self.width))
        genomes[:, 1:][self.rng.random((count, self.width - 1)) < 0.5] = 0
        return genomes

    def breed(self, mothers: Genomes, fathers: Genomes) -> Genomes:
        """Uniform crossover. Then one condition is kept, dropped, relabelled or replaced."""
        rng, count = self.rng, len(mothers)
        children = np.where(rng.random(mothers.shape) < 0.5, mothers, rng.permuted(fathers, axis=1))
        spots = (np.arange(count), rng.integers(self.width, size=count))
        genes = children[spots]
        relabelled = 1 + self.feature[genes] * self.n_spans + rng.integers(self.n_spans, size=count)
        replaced = rng.integers(1, len(self.feature), count)
        children[spots] = np.choose(
            rng.integers(4, size=count), [genes, 0, np.maximum(relabelled, 0), replaced]
        )
        return children

    def refinements(self, rules: Genomes, residuals: Floats, ridge: float, count: int) -> Genomes:
        """Directed mutation: change one condition of a rule to whichever best matches the residuals."""
        blanked = [np.where(np.arange(self.width) == spot, 0, rules) for spot in range(self.width)]
        stems = _unique(np.sort(np.vstack([np.zeros((1, self.width), dtype=np.intp), *blanked]), axis=1))
        fired = self.table[stems].prod(axis=1)
        sums = fired @ self.table.T
        variances = fired**2 @ self._squared_table.T - sums**2 / len(residuals)
        matches = (fired * residuals.astype(np.float32)) @ self.table.T
        gains = (matches.clip(0) if self.rising else matches) ** 2 / (np.abs(variances) + ridge + 1e-3)
        for features in self.feature[stems].T:
            gains[features[:, None] == self.feature] = 0
        # One offer for each stem and feature, or the best feature's spans would crowd out all the others.
        by_feature = gains[:, 1:].reshape(len(stems), -1, self.n_spans)
        best = by_feature.max(axis=2)
        # Simple rules cost less, so the best of them are always on offer.
        best[0, np.argsort(-best[0])[: count // 4]] = np.inf
        stem, feature = np.unravel_index(np.argsort(-best, axis=None)[:count], best.shape)
        children = stems[stem]
        children[:, 0] = 1 + feature * self.n_spans + by_feature[stem, feature].argmax(axis=1)
        return np.vstack([children, stems[1:]])


def _plainest_span(first: int, last: int, n_labels: int) -> tuple[int, int]:
    """On their own, "if low or medium, add" and "if high, subtract" are one rule. Prefer the shorter."""
    top = n_labels - 1
    if first == 0 and 2 * (last + 1) >= n_labels:
        return last + 1, top
    return (0, first - 1) if last == top and 2 * first < n_labels else (first, last)


def _unique(genomes: Genomes) -> Genomes:
    rows = dict.fromkeys(map(tuple, genomes.tolist()))
    return np.array(list(rows), dtype=np.intp).reshape(-1, genomes.shape[1])
