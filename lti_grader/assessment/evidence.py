"""A table of imprecise features, with a row for each student."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lti_grader.assessment.arrays import Bools, Floats, Ints
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.features import EXAM, FEATURES, Use, concept_of, feature_of

FEWEST_VALUES = 5
INNER_FOLDS = 5


@dataclass(frozen=True)
class Evidence:
    """Each student's value of each feature. NaN is a value about which nothing is known."""

    names: tuple[str, ...]
    values: Floats
    errors: Floats
    """Standard errors. With the values they fix each cut of a fuzzy number."""

    @classmethod
    def stacked(cls, parts: Sequence["Evidence"]) -> Self:
        names = tuple(dict.fromkeys(name for part in parts for name in part.names))
        parts = [part.columns(names) for part in parts]
        return cls(
            names, np.vstack([each.values for each in parts]), np.vstack([each.errors for each in parts])
        )

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def rows(self, rows: Any) -> Self:
        return type(self)(self.names, self.values[rows], self.errors[rows])

    def columns(self, names: Sequence[str]) -> Self:
        """Select features by name. A feature that this class lacks is unknown."""
        if names == self.names:
            return self
        columns = np.array([self.position.get(name, -1) for name in names], dtype=np.intp)
        values, errors = np.full((2, len(self.values), len(names)), np.nan)
        found = columns >= 0
        values[:, found], errors[:, found] = self.values[:, columns[found]], self.errors[:, columns[found]]
        return type(self)(tuple(names), values, errors)

    def informative(self) -> Self:
        """Drop features that never vary, or that copy an earlier one for lack of their own evidence."""
        spread = np.fmax.reduce(self.values, initial=-np.inf) - np.fmin.reduce(self.values, initial=np.inf)
        varies = ((~np.isnan(self.values)).sum(axis=0) >= FEWEST_VALUES) & (spread > 1e-3)
        distinct: dict[bytes, str] = {}
        for column in np.flatnonzero(varies):
            distinct.setdefault(self.values[:, column].round(9).tobytes(), self.names[column])
        return self.columns(list(distinct.values()))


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


def candidates(work: Coursework, use: Use, exams: Iterable[str] = ()) -> list[str]:
    """The columns that a model may learn from."""
    chosen = [each for each in FEATURES.values() if use in each.use and each.family not in work.table.without]
    by_concept = [f"{each.name}@{concept}" for each in chosen if each.by_concept for concept in work.concepts]
    return [*(each.name for each in chosen), *by_concept, *(EXAM + name for name in exams)]


def evidence_of(work: Coursework, use: Use, names: Sequence[str]) -> Evidence:
    values, errors = np.full((2, work.size, len(names)), np.nan)
    credit, everything = work.share(work.credit).values, np.ones(len(work.gains), dtype=bool)
    for at, name in enumerate(names):
        feature, concept = feature_of(name), concept_of(name)
        if concept and concept not in work.concepts:
            continue
        column, errors[:, at] = feature.compute(work, work.concepts[concept][0] if concept else everything)
        if use is Use.STAFF and feature.grows_with_credit and Use.STAFF in feature.use:
            column = column - work.usual_ratio(name, column, credit) * credit
        values[:, at] = column
    return Evidence(tuple(names), values, errors)
