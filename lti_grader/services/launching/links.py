"""Activities in the LMS, and the assignments that they open."""

import secrets
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.links import Link
from lti_grader.db.tables.platforms import Platform
from lti_grader.lti.claims import Launch
from lti_grader.lti.tool import DASHBOARD
from lti_grader.services import gradebook
from lti_grader.services.launching import cloning
from lti_grader.services.marking import assignments


def parameters(assignment: Assignment) -> dict[str, str]:
    """The custom parameters of a new link. The token tells a link chosen afresh from the copy of one."""
    return {"assignment": assignment.key, "link": secrets.token_hex(8)}


def is_added_by_hand(db: Session, platform: Platform, launch: Launch) -> bool:
    """Whether this is the first launch of an activity that names no assignment."""
    known = select(Link).filter_by(link_id=launch.link_id).join(Course)
    known = known.filter_by(platform_id=platform.id, context_id=launch.context_id)
    return not (launch.custom("assignment") or launch.custom("page") or db.scalar(known))


def follow(db: Session, course: Course, launch: Launch, maximum: float | None) -> Assignment | None:
    """The assignment that a launch opens. None means the course's home page."""
    if launch.custom("page") == DASHBOARD["page"] or course.awaiting_copy_of_id:
        return None
    if (
        launch.is_review
        and (estimates := gradebook.find_column(db, course.cohort))
        and estimates.url == launch.lineitem_url
    ):
        return None
    link = db.get(Link, (course.id, launch.link_id))
    token = f"{launch.custom('assignment')} {launch.custom('link')}".strip()
    # A teacher can choose other content for an activity, which keeps its id.
    chosen_afresh = link is None or link.token != token
    if link is None or chosen_afresh or link.assignment_id is None:
        assignment = _assignment_for(db, course, launch, token, maximum)
        link = db.merge(Link(course_id=course.id, link_id=launch.link_id))
        link.assignment_id, link.token = assignment.id, token
    else:
        assignment = db.get_one(Assignment, link.assignment_id)
    link.title = launch.link_title
    if launch.lineitem_url:
        _attach_column(db, assignment, launch.lineitem_url, replace=chosen_afresh)
    return assignment


def _assignment_for(
    db: Session, course: Course, launch: Launch, token: str, maximum: float | None
) -> Assignment:
    cohort = course.cohort
    key = _key_in_original(db, course, launch, token) or launch.custom("assignment")
    named = _by_key(db, cohort, key)
    if named is None:
        title = launch.link_title or "Assignment"
        points = maximum if maximum and maximum > 0 else 100
        return assignments.create(db, cohort, title, due_at=launch.custom_moment("due_at"), maximum=points)
    twins = select(Link).filter_by(course_id=course.id, assignment_id=named.id, token=token)
    if db.scalar(twins.limit(1)) is None:
        return named
    # A duplicated activity repeats its parameters, but must never open or grade the original.
    duplicate = cloning.clone_assignment(
        db, named, cohort, timedelta(), key=f"{named.key}-{secrets.token_hex(3)}"
    )
    duplicate.title = launch.link_title or named.title
    return duplicate


def _key_in_original(db: Session, course: Course, launch: Launch, token: str) -> str | None:
    """In a copied course, the key behind the activity that this one was copied from."""
    if course.copied_from_id is None:
        return None
    linked = select(Link, Assignment.key).join(Assignment).where(Link.course_id == course.copied_from_id)
    originals = db.execute(linked).all()
    history = launch.custom_list("link_history")
    # Moodle has no history for links. There, the same parameters and title must do.
    keys = [key for link, key in originals if link.link_id in history] or [
        key for link, key in originals if (link.token, link.title) == (token, launch.link_title)
    ]
    return keys[0] if len(set(keys)) == 1 else None


def _by_key(db: Session, cohort: Cohort, key: str) -> Assignment | None:
    return db.scalar(select(Assignment).filter_by(cohort_id=cohort.id, key=key)) if key else None


def _attach_column(db: Session, assignment: Assignment, url: str, *, replace: bool) -> None:
    """Marks go to the column of the activity that was linked last."""
    if replace:
        sharing = select(GradeColumn).filter_by(cohort_id=assignment.cohort_id, url=url)
        for former in db.scalars(sharing.where(GradeColumn.assignment_id != assignment.id)).all():
            former.url, former.gone = None, True
    column = gradebook.find_column(db, assignment.cohort, assignment)
    if column is None:
        gradebook.ensure_column(
            db, assignment.cohort, assignment, label=assignment.title, maximum=assignment.maximum, url=url
        )
    elif column.url != url and (replace or column.url is None):
        gradebook.move_column(db, column, url)
