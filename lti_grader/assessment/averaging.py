"""Fit the progress index by Bayesian model averaging. ``docs/method.md`` gives the reasoning.

Every account is a ridge regression with its own prior deviation for each column, in units of the noise,
so its evidence has a closed form. The link is handled by Gauss-Newton steps.
"""

from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Floats, Ints
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import CODE, EXAM, concept_of, measure_of
from lti_grader.assessment.index import LINK_MARGIN, STRAIGHT, Index, Link, Scaler, Term

# The prior deviation of a weight about which little is known, in units of the noise.
BROAD = 1.5
# Prior deviations tried for the weights of the overall measures.
ADJUSTMENTS = (0.0, 0.03, 0.07, 0.16)
# How many particular terms of each kind are expected to matter, before seeing the marks.
EXPECTED = {"overall": 0.3, "by concept": 0.02, "code": 0.02, "code by concept": 0.02, "pairs": 0.04}
WITHOUT_PROGRESS = 0.15
# Classes differ from year to year, so no class counts as more students than this.
MOST_WORTH = 300
MOST_TERMS = 6
NEGLIGIBLE = 1e-4

Pick = tuple[int, ...]


class Prior(NamedTuple):
    direction: Floats
    chance: Floats
    """That each feature matters on its own account."""
    overall: Ints
    exams: Ints


@lru_cache(maxsize=64)
def prior_for(names: tuple[str, ...]) -> Prior:
    kinds = np.array([_kind(name) for name in names], dtype=str)
    chance = np.zeros(len(names))
    for kind in EXPECTED:
        chance[kinds == kind] = EXPECTED[kind] / max((kinds == kind).sum(), 4)
    chance[kinds == "exam"] = 0.05
    direction = np.array([0 if concept_of(name) else measure_of(name).prior for name in names], dtype=float)
    return Prior(direction, chance, *(np.flatnonzero(kinds == kind) for kind in ("overall", "exam")))


def _kind(name: str) -> str:
    if name.startswith(EXAM):
        return "exam"
    if name.startswith(CODE):
        return "code by concept" if concept_of(name) else "code"
    return "by concept" if concept_of(name) else "overall"


class _Accounts:
    """The accounts of one set of marks. Columns: intercept, progress, the dense features, then the picks."""

    def __init__(self, table: Floats, marks: Floats, prior: Prior) -> None:
        self.table, self.marks, self.prior = table, marks, prior
        self.row_weight = np.sqrt(min(MOST_WORTH / len(marks), 1))
        self.degrees = min(len(marks), MOST_WORTH) - 1
        self.direction = prior.direction / ((table @ prior.direction).std() or 1)
        self.dense = np.concatenate([prior.exams, prior.overall])
        self.base = np.column_stack([np.ones(len(marks)), table @ self.direction, table[:, self.dense]])
        grid = np.array(list(product((BROAD, 0.0), ADJUSTMENTS)))
        counts = [1, len(prior.overall)]
        spread = np.repeat(grid, counts, axis=1)
        exams = np.full((len(grid), len(prior.exams)), BROAD / 2)
        self.deviations = np.column_stack([np.full(len(grid), 1e3), spread[:, :1], exams, spread[:, 1:]])
        self.log_prior = np.where(grid[:, 0] > 0, 0.0, np.log(WITHOUT_PROGRESS))
        # The accounts with progress and moderate adjustments, and with neither.
        self.start, self.bare = 2, len(ADJUSTMENTS)

    def design(self, picks: list[Pick]) -> Floats:
        return np.column_stack([self.base, *(self.table[:, pick].prod(axis=1) for pick in picks)])

    def priors(self, picks: list[Pick]) -> Floats:
        return np.column_stack([self.deviations, np.full((len(self.deviations), len(picks)), BROAD)])

    def linearise(self, link: Link, index: Floats) -> tuple[Floats, Floats]:
        """Row weights and a working response for a least-squares step from ``index``."""
        fitted, slope = link(index), link.slope(index)
        if not link.logistic:
            # A mark at an end of the scale agrees with any index beyond that end.
            beyond = (index != fitted) & (np.abs(self.marks - fitted) < 0.02)
            return self.row_weight * ~beyond, self.row_weight * self.marks * ~beyond
        return self.row_weight * slope, self.row_weight * (slope * index + self.marks - fitted)

    def settle(self, link: Link, picks: list[Pick], account: int, index: Floats) -> Floats:
        design, deviations = self.design(picks), self.priors(picks)[account]
        design = design[:, deviations > 0] * deviations[deviations > 0]
        for _ in range(3):
            slope, response = self.linearise(link, index)
            weighted = design * slope[:, None]
            index = design @ np.linalg.solve(
                weighted.T @ weighted + np.eye(design.shape[1]), weighted.T @ response
            )
        return index

    def weigh(self, picks: list[Pick], slope: Floats, response: Floats) -> tuple[Floats, Floats]:
        """Each account's log posterior and its weights."""
        design, deviations = self.design(picks) * slope[:, None], self.priors(picks)
        gram, moments = design.T @ design, design.T @ response
        matrices = gram * deviations[:, :, None] * deviations[:, None, :] + np.eye(len(gram))
        weights = deviations * np.linalg.solve(matrices, (deviations * moments)[..., None])[..., 0]
        unexplained = np.maximum(response @ response - weights @ moments, 1e-9)
        fit = -(np.linalg.slogdet(matrices)[1] + self.degrees * np.log(unexplained)) / 2
        chance = sum(self.log_chance(pick, picks[:at]) for at, pick in enumerate(picks))
        return fit + self.log_prior + chance, weights

    def chances(self, picks: list[Pick]) -> Floats:
        """A feature that already matters is likelier to be half of a pair."""
        chance = self.prior.chance / self.prior.chance.sum()
        chance[[column for pick in picks for column in pick]] = 0.5
        return chance

    def log_chance(self, pick: Pick, earlier: list[Pick]) -> float:
        if len(pick) == 1:
            return float(np.log(self.prior.chance[pick[0]]))
        return float(np.log(EXPECTED["pairs"] * self.chances(earlier)[list(pick)].prod()))

    def search(self, account: int, slope: Floats, response: Floats) -> list[Pick]:
        """Add the terms that raise one account's posterior, one at a time."""
        picks: list[Pick] = []
        while len(picks) < MOST_TERMS:
            deviations = self.priors(picks)[account]
            design = (self.design(picks) * slope[:, None] * deviations)[:, deviations > 0]
            inverse = np.linalg.inv(design.T @ design + np.eye(design.shape[1]))
            residual = response - design @ (inverse @ (design.T @ response))
            pairs = self._promising_pairs(picks, residual * slope)
            candidates = [*((column,) for column in range(self.table.shape[1])), *pairs]
            products = (self.table[:, pair].prod(axis=1) for pair in pairs)
            columns = np.column_stack([self.table, *products]) * (BROAD * slope[:, None])
            overlap = design.T @ columns
            novelty = 1 + (columns**2).sum(axis=0) - (overlap * (inverse @ overlap)).sum(axis=0)
            explained = (residual @ columns) ** 2 / novelty / max(residual @ response, 1e-9)
            gains = -(np.log(novelty) + self.degrees * np.log(np.maximum(1 - explained, 1e-9))) / 2
            gains += np.append(np.log(self.prior.chance), [self.log_chance(pair, picks) for pair in pairs])
            best = int(gains.argmax())
            # A term that narrowly fails is kept as a minority account.
            if gains[best] < -2 or candidates[best] in picks:
                break
            picks.append(candidates[best])
            if gains[best] < 0:
                break
        return picks

    def _promising_pairs(self, picks: list[Pick], residual: Floats) -> list[Pick]:
        table = self.table.astype(np.float32)
        scaled = (residual / (residual.std() or 1)).astype(np.float32)
        chance = np.log(self.chances(picks))
        scores = ((table.T * scaled) @ table) ** 2 / (2 * self._pair_norms) + chance + chance[:, None]
        partner = scores.argmax(axis=1)
        best = np.argsort(-scores[np.arange(len(partner)), partner], kind="stable")[:12]
        return sorted(
            {(min(first, int(partner[first])), max(first, int(partner[first]))) for first in best.tolist()}
        )

    @cached_property
    def _pair_norms(self) -> Floats:
        squares = (self.table**2).astype(np.float32)
        return squares.T @ squares + 1


