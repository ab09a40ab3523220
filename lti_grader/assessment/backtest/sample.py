"""The students on whom forecasts are compared, and the folds that all the forecasts share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lti_grader.assessment.arrays import Bools, Floats, Ints, days
from lti_grader.assessment.assessing import assess
from lti_grader.assessment.attempts import CourseTable
from lti_grader.assessment.baselines import baseline_inputs, out_of_fold_line
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.evidence import Evidence, candidates, evidence_of
from lti_grader.assessment.features import Use, use_of
from lti_grader.assessment.model import Model, folds_of
from lti_grader.assessment.options import Options
from lti_grader.assessment.records import Exam
from lti_grader.assessment.submodel import FEWEST_STUDENTS
from lti_grader.assessment.targets import Target


class Estimates(NamedTuple):
    """A model's grades. Where it gave none, the grade is the class's average and the interval is NaN."""

    grade: Floats
    low: Floats
    high: Floats

    @property
    def given(self) -> Bools:
        return ~np.isnan(self.low)


@dataclass(frozen=True)
class Sample:
    """The students who have a mark, and had handed something in by ``until``.

    ``rows`` finds them on the roster.
    """

    until: datetime | None
    work: Coursework
    rows: Ints
    marks: Floats
    folds: Ints
    use: Use
    known: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: CourseTable, options: Options, until: datetime | None) -> Self:
        course = table.course
        exams = [course.exam(name) or Exam(name) for name in options.target]
        target = Target(exams, list(options.target.values()), table)
        work = Coursework(table, table.cut(days(until, np.inf), exams))
        rows = np.flatnonzero(target.marked & work.has_work)
        shares, scale = target.shares(rows)
        folds = folds_of((table.students[row].id for row in rows.tolist()), options.folds, options.seed)
        return cls(until, work, rows, scale.mark(shares[rows].mean(axis=1)), folds, use_of(options))

    def knowing(self, model: Model) -> Self:
        """The same sample, with the exams that the model was given as evidence."""
        return replace(self, known=tuple(model.stages[-1].known))

    @cached_property
    def evidence(self) -> Evidence:
        """The features, with a row for everyone on the roster."""
        return evidence_of(self.work, self.use, candidates(self.work, self.use, self.known))

    @property
    def is_testable(self) -> bool:
        return len(self.rows) > FEWEST_STUDENTS and bool(np.ptp(self.marks) and np.ptp(self.folds))

    def line(self, inputs: Floats) -> Floats:
        """The out-of-fold line through a number that everyone on the roster has."""
        return out_of_fold_line(inputs[self.rows], self.marks, self.folds)

    def baselines(self) -> dict[str, Floats]:
        return {key: self.line(inputs) for key, inputs in baseline_inputs(self.work, self.known).items()}

    def out_of_fold(self, forecast: Callable[[Bools, Bools], Floats]) -> Floats:
        """Cross-validate a forecast.

        ``forecast(train, test)`` returns the test students' marks on its last axis.
        """
        tests = [self.folds == fold for fold in np.unique(self.folds)]
        by_fold = np.concatenate([forecast(~test, test) for test in tests], axis=-1)
        return by_fold[..., np.argsort(np.argsort(self.folds, kind="stable"))]

    def estimates(self, model: Model) -> Estimates:
        """What the product itself gives each student: the sub-model that never saw their mark."""
        assessed = assess(model, self.work.table.course, self.until).students
        given = [assessed[row].estimate for row in self.rows]
        grade, low, high = np.array([(e.grade, e.low, e.high) if e else (np.nan,) * 3 for e in given]).T
        return Estimates(np.where(np.isnan(grade), self.line(np.zeros(len(assessed))), grade), low, high)
