"""What an instructor can do about grades that have not arrived."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.errors import NotFound, UserError
from lti_grader.messages import msg
from lti_grader.services import audit, visibility
from lti_grader.services.gradebook import postings
from lti_grader.services.gradebook.delivery import status


def retry(db: Session, cohort: Cohort, grade_id: int | None = None) -> None:
    """Try one grade again now or, with none named, everything that met a failure."""
    for grade in _grades(db, cohort, grade_id, Grade.cause.is_not(None)):
        postings.send_again(grade)
    for column in status.columns(db, cohort):
        if column.setup_at or (not column.gone and (column.cause or not column.url)):
            column.setup_at, column.cause, column.tries = now(), None, 0
        postings.schedule_delivery(db, column)


def check_gradebook(db: Session, cohort: Cohort) -> None:
    """Have every column read back from the LMS."""
    for column in status.columns(db, cohort):
        if column.url:
            column.check_at, column.cause, column.tries = now(), None, 0
            postings.schedule_delivery(db, column)


def replace_teachers_grade(db: Session, cohort: Cohort, actor: Member, grade_id: int) -> None:
    """Let our grade overwrite the one that the page showed. A later edit in the LMS is kept again."""
    (grade,) = _grades(db, cohort, grade_id)
    if grade.state != Delivery.KEPT:
        return
    before, grade.delivered_at = None, None
    if grade.lms_share is not None:
        before, grade.sent_shares = grade.lms_share * grade.maximum, [*grade.sent_shares, grade.lms_share]
    postings.send_again(grade)
    postings.schedule_delivery(db, grade.column)
    event = msg("Replaced a grade that was entered in the LMS, in %(column)s", column=grade.column.label)
    audit.record(
        db, cohort.course_id, actor, event, member_id=grade.member_id, before=before, after=grade.score
    )


def approve(
    db: Session, cohort: Cohort, actor: Member, seen_at: datetime, grade_id: int | None = None
) -> int:
    """Send one held grade or, with none named, all. Those that changed after ``seen_at`` stay held."""
    grades = _grades(db, cohort, grade_id, Grade.state == Delivery.HELD, Grade.changed_at <= seen_at)
    for grade in grades:
        grade.delivered_at = None
        postings.send_again(grade)
        postings.schedule_delivery(db, grade.column)
        event = msg("Approved a change to a grade in %(column)s", column=grade.column.label)
        audit.record(db, cohort.course_id, actor, event, member_id=grade.member_id, after=grade.score)
    return len(grades)


def create_again(db: Session, cohort: Cohort, actor: Member, column_id: int) -> GradeColumn:
    """Replace a column that was deleted in the LMS. Never done unasked: a new one counts in the total."""
    column = db.scalar(select(GradeColumn).filter_by(id=column_id, cohort_id=cohort.id))
    if column is None:
        raise NotFound("This course has no such column.")
    if not column.gone:
        raise UserError("This column is still in the gradebook.")
    postings.move_column(db, column, None)
    audit.record(db, cohort.course_id, actor, msg("Created the column %(column)s again", column=column.label))
    return column


def _grades(
    db: Session, cohort: Cohort, grade_id: int | None, *wanted: ColumnElement[bool]
) -> Sequence[Grade]:
    """Of one grade, or of all that the viewer may see, those that meet the conditions."""
    query = select(Grade).join(GradeColumn).where(GradeColumn.cohort_id == cohort.id).order_by(Grade.id)
    with visibility.filtered(db):
        if grade_id is not None:
            query = query.where(Grade.id == grade_id)
            if db.scalar(query) is None:
                raise NotFound("This course has no such grade.")
        return db.scalars(query.where(*wanted)).all()
