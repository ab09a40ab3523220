"""The students that a sub-model learns from, of one term or several."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lti_grader.assessment.arrays import Bools, Floats, Ints
from lti_grader.assessment.evidence import Evidence

INNER_FOLDS = 5


@dataclass(frozen=True)
class TrainingSet:
    """A row for each student who has a mark or is known to have been absent."""

    evidence: Evidence
    marks: Floats
    """A low and a high end, from 0 to 1. NaN for an absence."""
    has_work: Bools
    terms: Ints
    classes: Ints
    """A number for each section of each term."""
    comparable: Bools
    """By term: whether it has the same kinds of evidence as the first."""

    @property
    def sat(self) -> Bools:
        return ~np.isnan(self.marks[:, 0])

    @property
    def anchors(self) -> Bools:
        """The terms whose average level a new class is given."""
        present = np.bincount(self.terms, minlength=len(self.comparable)) > 0
        return present & self.comparable if (present & self.comparable).any() else present

    def rows(self, rows: Any) -> Self:
        by_student = {name: getattr(self, name)[rows] for name in ("marks", "has_work", "terms", "classes")}
        return replace(self, evidence=self.evidence.rows(rows), **by_student)

    def inner_folds(self, seed: int) -> Bools:
        """A row for each fold, which marks the students that it holds out."""
        folds = np.random.default_rng(seed).permutation(len(self.terms)) % INNER_FOLDS
        return folds == np.arange(INNER_FOLDS)[:, None]
