"""The teacher's own grade for a student, in place of the estimate."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import Purpose
from lti_grader.db.tables.releases import Override
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.forecasting import class_forecast, releases


def set_override(
    db: Session, cohort: Cohort, actor: Member, student: Member, grade: float, reason: str
) -> None:
    """Set a grade on the estimates' scale. It goes out with the next release, and no model replaces it."""
    outlook = class_forecast.latest(db, cohort, Purpose.RELEASABLE)
    if outlook is None or (scale := outlook.scale) is None:
        raise UserError("There is no estimate to override yet. Import exam marks first.")
    if not db.scalar(select(Member.id).where(Member.id == student.id, Member.studies_in(cohort.id))):
        raise UserError("This person is not in the class, so no release would reach them.")
    if not scale.minimum <= grade <= scale.maximum:
        raise UserError("Give a grade from %(low)s to %(high)s.", low=scale.minimum, high=scale.maximum)
    if not reason.strip():
        raise UserError("Give a reason for the override. It is kept with the grade.")
    db.merge(
        Override(
            member_id=student.id, grade=grade, maximum=scale.maximum, reason=reason.strip(), set_at=now()
        )
    )
    event = msg("Overrode the estimate with %(grade)s", grade=grade)
    audit.record(db, cohort.course_id, actor, event, member_id=student.id, reason=reason.strip())
    releases.release_if_automatic(db, cohort, [student.id])


def remove_override(db: Session, cohort: Cohort, actor: Member, student: Member) -> bool:
    """Go back to the estimate. False if there was no override."""
    if not db.scalar(delete(Override).filter_by(member_id=student.id).returning(Override.member_id)):
        return False
    audit.record(db, cohort.course_id, actor, msg("Removed the override"), member_id=student.id)
    releases.release_if_automatic(db, cohort, [student.id])
    return True
