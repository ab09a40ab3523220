"""Recording the grades that the LMS's gradebook is owed."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.gradebook import ESTIMATE_COLUMN, Delivery, Grade, GradeColumn
from lti_grader.db.tables.imports import ApiConnection

DELIVER = "deliver"


class OwedGrade(NamedTuple):
    """A cell's newest grade, out of its column's maximum. With no score, the cell is cleared."""

    member_id: int
    score: float | None
    comment: str = ""
    submitted_at: datetime | None = None


def column_key(assignment: Assignment | None) -> str:
    return f"assignment:{assignment.key}" if assignment else ESTIMATE_COLUMN


def find_column(db: Session, cohort: Cohort, assignment: Assignment | None = None) -> GradeColumn | None:
    """The assignment's column or, with none given, the continuous assessment's."""
    return db.scalar(select(GradeColumn).filter_by(cohort_id=cohort.id, key=column_key(assignment)))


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
        "key": column_key(assignment),
        "assignment_id": assignment.id if assignment else None,
    }
    db.execute(
        upsert(db, GradeColumn).values(label=label, maximum=maximum, **values).on_conflict_do_nothing()
    )
    column = db.scalars(select(GradeColumn).filter_by(**values)).one()
    # An assignment's column is the teacher's to rename or rescale in the LMS, which scales our scores to it.
    outdated = column.holds_estimates and (column.label, column.maximum) != (label, maximum)
    column.label, column.maximum = label, maximum
    if url and url != column.url:
        move_column(db, column, url)
    elif (outdated or column.url is None) and not (column.setup_at or column.gone):
        column.setup_at = now()
        schedule_delivery(db, column)
    return column


def move_column(db: Session, column: GradeColumn, url: str | None) -> None:
    """Send the column's grades to another line item or, with no URL, to one that is yet to be made."""
    if column.url and column.holds_estimates:
        # A new line item has the LMS's default weight again.
        column.weight_confirmed_at = None
    if url:
        _take_over(db, column, url)
    column.url, column.setup_at = url, None if url else now()
    column.standalone, column.spare_url, column.due_at, column.listed_due_dates = False, None, None, None
    column.gone, column.cause, column.tries, column.check_at, column.checked_at = False, None, 0, None, None
    grades = db.scalars(select(Grade).filter_by(column_id=column.id)).all()
    for grade in grades:
        grade.sent_timestamp = grade.sent_submission = grade.delivered_at = None
        send_again(grade)
    if grades or url is None:
        schedule_delivery(db, column)


def _take_over(db: Session, column: GradeColumn, url: str) -> None:
    """Take a line item from the assignment that its activity opened before, and clear that one's marks."""
    others = select(GradeColumn).filter_by(cohort_id=column.cohort_id).where(GradeColumn.id != column.id)
    for former in db.scalars(others.filter_by(spare_url=url)).all():
        former.spare_url = None
    for former in db.scalars(others.filter_by(url=url)).all():
        cells = {grade.member_id: grade for grade in db.scalars(select(Grade).filter_by(column_id=column.id))}
        for left in db.scalars(select(Grade).filter_by(column_id=former.id)).all():
            new = Grade(column_id=column.id, member_id=left.member_id, maximum=column.maximum)
            db.add(cell := cells.get(left.member_id, new))
            cell.sent_shares = left.sent_shares
            left.sent_shares, left.delivered_at = [], None
            send_again(left)
        former.url = None
        lose_line_item(db, former)


def lose_line_item(db: Session, column: GradeColumn) -> None:
    """Note that the line item is gone. If the assignment has another activity, its column takes over."""
    if column.spare_url:
        move_column(db, column, column.spare_url)
    else:
        column.gone, column.check_at = True, None


def note_due_dates(db: Session, column: GradeColumn, dates: Collection[datetime | None]) -> None:
    """Record Canvas's dates. Work that they would make late there is reported again, as on time."""
    column.listed_due_dates = GradeColumn.as_listed(dates)
    if earliest := min(filter(None, dates), default=None):
        late = select(Grade).filter_by(column_id=column.id, state=Delivery.DELIVERED)
        for grade in db.scalars(late.where(Grade.sent_submission > earliest)).all():
            send_again(grade)
            schedule_delivery(db, column)


def hides_excusals(db: Session, cohort: Cohort) -> bool:
    """Whether a zero could end an excusal unseen. In Canvas any score does, and only its API shows them."""
    return cohort.course.platform.product == "canvas" and db.get(ApiConnection, cohort.id) is None


def owe_grades(db: Session, column: GradeColumn, owed: Sequence[OwedGrade]) -> None:
    """Record the grades that have changed, to be sent once this transaction commits."""
    scored = [one for one in owed if one.score is not None]
    if not all(0 <= (one.score or 0) < math.inf and column.maximum > 0 for one in scored):
        raise ValueError("a grade must be a finite number from zero up, out of a positive maximum")
    db.flush()
    if scored:
        cells = [
            {"column_id": column.id, "member_id": one.member_id, "maximum": column.maximum} for one in scored
        ]
        db.execute(upsert(db, Grade).on_conflict_do_nothing(), cells)
    by_member = {one.member_id: one for one in owed}
    rows = (
        select(Grade).where(Grade.column_id == column.id, Grade.member_id.in_(by_member)).order_by(Grade.id)
    )
    changed = False
    for grade in db.scalars(rows.execution_options(populate_existing=True)).all():
        new = by_member[grade.member_id]
        if (grade.score, grade.maximum, grade.comment) != (new.score, column.maximum, new.comment):
            grade.score, grade.maximum, grade.comment = new.score, column.maximum, new.comment
            grade.submitted_at, grade.changed_at = new.submitted_at, now()
            send_again(grade)
            changed = True
    if changed:
        schedule_delivery(db, column)


def send_again(grade: Grade) -> None:
    """Mark the grade as waiting to be sent. Follow it with :func:`schedule_delivery`."""
    grade.revision += 1
    grade.state, grade.cause, grade.tries, grade.send_at = Delivery.WAITING, None, 0, now()


def schedule_delivery(db: Session, column: GradeColumn) -> None:
    outbox.owe(db, DELIVER, column.cohort.course_id)