class _Fit(NamedTuple):
    log_evidence: float
    link: Link
    base: Floats
    picked: dict[Pick, float]


def _average(accounts: _Accounts, link: Link) -> _Fit:
    index = accounts.settle(link, [], accounts.start, accounts.marks)
    slope, response = accounts.linearise(link, index)
    best = int(accounts.weigh([], slope, response)[0].argmax())
    paths = [accounts.search(account, slope, response) for account in dict.fromkeys((best, accounts.bare))]
    subsets = [
        list(each)
        for each in dict.fromkeys(tuple(path[:size]) for path in paths for size in range(len(path) + 1))
    ]

    logs = np.array([accounts.weigh(picks, slope, response)[0] for picks in subsets])
    subset, account = np.unravel_index(logs.argmax(), logs.shape)
    slope, response = accounts.linearise(link, accounts.settle(link, subsets[subset], int(account), index))
    subsets = [picks for picks, row in zip(subsets, logs, strict=True) if row.max() > logs.max() - 8]
    results = [accounts.weigh(picks, slope, response) for picks in subsets]
    logs = np.array([each[0] for each in results])

    total = np.logaddexp.reduce(logs, axis=None)
    width = accounts.base.shape[1]
    base, picked = np.zeros(width), dict.fromkeys((pick for picks in subsets for pick in picks), 0.0)
    for picks, shares, (_, weights) in zip(subsets, np.exp(logs - total), results, strict=True):
        mean = shares @ weights
        base += mean[:width]
        for pick, weight in zip(picks, mean[width:], strict=True):
            picked[pick] += weight
    return _Fit(float(total), link, base, picked)


def fit_index(evidence: Evidence, marks: Floats) -> Index:
    scaler = Scaler.fit(evidence)
    accounts = _Accounts(scaler(evidence), marks, prior_for(evidence.names))
    margin = LINK_MARGIN * np.ptp(marks) or LINK_MARGIN
    curved = Link(low=marks.min() - margin, high=marks.max() + margin, logistic=True)
    fit = max((_average(accounts, link) for link in (curved, STRAIGHT)), key=lambda each: each.log_evidence)

    singles = fit.base[1] * accounts.direction
    singles[accounts.dense] += fit.base[2:]
    weights: dict[Pick, float] = {(column,): weight for column, weight in enumerate(singles)}
    for pick, weight in fit.picked.items():
        weights[pick] = weights.get(pick, 0.0) + weight
    terms = [
        Term(tuple(evidence.names[column] for column in pick), round(float(weight), 6))
        for pick, weight in weights.items()
        if abs(weight) > NEGLIGIBLE
    ]
    used = scaler.keeping({name for term in terms for name in term.features})
    return Index(scaler=used, link=fit.link, intercept=fit.base[0], terms=terms)
