"""Whom the LMS assigns each activity to. Nothing is expected of the others."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.launches import ActivityLaunch
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.lti import transport
from lti_grader.lti.failures import PlatformError, Unavailable
from lti_grader.lti.roster import Enrolment, fetch_roster
from lti_grader.services import changes
from lti_grader.services.assignments import availability, marks
from lti_grader.services.assignments.rules import accommodations
from lti_grader.services.cohorts import members
from lti_grader.services.platforms import registrations
from lti_grader.services.site import Site

SYNC = "sync_assignees"
FRESH_FOR = timedelta(minutes=10)


def request_all(db: Session, course: Course) -> None:
    if course.memberships_url:
        linked = select(ResourceLink.assignment_id).where(ResourceLink.course_id == course.id).distinct()
        for assignment_id in filter(None, db.scalars(linked).all()):
            outbox.owe(db, SYNC, assignment_id)


def follow_launch(db: Session, assignment: Assignment, member: Member, role: str) -> None:
    """Record that an activity is assigned to the student who launched it. It may have just been shown."""
    read_at = assignment.assignees_read_at
    is_due = read_at is None or now() - read_at > FRESH_FOR
    if role not in members.STAFF:
        # Moodle tells whose it is only while it is open, which may not be for long.
        is_due = is_due or not availability.was_launched(db, assignment)
        availability.record_launch(db, assignment, member)
        own = db.get(Accommodation, (assignment.id, member.id))
        if own and own.unassigned:
            own.unassigned, is_due = False, True
            marks.refresh(db, assignment, [member.id])
            changes.students_changed(db, assignment.cohort, [member.id])
    if is_due and assignment.cohort.course.memberships_url:
        outbox.owe(db, SYNC, assignment.id)


def sync(site: Site, assignment_id: int, timeout: float = transport.REPLY_SECONDS) -> None:
    """Fetch the roster of each of the cohort's activities, outside any transaction.

    Raises ``Unavailable``.
    """
    with site.database.read() as db:
        assignment = db.get(Assignment, assignment_id)
        if assignment is None:
            return
        course = assignment.cohort.course
        link_ids = db.scalars(select(ResourceLink.link_id).filter_by(assignment_id=assignment_id)).all()
        if not (link_ids and course.memberships_url and course.platform.enabled):
            return
        connector, url = registrations.connector(db, site, course.platform, timeout), course.memberships_url
    asked_at, rosters = now(), []
    for link_id in link_ids:
        try:
            rosters.append(fetch_roster(connector, url, link_id))
        except Unavailable:
            raise
        except PlatformError:
            # The activity was deleted, or the platform keeps no roster for activities.
            continue
    if not rosters:
        return
    with site.database.write(course.id) as db:
        assignment = db.get(Assignment, assignment_id)
        if assignment and (assignment.assignees_read_at is None or assignment.assignees_read_at < asked_at):
            _apply(db, assignment, {one.user_id: one for roster in rosters for one in roster}, asked_at)


def _apply(db: Session, assignment: Assignment, listed: Mapping[str, Enrolment], asked_at: datetime) -> None:
    people = db.scalars(select(Member).filter_by(cohort_id=assignment.cohort_id)).all()
    for member in people:
        if member.user_id and member.user_id in listed:
            members.describe_groups(member, listed[member.user_id])
    students = [member for member in people if members.studies(member) and member.user_id]
    unlisted = {member.id for member in students if member.user_id not in listed}
    launches = db.scalars(select(ActivityLaunch).filter_by(assignment_id=assignment.id)).all()
    for launch in launches:
        if launch.at > asked_at:
            unlisted.discard(launch.member_id)
        elif launch.member_id in unlisted:
            launch.open_until = min(launch.open_until, asked_at)
    work = select(Credit.member_id).join(Attempt).join(Exercise).filter_by(assignment_id=assignment.id)
    with_work = set(db.scalars(work))
    took_part = {launch.member_id for launch in launches} | with_work
    took_part &= {member.id for member in students}
    # Moodle lists those who can open it now. Once it is hidden or over, that no longer says whose it was.
    on_moodle = assignment.cohort.course.platform.product == "moodle"
    if on_moodle and 2 * len(took_part & unlisted) > len(took_part):
        if assignment.assignees_read_at is None:
            return
        unlisted &= set(db.scalars(_unassigned(assignment)))
    _store(db, assignment, unlisted - with_work)
    assignment.assignees_read_at = asked_at


def _unassigned(assignment: Assignment) -> Select[int]:
    return select(Accommodation.member_id).filter_by(assignment_id=assignment.id, unassigned=True)


def _store(db: Session, assignment: Assignment, unassigned: Collection[int]) -> None:
    changed = set(db.scalars(_unassigned(assignment))).symmetric_difference(unassigned)
    if not changed:
        return
    rows = accommodations(db, assignment)
    for member_id in changed:
        row = rows.get(member_id) or Accommodation(assignment_id=assignment.id, member_id=member_id)
        row.unassigned = member_id in unassigned
        db.add(row)
    db.flush()
    marks.refresh(db, assignment, changed)
    changes.class_changed(db, assignment.cohort)
