"""The marks that a model learns from, their scale, and exams as evidence."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Bools, Floats, days
from lti_grader.assessment.evidence import Column, Evidence, Portfolio
from lti_grader.assessment.features import EXAM
from lti_grader.assessment.ledger import Cut, Ledger
from lti_grader.assessment.records import Exam

USUAL_MAXIMA = (1, 4, 5, 10, 20, 30, 40, 50, 60, 100)
# Bonus points can take a mark a little past the maximum.
BONUS = 1.15


class Scale(NamedTuple):
    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low

    def share(self, mark: Floats) -> Floats:
        return (mark - self.low) / self.span

    def mark(self, share: Floats) -> Floats:
        return self.low + share * self.span


def scale_of(exam: Exam, marks: Floats) -> Scale:
    """The stated scale, or the smallest usual one that holds the marks."""
    if exam.scale:
        return Scale(*exam.scale)
    lowest, highest = np.nanmin(marks, initial=0.0), np.nanmax(marks, initial=0.0)
    top = next((each for each in USUAL_MAXIMA if highest <= each * BONUS), 50 * ceil(highest / 50))
    return Scale(float(lowest), float(top))


def marks_of(exam: Exam, ledger: Ledger) -> Floats:
    """The low and the high end of each student's mark, or NaN."""
    absent = np.nan, np.nan
    return np.array([exam.marks.get(each.id, absent) for each in ledger.students], dtype=float).reshape(-1, 2)


class Target:
    """One exam or a weighted mix. A student who missed any part of it has no mark."""

    def __init__(self, exams: Sequence[Exam], weights: Sequence[float], ledger: Ledger) -> None:
        self.exams, self._weights = exams, np.array(weights) / sum(weights)
        self._marks = [marks_of(exam, ledger) for exam in exams]
        self.marked: Bools = ~np.isnan(sum(self._marks, np.zeros(1))[:, 0])

    def shares(self, rows: Bools | np.ndarray) -> tuple[Floats, Scale]:
        """Everyone's marks from 0 to 1, and their scale. Only ``rows`` have a say in an unstated one."""
        scales = [scale_of(exam, marks[rows]) for exam, marks in zip(self.exams, self._marks, strict=True)]
        parts = [scale.share(marks) for scale, marks in zip(scales, self._marks, strict=True)]
        return np.tensordot(self._weights, parts, 1), scales[0]


def held_marks(exam: Exam, ledger: Ledger, cut: Cut) -> Floats:
    """Each student's mark, if their section had sat the exam by the cut."""
    sat = np.array([days(exam.date_for(section), -np.inf) for section in ledger.sections]) <= cut.by_section
    return np.where(sat[ledger.section], marks_of(exam, ledger).mean(axis=1), np.nan)


def evidence_of(portfolio: Portfolio, known: Mapping[str, tuple[float, float] | None]) -> Evidence:
    """``known`` names the exams that are evidence, each with its scale in the model's own year."""
    columns = [*portfolio.columns(), *_exam_columns(portfolio.ledger, portfolio.cut, known)]
    return Evidence.of(columns, portfolio.size)


def _exam_columns(
    ledger: Ledger, cut: Cut, scales: Mapping[str, tuple[float, float] | None]
) -> Iterator[Column]:
    for name, then in scales.items():
        if exam := ledger.course.exam(name):
            marks, widths = held_marks(exam, ledger, cut), np.ptp(marks_of(exam, ledger), axis=1)
            if then and exam.scale:
                old, new = Scale(*then), Scale(*exam.scale)
                marks, widths = old.mark(new.share(marks)), widths * old.span / new.span
            yield EXAM + name, marks, widths / np.sqrt(12)
