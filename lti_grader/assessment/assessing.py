"""Assess a class, or one student of it, as of a date."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import numpy as np
from scipy.special import ndtri

from lti_grader.assessment.arrays import Floats, Ints, moment_of
from lti_grader.assessment.attempts import CourseTable
from lti_grader.assessment.calibration import COVERAGE, LOG_ODDS
from lti_grader.assessment.card import pass_mark_of
from lti_grader.assessment.class_statistics import ClassStatistics, class_statistics, cut_for, survey
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.evidence import evidence_of
from lti_grader.assessment.features import use_of
from lti_grader.assessment.model import Model, folds_of, student_key
from lti_grader.assessment.options import Family
from lti_grader.assessment.progress import progress_of
from lti_grader.assessment.reasons import Adjustment, Explanation
from lti_grader.assessment.records import Course
from lti_grader.assessment.results import Assessment, ClassAssessment, Estimate, PassRate, Risk, Status
from lti_grader.assessment.submodel import FEWEST_STUDENTS, SubModel
from lti_grader.assessment.targets import Scale, held_marks
from lti_grader.messages import msg

__all__ = ["ClassStatistics", "assess", "class_statistics", "pass_rate"]

# In a first year, the share of the forecast that the student's own mark in the exam so far supplies.
STAND_IN_SHARE = 0.5
# The share of the doubt about a new class's level that remains once it has sat an exam.
DOUBT_AFTER_EXAM = 0.85
_DEVIATIONS = ndtri((1 + COVERAGE) / 2)

Changes = Iterator[tuple[int, dict[str, object]]]


def assess(
    model: Model | None,
    course: Course,
    as_of: datetime | None = None,
    statistics: ClassStatistics | None = None,
) -> ClassAssessment:
    """Assess each student of the course.

    With the class's stored ``statistics`` for this model, the course may hold any part of the class.
    """
    if statistics is None:
        statistics, work = survey(model, course, as_of)
    elif statistics.model_id != (model.id if model else None):
        raise ValueError("These class statistics were computed for another model.")
    else:
        also = statistics.schedule.exercises
        table = model.table_for(course, also) if model else CourseTable(course, (), also)
        now = np.inf if as_of or statistics.now is None else statistics.now
        work = Coursework(table, cut_for(model, table, as_of), statistics.schedule, statistics.norms, now)

    if model is None:
        why = msg("No grade yet: there are no exam marks to learn from.")
        students = [each.model_copy(update={"why_none": why}) for each in progress_of(work)]
        return ClassAssessment(students=students, as_of=as_of)

    shown = work
    if Family.SCORES in model.lacking:
        # The model cannot read scores, but progress shows them.
        table = CourseTable(course, model.options.without, work.schedule.exercises)
        shown = Coursework(table, work.cut, work.schedule, statistics.norms, work.now)
    students = progress_of(shown)
    for row, changes in _Assessor(model, statistics, work).outcomes():
        students[row] = students[row].model_copy(update={"model_id": model.id, **changes})
    return ClassAssessment(
        students=students,
        as_of=moment_of(work.cut.by_section.max(initial=-np.inf)),
        model_id=model.id,
        card=model.stages[statistics.stage].card,
        pass_rate=pass_rate(students),
        warnings=statistics.warnings,
    )


def pass_rate(assessments: Iterable[Assessment]) -> PassRate | None:
    """The class's expected pass rate.

    Students' own errors average out over a class. The error that they share does not.
    """
    risks = [each.risk for each in assessments if each.risk]
    if not risks:
        return None
    passing = 1 - np.array([each.fail_chance for each in risks])
    variances = passing * (1 - passing)
    shared = variances @ [each.shared_doubt for each in risks]
    half = _DEVIATIONS * np.sqrt(variances.sum() + shared**2) / len(risks)
    expected, low, high = np.clip(passing.mean() + np.array([0, -half, half]), 0, 1).round(4)
    absent = np.mean([each.absent_chance for each in risks]).round(4)
    return PassRate(expected=expected, low=low, high=high, students=len(risks), absent=absent)


class _Assessor:
    def __init__(self, model: Model, statistics: ClassStatistics, work: Coursework) -> None:
        self.model, self.statistics, self.work = model, statistics, work
        self.stage, table, term = model.stages[statistics.stage], work.table, statistics.term
        self.evidence = evidence_of(work, use_of(model.options), self.stage.features)
        ids = [each.id for each in table.students]
        roster = {} if term is None else model.terms[term].roster
        seen = np.array([student_key(each) in roster for each in ids], dtype=bool)
        self.folds = np.where(seen, folds_of(ids, len(self.stage.folds), model.options.seed), -1)
        familiar = np.array(
            [term is not None and each in model.schedule.sections for each in table.sections], bool
        )
        self.novelty = np.where(
            seen | familiar[table.section], 0.0, DOUBT_AFTER_EXAM if statistics.shift_from else 1.0
        )
        """How far each student's class may differ from the model's: 1 for a new class."""
        self.own_marks = np.full(work.size, np.nan)
        """In a first year, each student's mark in the exam so far, from 0 to 1."""
        if model.stand_in:
            self.novelty[:] = 1
            exam = table.course.exam(model.stand_in)
            if exam and (scale := exam.scale or model.stand_in_scale) and Family.EXAMS not in table.without:
                self.own_marks = Scale(*scale).share(held_marks(exam, table, work.cut).mean(axis=1))

    def outcomes(self) -> Changes:
        work, everyone = self.work, self.stage.everyone
        for fold in np.unique(self.folds):
            submodel = everyone if fold < 0 else self.stage.folds[fold]
            # Where the whole class is too small, the count that a teacher knows is the class's.
            why = (everyone if everyone.students < FEWEST_STUDENTS else submodel).explanation
            for row in np.flatnonzero(self.folds == fold).tolist():
                if not work.has_work[row]:
                    yield row, {"why_none": msg("No grade: nothing has been handed in.")}
                elif submodel.predictor and not work.has_due[row]:
                    yield row, {"why_none": msg("No grade yet: none of the work is due.")}
                else:
                    yield row, {"why_none": why, "status": Status.ABSTAINS}
            if submodel.predictor:
                yield from self._forecasts(submodel, np.flatnonzero((self.folds == fold) & work.has_due))

    def _adjustments(self, shares: Floats, rows: Ints) -> Iterator[Adjustment]:
        if exam := self.statistics.shift_from:
            sentence = msg("The whole class's results in %(exam)s, beside the earlier class's", exam=exam)
            yield Adjustment(sentence, np.full(len(rows), self.statistics.shift))
        if exam := self.model.stand_in:
            sentence = msg("Own mark in %(exam)s, beside what the work suggests", exam=exam)
            yield Adjustment(sentence, STAND_IN_SHARE * np.nan_to_num(self.own_marks[rows] - shares))

    def _forecasts(self, submodel: SubModel, rows: Ints) -> Changes:
        """A risk wherever marks or sitting can be forecast, and an estimate where marks can."""
        predictor, calibration, sitting, scale = (
            submodel.predictor,
            submodel.calibration,
            submodel.sitting,
            submodel.scale,
        )
        assert predictor
        assert calibration
        evidence, term, novelty = self.evidence.rows(rows), self.statistics.term, self.novelty[rows]
        shares = submodel.predict(evidence, term)
        adjustments = list(self._adjustments(shares, rows))
        shares = np.clip(shares + sum(each.amounts for each in adjustments), 0, 1)
        allowance = novelty * calibration.class_spread
        half = calibration.half_width(shares, predictor.imprecision(evidence), allowance)
        pass_mark = pass_mark_of(submodel, self.model.options.pass_mark)

        passes = calibration.pass_chance(shares, half, float(scale.share(pass_mark))).clip(0.001, 0.999)
        doubt = (
            (1 - passes) * calibration.error * np.hypot(allowance, submodel.students**-0.5) * LOG_ODDS / half
        )
        sits = sitting.chance(evidence, term) if sitting else np.ones(len(rows))
        if sitting:
            doubt = np.hypot(doubt, (1 - sits) * np.hypot(novelty * sitting.class_spread, sitting.error))
        fails = 1 - sits * passes
        risks = np.column_stack([fails, 1 - sits, doubt / fails]).round(4).tolist()

        # A student's own mark is worth a forecast even where the work predicts nothing.
        graded = (submodel.status is not Status.ABSTAINS) | ~np.isnan(self.own_marks[rows])
        grades, lows, highs = (
            scale.mark(np.clip([shares, shares - half, shares + half], 0, 1)).round(4).tolist()
        )
        level = 0.0 if term is None else submodel.levels[term]
        explanation = Explanation(predictor, evidence, level, scale, adjustments)
        for at, row in enumerate(rows.tolist()):
            chances = dict(zip(Risk.model_fields, risks[at], strict=True))
            if graded[at] or (sitting and sitting.beats_average):
                yield row, {"risk": Risk(**chances)}
            if graded[at] and self.work.has_work[row]:
                estimate = Estimate(
                    grade=grades[at],
                    low=lows[at],
                    high=highs[at],
                    reasons=explanation.reasons(at, grades[at]),
                    scale=scale,
                    pass_mark=pass_mark,
                    **chances,
                )
                status = Status.UNVALIDATED if self.model.stand_in else submodel.status
                yield row, {"estimate": estimate, "status": status, "why_none": None}
