"""Activities in the LMS, and the assignments that they open."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.errors import UserError
from lti_grader.lti.claims import Launch
from lti_grader.lti.tool import DASHBOARD
from lti_grader.messages import Message, msg
from lti_grader.services.assignments import deletion, editing
from lti_grader.services.cohorts import cloning, copies
from lti_grader.services.gradebook import postings


class NothingToOpen(UserError):
    """A valid launch that opens nothing: it has no course, no role in it, or its activity is not ready."""


class Opened(NamedTuple):
    assignment: Assignment | None = None
    """None means the course's home page."""
    notice: Message | None = None


def parameters(assignment: Assignment) -> dict[str, str]:
    """The custom parameters of a new link. The token tells a link chosen afresh from the copy of one."""
    return {"assignment": assignment.key, "link": secrets.token_hex(8)}


def is_added_by_hand(db: Session, course_identity: dict[str, object], launch: Launch) -> bool:
    """Whether this is the first launch of an activity that names no assignment."""
    known = (
        select(ResourceLink.link_id)
        .filter_by(link_id=launch.link_id)
        .join(Course)
        .filter_by(**course_identity)
    )
    return not (launch.custom("assignment") or launch.custom("page") or db.scalar(known))


def is_settled(launch: Launch) -> ColumnElement[bool]:
    """Whether a course's link is the launch's, and has the assignment, column and dates that it had."""
    same = (
        (ResourceLink.course_id == Course.id)
        & (ResourceLink.link_id == launch.link_id)
        & (ResourceLink.token == _token(launch))
    )
    if not launch.lineitem_url:
        return same & ResourceLink.assignment_id.is_not(None)
    attached = GradeColumn.url == launch.lineitem_url
    if launch.due_dates:
        attached &= GradeColumn.listed_due_dates == GradeColumn.as_listed(launch.due_dates)
    known = attached | ((GradeColumn.spare_url == launch.lineitem_url) & ~GradeColumn.gone)
    return same & exists().where(GradeColumn.assignment_id == ResourceLink.assignment_id, known)


def follow(
    db: Session, course: Course, launch: Launch, maximum: float | None, teacher: Member | None
) -> Opened:
    """Find or create the assignment that a launch opens. ``teacher`` is whoever launches, if they are one."""
    if not launch.link_id or launch.custom("page") == DASHBOARD["page"] or course.awaiting_copy_of_id:
        return Opened()
    estimates = postings.find_column(db, course.cohort) if launch.is_review else None
    if estimates and estimates.url == launch.lineitem_url:
        return Opened()
    link = db.get(ResourceLink, (course.id, launch.link_id))
    # A teacher can choose other content for an activity, which keeps its id.
    chosen_afresh = link is None or link.token != _token(launch)
    if link is None or chosen_afresh or link.assignment_id is None:
        notice, assignment = None, _named_here(db, course, launch)
        if assignment is None:
            if not chosen_afresh or deletion.was_deleted(db, course, launch.custom("assignment")):
                return _deleted(teacher)
            assignment, notice = _imported(db, course, launch, teacher)
        assignment = assignment or _new(db, course.cohort, launch, maximum)
        link = db.merge(ResourceLink(course_id=course.id, link_id=launch.link_id))
        link.assignment_id, link.token = assignment.id, _token(launch)
    else:
        notice, assignment = None, db.get_one(Assignment, link.assignment_id)
    link.title = launch.link_title
    if launch.lineitem_url:
        attached = _attach_column(db, assignment, launch.lineitem_url, chosen_afresh=chosen_afresh)
        if teacher and not attached:
            notice = msg(
                "This assignment had a gradebook column already, and its marks go only there. "
                "Once that column or its activity is deleted, they move to this one."
            )
    return Opened(assignment, notice)


def _deleted(teacher: Member | None) -> Opened:
    if teacher is None:
        raise NothingToOpen(
            "This activity's assignment has been deleted, so there is nothing to hand in here."
        )
    return Opened(
        notice=msg(
            "This activity's assignment has been deleted. Delete the activity, or select other content."
        )
    )


def _token(launch: Launch) -> str:
    return f"{launch.custom('assignment')} {launch.custom('link')}".strip()


def _named_here(db: Session, course: Course, launch: Launch) -> Assignment | None:
    key = _key_in(db, course.copied_from_id, launch) or launch.custom("assignment")
    named = _by_key(db, course.cohort, key)
    if named is None:
        return None
    twins = select(ResourceLink).filter_by(course_id=course.id, assignment_id=named.id, token=_token(launch))
    if db.scalar(twins.limit(1)) is None:
        return named
    # A duplicated activity repeats its parameters, but must never open or grade the original.
    duplicate = cloning.clone_assignment(
        db, named, course.cohort, timedelta(), key=f"{named.key}-{secrets.token_hex(3)}"
    )
    duplicate.title = launch.link_title or named.title
    return duplicate


def _imported(db: Session, course: Course, launch: Launch, teacher: Member | None) -> Opened:
    """An activity that was imported or restored has no history, but still names its assignment."""
    key = launch.custom("assignment")
    if not (key and copies.elsewhere(db, course, key)):
        return Opened()
    if teacher is None:
        raise NothingToOpen(
            "This activity came from another course, and your teacher has yet to open it here."
        )
    original = copies.elsewhere(db, course, key, open_to=launch)
    if original is None:
        return Opened(
            notice=msg("This activity came from a course that you do not teach, so it starts empty.")
        )
    notice = msg(
        "This assignment was copied from another course, without its students' work. Check its dates."
    )
    return Opened(copies.bring_in(db, course, original, teacher), notice)


def _new(db: Session, cohort: Cohort, launch: Launch, maximum: float | None) -> Assignment:
    title, points = launch.link_title or "Assignment", maximum if maximum and maximum > 0 else 100
    return editing.create(db, cohort, title, maximum=points)


def _key_in(db: Session, original_id: int | None, launch: Launch) -> str | None:
    """The key behind the activity, in the original course, that this one was copied from."""
    linked = (
        select(ResourceLink, Assignment.key).join(Assignment).where(ResourceLink.course_id == original_id)
    )
    originals = db.execute(linked).all()
    history = launch.custom_list("link_history")
    # Moodle has no history for links. There, the same parameters and title must do.
    keys = [key for link, key in originals if link.link_id in history] or [
        key for link, key in originals if (link.token, link.title) == (_token(launch), launch.link_title)
    ]
    return keys[0] if len(set(keys)) == 1 else None


def _by_key(db: Session, cohort: Cohort, key: str) -> Assignment | None:
    return db.scalar(select(Assignment).filter_by(cohort_id=cohort.id, key=key)) if key else None


def _attach_column(db: Session, assignment: Assignment, url: str, *, chosen_afresh: bool) -> bool:
    """Give the assignment its activity's column. False if it keeps another, so that its marks count once."""
    cohort = assignment.cohort
    column = postings.find_column(db, cohort, assignment)
    if column is None:
        postings.ensure_column(
            db, cohort, assignment, label=assignment.title, maximum=assignment.maximum, url=url
        )
    elif column.url != url and (column.url is None or column.gone):
        postings.move_column(db, column, url)
    elif column.url != url:
        if chosen_afresh or column.spare_url is None:
            # The first activity may have been deleted, which only asking for its column shows.
            column.spare_url, column.check_at = url, now()
            postings.schedule_delivery(db, column)
        return False
    return True
