"""Models trained once on generated courses, and helpers to read their assessments."""

from datetime import timedelta
from functools import cache

import numpy as np

from lti_grader.assessment.attempts import CourseTable
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.evidence import candidates, evidence_of
from lti_grader.assessment.features import Use
from lti_grader.assessment.options import Options
from tests.support.generated_courses import START, generate


def quick(**settings):
    """Options that train in a moment."""
    return Options(**{"target": {"final": 1}, "folds": 3, "earlier_stages": False, **settings})


def week(number, start=START):
    return start + timedelta(weeks=number)


@cache
def last_year():
    """A course of 120 and its model, with every stage."""
    from lti_grader.assessment.training import train

    course = generate(size=120).course
    return course, train(course, quick(earlier_stages=True))


def grades(result):
    return {each.student: each.estimate.grade for each in result.students if each.estimate}


def of(result, student):
    """One student's assessment, without the id of the model that made it."""
    return next(each for each in result.students if each.student == student).model_dump(exclude={"model_id"})


def error(result, marks):
    return rmse(np.array([grade - marks[student] for student, grade in grades(result).items()]))


def gather(course):
    """A class's work and the staff's table of features, with a row for everyone on the roster."""
    table = CourseTable(course)
    work = Coursework(table, table.cut(np.inf))
    return work, evidence_of(work, Use.STAFF, candidates(work, Use.STAFF))
