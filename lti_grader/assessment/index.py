"""The progress index: a weighted sum of standardised features, seen through a link.

It is a Bayesian regression that averages over several accounts of the marks: that they follow progress as
the prior weights describe it, that those weights need adjusting, and that a few particular features or a
pair of them matter. Each account is weighted by how well it explains the marks, so a small class leans on
the prior and a large one overrules it. Marks here run from 0 to 1.
"""

from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import expit

from lti_grader.assessment.arrays import Floats, ratio
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import EXAM, builds_on_credit
from lti_grader.assessment.results import Record

LIMIT = 4.0
"""Standardised values are clipped here, so that one odd student moves little."""
LINK_MARGIN = 0.1


class Link(Record):
    """Logistic between ``low`` and ``high`` with slope 1 midway, or straight."""

    low: float
    high: float
    logistic: bool

    def __call__(self, index: Floats) -> Floats:
        if not self.logistic:
            return np.clip(index, self.low, self.high)
        span = self.high - self.low
        return self.low + span * expit(4 * (index - (self.low + self.high) / 2) / span)

    def slope(self, index: Floats) -> Floats:
        if not self.logistic:
            return np.ones_like(index)
        share = (self(index) - self.low) / (self.high - self.low)
        return 4 * share * (1 - share)


STRAIGHT = Link(low=0, high=1, logistic=False)


class Scaler(Record):
    names: tuple[str, ...]
    means: tuple[float, ...]
    deviations: tuple[float, ...]
    credit_slopes: dict[str, float] = Field(default_factory=dict)
    """What credit alone predicts of a feature. It stands in for a missed exam, and keeps reasons apart."""

    @classmethod
    def fit(cls, evidence: Evidence) -> "Scaler":
        known = ~np.isnan(evidence.values)
        means = ratio(np.nansum(evidence.values, axis=0), known.sum(axis=0), 0.0)
        # Unknown values count at the mean, but a feature that few students have is not blown up to match.
        deviations = np.sqrt(ratio(np.nansum((evidence.values - means) ** 2, axis=0), known.sum(axis=0), 0.0))
        scaler = cls(names=evidence.names, means=means.tolist(), deviations=deviations.tolist())
        if "credit" not in evidence.names:
            return scaler
        table = scaler(evidence)
        credit = table[:, evidence.position["credit"]]
        credit_slopes = {
            name: float(ratio(credit @ table[:, column], credit**2 @ known[:, column], 0.0))
            for column, name in enumerate(evidence.names)
            if name.startswith(EXAM) or builds_on_credit(name)
        }
        return scaler.model_copy(update={"credit_slopes": credit_slopes})

    def __call__(self, evidence: Evidence) -> Floats:
        values = evidence.values if evidence.names == self.names else evidence.columns(self.names).values
        table = np.clip(ratio(values - self.means, np.array(self.deviations), 0.0), -LIMIT, LIMIT)
        for name, slope in self.credit_slopes.items():
            column = table[:, self.names.index(name)]
            column[:] = np.where(np.isnan(column), slope * table[:, self.names.index("credit")], column)
        return np.nan_to_num(table, copy=False)

    def keeping(self, names: set[str]) -> "Scaler":
        credit_slopes = {name: slope for name, slope in self.credit_slopes.items() if name in names}
        kept = [
            at for at, name in enumerate(self.names) if name in names or (credit_slopes and name == "credit")
        ]
        names_, means, deviations = (
            [each[at] for at in kept] for each in (self.names, self.means, self.deviations)
        )
        return Scaler(names=names_, means=means, deviations=deviations, credit_slopes=credit_slopes)


class Term(NamedTuple):
    """A weight on one feature, or on the product of two."""

    features: tuple[str, ...]
    weight: float


class Index(Record):
    scaler: Scaler
    link: Link
    intercept: float
    terms: tuple[Term, ...]

    def parts(self, evidence: Evidence) -> Floats:
        """What each term (a column) adds, before the link."""
        table = np.column_stack([self.scaler(evidence), np.ones(len(evidence.values))])
        first, second = self._columns()
        return table[:, first] * table[:, second] * [term.weight for term in self.terms]

    def predict(self, evidence: Evidence) -> Floats:
        return self.link(self.intercept + self.parts(evidence).sum(axis=1))

    def imprecision(self, evidence: Evidence) -> Floats:
        """The standard error that each student's own thin evidence leaves in the prediction."""
        own = evidence.columns(self.scaler.names)
        errors = np.fmin(ratio(own.errors, np.array(self.scaler.deviations), 0.0), 1.5)
        errors[np.isnan(own.values)] = 1.0
        errors = np.column_stack([errors, np.zeros(len(errors))])
        first, second = self._columns()
        variance = (errors[:, first] ** 2 + errors[:, second] ** 2) @ np.square(
            [term.weight for term in self.terms]
        )
        return np.sqrt(variance) * self.link.slope(self.intercept + self.parts(evidence).sum(axis=1))

    def _columns(self) -> tuple[list[int], list[int]]:
        position = {name: column for column, name in enumerate(self.scaler.names)}
        first = [position[term.features[0]] for term in self.terms]
        return first, [position[term.features[1]] if term.features[1:] else -1 for term in self.terms]


def fit_line(evidence: Evidence, marks: Floats, feature: str | None) -> Index:
    """Least squares through one feature, or the class mean without one."""
    column = evidence.columns([feature] if feature else [])
    scaler = Scaler.fit(column)
    table = scaler(column)
    weights = np.linalg.lstsq(np.column_stack([np.ones(len(marks)), table]), marks)[0]
    terms = [Term((feature,), weights[1])] if feature else []
    return Index(scaler=scaler, link=STRAIGHT, intercept=weights[0], terms=terms)
