"""The teacher's own grade for a student, in place of the estimate."""

from sqlalchemy import delete
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.database import lock
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.releases import Override
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit, models, releases


def set_override(
    db: Session, cohort: Cohort, actor: Member, student: Member, grade: float, reason: str
) -> None:
    """It goes out with the next release, and no reassessment replaces it."""
    model = models.in_use(db, cohort.course)
    if model is None:
        raise UserError("There is no estimate to override yet. Import exam marks first.")
    if not model.minimum <= grade <= model.maximum:
        raise UserError("Give a grade from %(low)s to %(high)s.", low=model.minimum, high=model.maximum)
    if not reason.strip():
        raise UserError("Give a reason for the override. It is kept with the grade.")
    lock(db, cohort)
    db.merge(
        Override(
            member_id=student.id, grade=grade, maximum=model.maximum, reason=reason.strip(), set_at=now()
        )
    )
    event = msg("Overrode the estimate with %(grade)s", grade=grade)
    audit.record(db, cohort.course_id, actor, event, member_id=student.id, reason=reason.strip())
    releases.release_if_automatic(db, cohort, [student.id])


def remove_override(db: Session, cohort: Cohort, actor: Member, student: Member) -> None:
    lock(db, cohort)
    if db.scalar(delete(Override).filter_by(member_id=student.id).returning(Override.member_id)):
        audit.record(db, cohort.course_id, actor, msg("Removed the override"), member_id=student.id)
        releases.release_if_automatic(db, cohort, [student.id])
