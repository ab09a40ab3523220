"""The progress index: a weighted sum of standardised features, each of which counts in one direction.

It is a Bayesian regression. The prior says that the weights keep the proportions in ``features.py``, give or
take. The marks decide how far to depart from those, so a small class leans on them and a large one overrules
them. Marks here run from 0 to 1.
"""

from collections.abc import Collection
from typing import Self

import numpy as np
from scipy.optimize import nnls

from lti_grader.assessment.arrays import Floats, Ints, StoredFloats, ratio
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import Use, feature_of
from lti_grader.assessment.options import Family
from lti_grader.assessment.results import Record

LIMIT = 4.0
"""Standardised values are clipped here, so that one odd student moves little."""
# Prior deviations, in units of the noise: of a weight about which little is known, and of each weight from
# its place in the prior's proportions.
BROAD = 1.5
DEPARTURES = np.array([0.03, 0.07, 0.15, 0.3, 0.7])
# Classes differ from year to year, so no number of students counts as more than this.
MOST_WORTH = 1000


class ProgressIndex(Record):
    """The fitted weights and scaling. Each array has an entry for each of ``names``."""

    names: tuple[str, ...]
    means: StoredFloats
    deviations: StoredFloats
    """Negative where less is better, so that a higher standardised value is always better."""
    credit_slopes: StoredFloats
    """What credit alone predicts of each standardised value. It stands in for an unknown one."""
    weights: StoredFloats
    """Never negative."""
    intercept: float

    @classmethod
    def unweighted(cls, evidence: Evidence) -> Self:
        known = ~np.isnan(evidence.values)
        means = ratio(np.nansum(evidence.values, axis=0), known.sum(axis=0), 0.0)
        least = [feature_of(name).least_deviation for name in evidence.names]
        centred = np.where(known, evidence.values - means, 0.0)
        deviations = np.maximum(np.sqrt(ratio((centred**2).sum(axis=0), known.sum(axis=0), 0.0)), least)
        table, slopes = centred / deviations, np.zeros(len(means))
        if "credit" in evidence.position:
            credit = table[:, evidence.position["credit"]]
            slopes = ratio(credit @ table, credit**2 @ known, 0.0).clip(0)
        return cls(
            names=evidence.names,
            means=means,
            deviations=deviations,
            credit_slopes=slopes,
            weights=0 * means,
            intercept=0,
        )

    def standardised(self, evidence: Evidence) -> Floats:
        table = np.clip((evidence.columns(self.names).values - self.means) / self.deviations, -LIMIT, LIMIT)
        return np.where(np.isnan(table), self.given_credit(table), table)

    def given_credit(self, table: Floats) -> Floats:
        """The standardised values that are usual for each row's credit."""
        if "credit" not in self.names:
            return np.zeros(table.shape)
        return np.outer(np.nan_to_num(table[:, self.names.index("credit")]), self.credit_slopes)

    def __call__(self, table: Floats) -> Floats:
        return self.intercept + table @ self.weights

    def standard_errors(self, evidence: Evidence) -> Floats:
        """The standard errors of the standardised values. One that is unknown could be anyone's."""
        own = evidence.columns(self.names)
        return np.where(np.isnan(own.values), 1.0, np.fmin(own.errors / np.abs(self.deviations), 1.5))

    def turned(self, signs: Floats) -> Self:
        """The same index, with the direction reversed where a sign is negative."""
        slopes = np.where(signs < 0, 0, self.credit_slopes)
        return self.model_copy(update={"deviations": self.deviations * signs, "credit_slopes": slopes})

    def keeping(self, names: Collection[str]) -> Self:
        """The same index, with only the features that have a weight, these ones, and credit."""
        kept = [at for at, name in enumerate(self.names) if self.weights[at] or name in (*names, "credit")]
        arrays = ("means", "deviations", "credit_slopes", "weights")
        changes = {name: getattr(self, name)[kept] for name in arrays}
        return self.model_copy(update={"names": tuple(self.names[at] for at in kept), **changes})


def fit_index(evidence: Evidence, marks: Floats, terms: Ints, use: Use) -> ProgressIndex:
    """Fit the index's weights.

    Weights are learned within each of the ``terms``, so that a term's level teaches nothing.
    """
    index = ProgressIndex.unweighted(evidence)
    features = [feature_of(name) for name in evidence.names]
    columns = np.array([at for at, each in enumerate(features) if each.prior], dtype=np.intp)
    weights, signs = np.zeros(len(features)), np.ones(len(features))
    table = index.standardised(evidence)
    if columns.size:
        data = np.column_stack([table[:, columns], marks])
        for term in np.unique(terms):
            data[terms == term] -= data[terms == term].mean(axis=0)
        chosen = [features[at] for at in columns]
        prior = np.array([each.prior[use is Use.STAFF] for each in chosen if each.prior], dtype=float)
        free = np.array([each.direction == 0 for each in chosen])
        exams = np.array([each.family is Family.EXAMS for each in chosen])
        weights[columns] = _posterior(data[:, :-1], data[:, -1], prior, free, exams)
        signs[weights < 0] = -1
    index = index.turned(signs).model_copy(update={"weights": np.abs(weights).round(6)})
    return index.model_copy(update={"intercept": float(np.mean(marks - index(index.standardised(evidence))))})


def _posterior(table: Floats, marks: Floats, prior: Floats, free: np.ndarray, broad: np.ndarray) -> Floats:
    """The likeliest weights for each size of departure, averaged by how well each explains the marks."""
    worth = min(len(marks), MOST_WORTH)
    gram, moments, total = (
        each * worth / len(marks) for each in (table.T @ table, table.T @ marks, marks @ marks)
    )
    direction = BROAD * prior / ((table @ prior).std() or 1)
    spreads = np.where(broad, BROAD / 2, DEPARTURES[:, None])
    covariances = np.outer(direction, direction) + spreads[:, None] ** 2 * np.eye(len(prior))
    precisions = gram + np.linalg.inv(covariances)
    unbounded = np.linalg.solve(precisions, moments[:, None])[..., 0]
    weights = np.empty(unbounded.shape)
    for at, (root, best) in enumerate(zip(np.linalg.cholesky(precisions).mT, unbounded, strict=True)):
        signs = np.where(free & (best < 0), -1.0, 1.0)
        weights[at] = signs * nnls(root * signs, root @ best)[0]
    unexplained = total - 2 * weights @ moments + np.einsum("ai,aij,aj->a", weights, precisions, weights)
    complexity = np.linalg.slogdet(precisions)[1] + np.linalg.slogdet(covariances)[1]
    logs = -(complexity + (worth - 1) * np.log(np.maximum(unexplained, 1e-9))) / 2
    return np.average(weights, axis=0, weights=np.exp(logs - logs.max()))
