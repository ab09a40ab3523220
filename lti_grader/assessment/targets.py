"""Exam marks as numbers: those that a model learns from, and their scale."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor, log10
from typing import Any, NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Bools, Floats, days
from lti_grader.assessment.attempts import CourseTable, Cut
from lti_grader.assessment.records import Exam, Interval

USUAL_MAXIMA = (1, 4, 5, 10, 20, 30, 40, 50, 60, 100)
# A mark this little above a usual maximum shows a scale that ends near it, and not at the next usual one.
JUST_ABOVE = 1.15


class Scale(NamedTuple):
    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low

    def share(self, mark: Any) -> Floats:
        return (mark - self.low) / self.span

    def mark(self, share: Any) -> Floats:
        return self.low + share * self.span


def scale_of(exam: Exam, marks: Floats) -> Scale:
    """The stated scale, or else the smallest round one that holds every mark."""
    if exam.scale:
        return Scale(*exam.scale)
    lowest, highest = np.nanmin(marks, initial=0.0), np.nanmax(marks, initial=0.0)
    top: float = next((each for each in USUAL_MAXIMA if highest <= each * JUST_ABOVE), 0)
    if highest > top:
        step = 10.0 ** (floor(log10(highest)) - 1)
        top = round(step * ceil(highest / step - 1e-9), 6)
    return Scale(float(lowest), float(top))


def rescaled(exam: Exam, scale: tuple[float, float] | None) -> Exam:
    """The exam with its marks converted, if both scales are known."""
    if exam.scale is None or scale is None or exam.scale == scale:
        return exam
    old, new = Scale(*exam.scale), Scale(*scale)
    marks = {
        student: Interval(*(float(new.mark(old.share(end))) for end in mark))
        for student, mark in exam.marks.items()
    }
    return replace(exam, marks=marks, scale=scale)


def marks_of(exam: Exam, table: CourseTable) -> Floats:
    """The low and the high end of each student's mark, or NaN."""
    unknown = np.nan, np.nan
    return np.array([exam.marks.get(each.id, unknown) for each in table.students], dtype=float).reshape(-1, 2)


def held_marks(exam: Exam, table: CourseTable, cut: Cut) -> Floats:
    """The marks of the sections that had sat the exam by the cut, as in ``marks_of``."""
    sat = np.array([days(exam.date_for(section), -np.inf) for section in table.sections]) <= cut.by_section
    return np.where(sat[table.section, None], marks_of(exam, table), np.nan)


def count_held(exam: Exam, table: CourseTable, cut: Cut) -> int:
    return int((~np.isnan(held_marks(exam, table, cut)[:, 0])).sum())


def last_date(exam: Exam, undated: float) -> float:
    return max(map(days, filter(None, (exam.held_at, *exam.section_dates.values()))), default=undated)


class Target:
    """One exam or a weighted mix. A student who missed any part of it has no mark, and was absent."""

    def __init__(self, exams: Sequence[Exam], weights: Sequence[float], table: CourseTable) -> None:
        self.exams, self._weights = exams, np.array(weights) / sum(weights)
        self._marks = [marks_of(exam, table) for exam in exams]
        self.marked: Bools = ~np.isnan(np.sum(self._marks, axis=0)[:, 0])
        absent = [any(each.id in exam.absent for exam in exams) for each in table.students]
        self.absent: Bools = np.array(absent, dtype=bool) & ~self.marked

    def shares(self, rows: Any) -> tuple[Floats, Scale]:
        """Everyone's marks from 0 to 1, and their scale. Only ``rows`` have a say in an unstated one."""
        scales = [scale_of(exam, marks[rows]) for exam, marks in zip(self.exams, self._marks, strict=True)]
        parts = [scale.share(marks) for scale, marks in zip(scales, self._marks, strict=True)]
        return np.tensordot(self._weights, parts, 1), scales[0]
