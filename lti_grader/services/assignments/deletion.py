"""Cleaning up after a deleted assignment: its gradebook cells, and the activities that still name it."""

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from lti_grader.db.database import upsert
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.db.tables.resource_links import DeletedAssignment
from lti_grader.services.gradebook import postings
from lti_grader.services.site import Site

FORGET_COLUMNS = "forget_cleared_columns"
_KEY_PREFIX = "deleted:"


def prepare(db: Session, assignment: Assignment) -> None:
    """Remember the assignment's key, and keep its column until the gradebook has emptied the cells."""
    deleted = {"course_id": assignment.cohort.course_id, "key": assignment.key}
    db.execute(upsert(db, DeletedAssignment).values(**deleted).on_conflict_do_nothing())
    column = postings.find_column(db, assignment.cohort, assignment)
    if column is None or column.url is None:
        return
    if graded := db.scalars(select(Grade.member_id).filter_by(column_id=column.id)).all():
        postings.owe_grades(db, column, [postings.OwedGrade(member_id, None) for member_id in graded])
        column.key = f"{_KEY_PREFIX}{column.id}"
        column.assignment_id = column.spare_url = column.setup_at = None
        db.flush()


def was_deleted(db: Session, course: Course, key: str) -> bool:
    """Whether this course, or the one that it is a copy of, deleted an assignment with this key."""
    here = DeletedAssignment.course_id.in_({course.id, course.copied_from_id or course.id})
    return bool(db.scalar(select(exists().where(here, DeletedAssignment.key == key))))


def forget_cleared_columns(site: Site, _: int, __: Progress) -> None:
    uncleared = exists().where(
        Grade.column_id == GradeColumn.id, Grade.state.not_in([Delivery.DELIVERED, Delivery.KEPT])
    )
    finished = GradeColumn.key.startswith(_KEY_PREFIX) & (GradeColumn.gone | ~uncleared)
    with site.database.read() as db:
        if not db.scalar(select(exists().where(finished))):
            return
    with site.database.write() as db:
        db.execute(delete(GradeColumn).where(finished))
