"""What an instructor can do about grades that have not arrived."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.errors import NotFound, UserError
from lti_grader.messages import msg
from lti_grader.services import audit, gradebook
from lti_grader.services.delivery import status


def retry(db: Session, cohort: Cohort, grade_id: int | None = None) -> None:
    """Try one grade again now or, with none named, everything that met a failure."""
    query = (
        select(Grade).join(GradeColumn).where(GradeColumn.cohort_id == cohort.id, Grade.cause.is_not(None))
    )
    if grade_id is not None:
        query = query.where(Grade.id == _grade(db, cohort, grade_id).id)
    for grade in db.scalars(query.order_by(Grade.id)).all():
        gradebook.send_again(grade)
    for column in status.columns(db, cohort):
        if column.setup_at or (not column.gone and (column.cause or not column.url)):
            column.setup_at, column.cause, column.tries = now(), None, 0
        gradebook.wake(db, column)


def check_gradebook(db: Session, cohort: Cohort) -> None:
    """Have every column read back from the LMS."""
    for column in status.columns(db, cohort):
        if column.url:
            column.check_at, column.cause, column.tries = now(), None, 0
            gradebook.wake(db, column)


def replace_teachers_grade(db: Session, cohort: Cohort, actor: Member, grade_id: int) -> None:
    """Let our grade overwrite the one that the page showed. A later edit in the LMS is kept again."""
    grade = _grade(db, cohort, grade_id)
    if grade.state != Delivery.KEPT:
        return
    before, grade.delivered_at = None, None
    if grade.lms_share is not None:
        before, grade.sent_shares = grade.lms_share * grade.maximum, [*grade.sent_shares, grade.lms_share]
    gradebook.send_again(grade)
    gradebook.wake(db, grade.column)
    event = msg("Replaced a grade that was entered in the LMS, in %(column)s", column=grade.column.label)
    audit.record(
        db, cohort.course_id, actor, event, member_id=grade.member_id, before=before, after=grade.score
    )


def approve(
    db: Session, cohort: Cohort, actor: Member, seen_at: datetime, grade_id: int | None = None
) -> int:
    """Send one held grade or, with none named, all. Those that changed after ``seen_at`` stay held."""
    query = select(Grade).join(GradeColumn).where(GradeColumn.cohort_id == cohort.id)
    query = query.where(Grade.state == Delivery.HELD, Grade.changed_at <= seen_at)
    if grade_id is not None:
        query = query.where(Grade.id == _grade(db, cohort, grade_id).id)
    grades = db.scalars(query.order_by(Grade.id)).all()
    for grade in grades:
        grade.delivered_at = None
        gradebook.send_again(grade)
        gradebook.wake(db, grade.column)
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
    gradebook.move_column(db, column, None)
    audit.record(db, cohort.course_id, actor, msg("Created the column %(column)s again", column=column.label))
    return column


def _grade(db: Session, cohort: Cohort, grade_id: int) -> Grade:
    query = select(Grade).join(GradeColumn).where(Grade.id == grade_id, GradeColumn.cohort_id == cohort.id)
    grade = db.scalar(query)
    if grade is None:
        raise NotFound("This course has no such grade.")
    return grade
