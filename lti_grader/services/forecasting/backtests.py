"""Asking for a course's back-test, and reading it."""

from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.estimates import Backtest
from lti_grader.db.tables.operations import Job

BACKTEST = "backtest"


def request(db: Session, course: Course) -> None:
    outbox.owe(db, BACKTEST, course.id)


def status(db: Session, course: Course) -> Job | None:
    return outbox.status(db, BACKTEST, course.id)


def latest(db: Session, course: Course) -> Backtest | None:
    return db.get(Backtest, course.cohort.id)
