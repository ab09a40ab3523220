"""Whether an assignment is open to students at all, before its dates are looked at.

One with an activity opens for a while after each launch of that activity. That way the LMS's hiding,
dates and restrictions all hold without being copied. One with no activity opens when it is published.
"""

from datetime import timedelta
from enum import StrEnum

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.launches import ActivityLaunch
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.db.tables.timers import Timer
from lti_grader.errors import UserError
from lti_grader.marking.criteria import Criteria
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import timers

LAUNCH_OPENS_FOR = timedelta(hours=3)

_HAS_ACTIVITY = exists().where(ResourceLink.assignment_id == Assignment.id)
_IS_OFFERED = Assignment.published | _HAS_ACTIVITY
# Plain tables, so that work which the viewer may not see counts too.
_attempts, _exercises, _launches = Attempt.__table__, Exercise.__table__.alias(), ActivityLaunch.__table__
_WAS_LAUNCHED = exists().where(_launches.c.assignment_id == Assignment.id)
_HAS_WORK = exists().where(
    _exercises.c.assignment_id == Assignment.id, _attempts.c.exercise_id == _exercises.c.id
)
_WAS_STARTED = exists().where(Timer.__table__.c.assignment_id == Assignment.id)


class Unavailability(StrEnum):
    """Why no student can open an assignment."""

    UNTESTED = "untested"
    CHECKING = "checking"
    UNPUBLISHED = "unpublished"


def unavailable_assignments(
    db: Session, cohort_id: int, only: int | None = None
) -> dict[int, Unavailability]:
    """Why students cannot open each assignment, by id.

    One that has work, or an exam that someone has started, stays open while its tests change.
    """
    chosen = Assignment.cohort_id == cohort_id if only is None else Assignment.id == only
    rows = db.execute(select(Assignment.id, _IS_OFFERED, _HAS_WORK | _WAS_STARTED).where(chosen)).all()
    unavailable = {id: Unavailability.UNPUBLISHED for id, offered, _ in rows if not offered}
    if unused := [id for id, _, in_use in rows if not in_use]:
        query = select(
            Assignment.id, Assignment.opens_untested, Exercise.draft.is_not(None), Exercise.criteria
        )
        for id, opens_untested, has_draft, criteria in db.execute(
            query.join(Exercise).where(Assignment.id.in_(unused)).order_by(Exercise.id)
        ):
            if has_draft:
                unavailable[id] = Unavailability.CHECKING
            elif not (opens_untested or Criteria.model_validate(criteria or {}).shares()):
                unavailable[id] = Unavailability.UNTESTED
    return unavailable


def never_open(db: Session, cohort_id: int) -> set[str]:
    """The keys of assignments made in this tool that have yet to open, so that nobody can be missing them.

    Only a student's launch shows that an activity is not hidden: Moodle's roster lists everyone all the same.
    """
    untested = ~Assignment.opens_untested & Assignment.exercises.any(Exercise.criteria.is_(None))
    query = select(Assignment.id, Assignment.key).filter_by(cohort_id=cohort_id, import_id=None)
    keys = dict(db.execute(query.where(untested | ~_IS_OFFERED | (_HAS_ACTIVITY & ~_WAS_LAUNCHED))).all())
    if not keys:
        return set()
    worked_on = db.scalars(select(Assignment.id).where(Assignment.id.in_(keys), _HAS_WORK))
    return {keys[id] for id in keys.keys() - set(worked_on)}


def why_unavailable(db: Session, assignment: Assignment) -> Unavailability | None:
    return unavailable_assignments(db, assignment.cohort_id, assignment.id).get(assignment.id)


def has_activity(db: Session, assignment: Assignment) -> bool:
    return bool(db.scalar(select(exists().where(ResourceLink.assignment_id == assignment.id))))


def was_launched(db: Session, assignment: Assignment) -> bool:
    """Whether any student has opened the assignment's activity."""
    return bool(db.scalar(select(_WAS_LAUNCHED).where(Assignment.id == assignment.id)))


def needs_launch(db: Session, assignment: Assignment, student: Member) -> bool:
    """Whether the student must open its activity in the LMS before they see the task or hand in."""
    if (timer := timers.find(db, assignment, student)) and not timer.stopped_at:
        # An exam may outlast the launch that it was started from.
        return False
    launch = db.get(ActivityLaunch, (assignment.id, student.id))
    return (launch is None or launch.open_until <= now()) and has_activity(db, assignment)


def record_launch(db: Session, assignment: Assignment, student: Member) -> None:
    times = {"at": now(), "open_until": now() + LAUNCH_OPENS_FOR}
    insert = upsert(db, ActivityLaunch).values(assignment_id=assignment.id, member_id=student.id, **times)
    db.execute(insert.on_conflict_do_update(index_elements=["assignment_id", "member_id"], set_=times))


def set_published(db: Session, assignment: Assignment, actor: Member, published: bool) -> None:
    if has_activity(db, assignment):
        raise UserError("This assignment has an activity. Show or hide that in your course.")
    if assignment.published != published:
        assignment.published = published
        event = (
            msg("Published %(assignment)s", assignment=assignment.title)
            if published
            else msg("Unpublished %(assignment)s", assignment=assignment.title)
        )
        audit.record(db, assignment.cohort.course_id, actor, event)
        changes.class_changed(db, assignment.cohort)


def open_untested(db: Session, assignment: Assignment, actor: Member) -> None:
    """Let the assignment collect work although it has no criteria."""
    if not assignment.opens_untested:
        assignment.opens_untested = True
        event = msg("Let %(assignment)s collect work without tests", assignment=assignment.title)
        audit.record(db, assignment.cohort.course_id, actor, event)
