"""Assess a class, or one student of it, as of a date."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import numpy as np
from scipy.special import expit, ndtri

from lti_grader.assessment.arrays import Floats, Ints, moment_of
from lti_grader.assessment.calibration import COVERAGE, NEW_CLASS_SHIFT
from lti_grader.assessment.card import pass_mark_of
from lti_grader.assessment.class_statistics import ClassStatistics, class_statistics, cut_for, survey
from lti_grader.assessment.evidence import Evidence, Portfolio
from lti_grader.assessment.ledger import Ledger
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
# Errors are taken as logistic, whose 80% interval reaches this many log odds each way.
_LOG_ODDS = np.log((1 + COVERAGE) / (1 - COVERAGE))
_DEVIATIONS = ndtri((1 + COVERAGE) / 2)


def assess(
    model: Model | None,
    course: Course,
    as_of: datetime | None = None,
    statistics: ClassStatistics | None = None,
) -> ClassAssessment:
    """With the class's stored ``statistics`` for this model, the course may hold any part of the class."""
    if statistics is None:
        statistics, portfolio = survey(model, course, as_of)
    elif statistics.model_id != (model.id if model else None):
        raise ValueError("These class statistics were computed for another model.")
    else:
        ledger = Ledger(course, model.options.without if model else (), statistics.schedule.exercises)
        cut = cut_for(model, ledger, as_of)
        portfolio = Portfolio(ledger, ledger.latest(cut), statistics.schedule, statistics.norms, cut)

    students = progress_of(portfolio)
    evidence_date = moment_of(portfolio.cut.by_section.max(initial=-np.inf))
    if model is None:
        why = msg("No grade yet: there are no exam marks to learn from.")
        return ClassAssessment(
            students=[each.model_copy(update={"why_none": why}) for each in students], as_of=as_of
        )

    for row, changes in _outcomes(model, statistics, portfolio, students):
        students[row] = students[row].model_copy(update={"model_id": model.id, **changes})
    return ClassAssessment(
        students=students,
        as_of=evidence_date,
        model_id=model.id,
        card=model.stages[statistics.stage].card,
        pass_rate=pass_rate(students),
        warnings=statistics.warnings,
    )


def pass_rate(assessments: Iterable[Assessment]) -> PassRate | None:
    """Students' own errors average out over a class. The error that they share does not."""
    estimates = [each.estimate for each in assessments if each.estimate]
    if not estimates:
        return None
    passing = 1 - np.array([each.fail_chance for each in estimates])
    variances = passing * (1 - passing)
    shared = variances @ [each.shared_doubt for each in estimates]
    half = _DEVIATIONS * np.sqrt(variances.sum() + shared**2) / len(estimates)
    expected, low, high = np.clip(passing.mean() + np.array([0, -half, half]), 0, 1).round(4)
    return PassRate(expected=expected, low=low, high=high, students=len(estimates))


def _outcomes(
    model: Model, statistics: ClassStatistics, portfolio: Portfolio, students: list[Assessment]
) -> Iterator[tuple[int, dict[str, object]]]:
    stage, ledger = model.stages[statistics.stage], portfolio.ledger
    evidence = model.evidence(portfolio, stage)
    ids = [each.id for each in ledger.students]
    seen = np.array([statistics.same_class and student_key(each) in model.roster for each in ids], dtype=bool)
    folds = np.where(seen, folds_of(ids, len(stage.folds), model.options.seed), -1)
    familiar = np.array(
        [statistics.same_class and each in stage.schedule.sections for each in ledger.sections], dtype=bool
    )
    allowance = np.where(seen | familiar[ledger.section], 0.0, statistics.allowance)
    own_marks = _stand_in_marks(model, portfolio)
    if model.stand_in:
        allowance[:] = NEW_CLASS_SHIFT

    for row in np.flatnonzero(~portfolio.has_work).tolist():
        yield row, {"why_none": msg("No grade: nothing has been handed in.")}
    for fold in np.unique(folds[portfolio.has_work]):
        submodel = stage.everyone if fold < 0 else stage.folds[fold]
        among = portfolio.has_work & (folds == fold)
        # A student's own mark is worth a forecast even where the work predicts nothing.
        graded = among & (
            (submodel.status is not Status.ABSTAINS) | (~np.isnan(own_marks) & bool(submodel.calibration))
        )
        # Where the whole class is too small, the count that a teacher knows is the class's, not the fold's.
        why = (stage.everyone if stage.everyone.students < FEWEST_STUDENTS else submodel).explanation
        for row in np.flatnonzero(among & ~graded).tolist():
            yield row, {"why_none": why, "status": Status.ABSTAINS}
        if (rows := np.flatnonzero(graded)).size:
            status = Status.UNVALIDATED if model.stand_in else submodel.status
            estimates = _estimates(
                model, statistics, submodel, evidence, rows, allowance[rows], own_marks[rows], students
            )
            for row, estimate in zip(rows.tolist(), estimates, strict=True):
                yield row, {"estimate": estimate, "risk": Risk(**dict(estimate)), "status": status}


def _stand_in_marks(model: Model, portfolio: Portfolio) -> Floats:
    """In a first year, each student's mark in the exam so far, from 0 to 1."""
    ledger = portfolio.ledger
    exam = ledger.course.exam(model.stand_in) if model.stand_in else None
    if exam is None or Family.EXAMS in model.options.without:
        return np.full(portfolio.size, np.nan)
    scale = Scale(*exam.scale) if exam.scale else model.stand_in_scale
    assert scale
    return scale.share(held_marks(exam, ledger, portfolio.cut))


def _estimates(
    model: Model,
    statistics: ClassStatistics,
    submodel: SubModel,
    evidence: Evidence,
    rows: Ints,
    allowance: Floats,
    own_marks: Floats,
    students: list[Assessment],
) -> Iterator[Estimate]:
    assert submodel.calibration
    evidence, scale = evidence.rows(rows), submodel.scale
    shares, adjustments = submodel.predict(evidence), []
    if statistics.shift_from:
        sentence = msg(
            "The whole class's results in %(exam)s, beside the earlier class's", exam=statistics.shift_from
        )
        adjustments.append(Adjustment(sentence, np.full(len(rows), statistics.shift), (Family.EXAMS,)))
    if model.stand_in:
        sentence = msg("Own mark in %(exam)s, beside what the work suggests", exam=model.stand_in)
        adjustments.append(
            Adjustment(sentence, STAND_IN_SHARE * np.nan_to_num(own_marks - shares), (Family.EXAMS,))
        )
    shares = np.clip(shares + sum(each.amounts for each in adjustments), 0, 1)

    half = submodel.calibration.half_width(shares, submodel.imprecision(evidence), allowance)
    pass_mark = pass_mark_of(submodel, model.options.pass_mark)
    failing = (
        expit(_LOG_ODDS * (scale.share(np.array(pass_mark)) - shares) / half).clip(0.001, 0.999).round(4)
    )
    shared = submodel.calibration.error * np.hypot(allowance, submodel.students**-0.5) * _LOG_ODDS / half
    grades, lows, highs = scale.mark(np.clip([shares, shares - half, shares + half], 0, 1)).round(4).tolist()
    explanation = Explanation(submodel, evidence, adjustments)
    for at, row in enumerate(rows):
        yield Estimate(
            grade=grades[at],
            low=lows[at],
            high=highs[at],
            fail_chance=failing[at],
            reasons=explanation.reasons(at, grades[at], students[row]),
            scale=scale,
            pass_mark=pass_mark,
            shared_doubt=round(shared[at], 4),
        )
