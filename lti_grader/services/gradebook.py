"""Recording the grades that the LMS's gradebook is owed."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn

DELIVER = "deliver"
ESTIMATE_COLUMN = "continuous-assessment"


def _key(assignment: Assignment | None) -> str:
    return f"assignment:{assignment.key}" if assignment else ESTIMATE_COLUMN


def find_column(db: Session, cohort: Cohort, assignment: Assignment | None = None) -> GradeColumn | None:
    """The assignment's column or, with none given, the continuous assessment's."""
    return db.scalar(select(GradeColumn).filter_by(cohort_id=cohort.id, key=_key(assignment)))


def ensure_column(
    db: Session,
    cohort: Cohort,
    assignment: Assignment | None,
    *,
    label: str,
    maximum: float,
    url: str | None = None,
) -> GradeColumn:
    """Find or create the column. Without a line item's URL, the LMS is asked to create it, empty."""
    values = {
        "cohort_id": cohort.id,
        "key": _key(assignment),
        "assignment_id": assignment.id if assignment else None,
    }
    db.execute(
        upsert(db, GradeColumn).values(label=label, maximum=maximum, **values).on_conflict_do_nothing()
    )
    column = db.scalars(select(GradeColumn).filter_by(**values)).one()
    column.label, column.maximum, column.url = label, maximum, url or column.url
    if column.url is None:
        outbox.owe(db, DELIVER, cohort.course.platform_id)
    return column


def owe_grade(
    db: Session,
    column: GradeColumn,
    member_id: int,
    score: float | None,
    *,
    comment: str = "",
    submitted_at: datetime | None = None,
) -> None:
    """Make this the cell's newest grade, out of the column's maximum. None clears the cell."""
    grade = db.scalar(select(Grade).filter_by(column_id=column.id, member_id=member_id).with_for_update())
    if grade is None:
        if score is None:
            return
        grade = Grade(column_id=column.id, member_id=member_id)
        db.add(grade)
    elif (grade.score, grade.comment) == (score, comment):
        return
    grade.score, grade.comment, grade.submitted_at = score, comment, submitted_at
    grade.changed_at, grade.state, grade.cause = now(), Delivery.WAITING, None
    outbox.owe(db, DELIVER, column.cohort.course.platform_id)
