"""Telling the continuous assessment that its evidence changed. Each call is cheap, and repeats merge."""

from collections.abc import Collection

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member

MEASURE = "measure"
ASSESS_STUDENTS = "assess_students"
ASSESS_CLASS = "assess_class"
TRAIN = "train"
TALLY = "count_difficulties"
RECORD_EXAM = "record_exam"
COMPARE = "compare_work"
REWRITE_COMMENTS = "rewrite_comments"

TALLY_SECONDS = 30
COMPARE_SECONDS = 30
CLASS_REFRESH_SECONDS = 900
"""How long class statistics may lag behind new work."""


def files_added(db: Session, cohort_id: int) -> None:
    """Measure the cohort's files that have no current measurement, then reassess their authors."""
    outbox.owe(db, MEASURE, cohort_id)


def students_changed(db: Session, cohort: Cohort, member_ids: Collection[int]) -> None:
    """Reassess students whose work, scores, deadlines or excusals changed, and later the class."""
    db.execute(update(Member).where(Member.id.in_(member_ids)).values(changed_at=now()))
    wait = cohort.course.settings.reassess_hours * 3600
    outbox.owe(db, ASSESS_CLASS, cohort.id, after=max(wait, CLASS_REFRESH_SECONDS))
    if not wait:
        outbox.owe(db, ASSESS_STUDENTS, cohort.id)
    outbox.owe(db, TALLY, cohort.id, after=TALLY_SECONDS)
    outbox.owe(db, COMPARE, cohort.course_id, after=COMPARE_SECONDS)


def restart_if_erased(db: Session, member_ids: Collection[int]) -> None:
    """Start a job again if one of the students that it read has been erased.

    Call it before storing results.
    """
    if db.scalar(select(func.count()).where(Member.id.in_(member_ids))) != len(set(member_ids)):
        raise outbox.TryLater(0)


def class_changed(db: Session, cohort: Cohort) -> None:
    """Reassess everyone, after a change to the roster, the assignments or much of the work."""
    outbox.owe(db, ASSESS_CLASS, cohort.id)
    outbox.owe(db, TALLY, cohort.id)
    outbox.owe(db, COMPARE, cohort.course_id)
    # The student whom an exam's marks wait for may be gone.
    waiting = select(Assignment.id).filter_by(cohort_id=cohort.id).where(Assignment.make_ups_end_at > now())
    for assignment_id in db.scalars(waiting).all():
        exam_changed(db, assignment_id)


def marks_changed(db: Session, cohort: Cohort, *, after: float = 0) -> None:
    """Train again and reassess everyone, after a change to exams, their marks or a past cohort."""
    outbox.owe(db, TRAIN, cohort.course_id, after=after)


def exam_changed(db: Session, assignment_id: int, *, after: float = 0) -> None:
    """The terms or marks of an assignment that is an exam changed: copy them to the course's exam."""
    outbox.owe(db, RECORD_EXAM, assignment_id, after=after)


def wording_changed(db: Session, cohort: Cohort) -> None:
    """Rewrite the gradebook's comments, after a change to the course's language or time zone."""
    outbox.owe(db, REWRITE_COMMENTS, cohort.id)
