"""Following the due dates that Canvas's launches carry, until a teacher sets another here."""

from datetime import datetime

from sqlalchemy import update
from sqlalchemy.orm import Session

from lti_grader.db.database import lock
from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.links import Link
from lti_grader.lti.claims import Launch
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.launching import members
from lti_grader.services.marking import assignments, marks
from lti_grader.services.marking.terms import dates_for


def follow(db: Session, assignment: Assignment, member: Member, launch: Launch) -> None:
    """Canvas lists every date that anyone has, and names the one of the student who launches."""
    dates, is_student = launch.custom_moments("due_dates"), members.studies(member)
    # With no students the list is empty too, so only a student's launch shows that the date was removed.
    if not (dates or (is_student and launch.parameters.get("due_dates") == "")):
        return
    course = assignment.cohort.course
    link = db.get_one(Link, (course.id, launch.link_id))
    # Canvas shifts a copy's dates too, and its own are the ones that students see.
    only_shifted = course.copied_from_id and dates and link.followed_due_at is None
    if not only_shifted and assignment.due_at not in (link.followed_due_at, *dates):
        return
    # An earlier date for one section must not make the rest late.
    no_earlier = [date for date in dates if assignment.due_at is None or date >= assignment.due_at]
    # Those who have no date are a blank in the list, and someone else's date must not become theirs.
    some_have_none = "" in launch.custom("due_dates").split(",")
    undated = some_have_none and assignment.due_at not in dates
    link.followed_due_at = None if undated else min(no_earlier, default=max(dates, default=None))
    if link.followed_due_at != assignment.due_at:
        _move(db, assignment, link.followed_due_at)
    if is_student and (own := launch.custom_moment("due_at")):
        _extend(db, assignment, member, own)


def _move(db: Session, assignment: Assignment, due_at: datetime | None) -> None:
    lock(db, assignment)
    event = msg("The due date of %(assignment)s followed the LMS", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, None, event, due_at=[str(assignment.due_at), str(due_at)])
    assignment.due_at = due_at
    overtaken = update(Accommodation).filter_by(assignment_id=assignment.id).values(due_at=None)
    db.execute(overtaken.where(Accommodation.due_at <= due_at) if due_at else overtaken)
    marks.refresh_all(db, assignment)
    changes.class_changed(db, assignment.cohort)


def _extend(db: Session, assignment: Assignment, student: Member, due_at: datetime) -> None:
    held = dates_for(assignment, student.section, db.get(Accommodation, (assignment.id, student.id))).due_at
    if held and held < due_at:
        assignments.accommodate(db, assignment, student, None, due_at=due_at)
