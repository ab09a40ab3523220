"""Keeping a cohort in step with the LMS's roster."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.operations import Job
from lti_grader.db.tables.platforms import Platform
from lti_grader.errors import UserError
from lti_grader.lti import transport
from lti_grader.lti.roster import Enrolment, fetch_roster
from lti_grader.services import changes
from lti_grader.services.cohorts import assignees, exclusions, members
from lti_grader.services.gradebook import postings
from lti_grader.services.platforms import registrations
from lti_grader.services.site import Site

SYNC = "sync_roster"
FRESH_FOR = timedelta(minutes=10)
ACTIVE_FOR = timedelta(days=60)
"""A course that nobody has opened for this long is left alone."""


def is_fresh(course: Course) -> bool:
    return course.roster_synced_at is not None and now() - course.roster_synced_at < FRESH_FOR


def request_sync(db: Session, course: Course) -> None:
    if course.memberships_url:
        outbox.owe(db, SYNC, course.id)


def pending(db: Session, course: Course) -> Job | None:
    return outbox.status(db, SYNC, course.id)


def request_all(db: Session) -> None:
    in_use = select(Cohort.course_id).join(Member).where(Member.launched_at > now() - ACTIVE_FOR)
    for course in db.scalars(
        select(Course).join(Platform).where(Platform.enabled, Course.id.in_(in_use))
    ).all():
        request_sync(db, course)
        assignees.request_all(db, course)


def sync(site: Site, course_id: int, timeout: float = transport.REPLY_SECONDS) -> None:
    """Fetch the roster, outside any transaction, and apply it. Raises ``PlatformError``."""
    with site.database.read() as db:
        course = db.get(Course, course_id)
        if course is None or not course.memberships_url or not course.platform.enabled:
            return
        connector, url = registrations.connector(db, site, course.platform, timeout), course.memberships_url
    asked_at = now()
    enrolments = fetch_roster(connector, url)
    if not enrolments:
        raise UserError("The LMS sent an empty roster, so nobody was changed.")
    with site.database.write(course_id) as db:
        course = db.get_one(Course, course_id)
        if course.roster_synced_at is None or course.roster_synced_at < asked_at:
            _apply(db, course, exclusions.apply(db, course, enrolments), asked_at)


def _apply(db: Session, course: Course, enrolments: Sequence[Enrolment], asked_at: datetime) -> None:
    register = members.MemberIndex(db, course.cohort)
    on_moodle = course.platform.product == "moodle"
    before = {member for member in register.members if members.studies(member)}
    unreachable = {member for member in register.members if member.user_id is None or member.left_at}
    listed = set()
    for person in enrolments:
        if person.role is None:
            continue
        lms_id = person.user_id if on_moodle else ""
        who = members.Identity(
            person.user_id, person.full_name, person.email, person.id_number, person.username, lms_id
        )
        member = register.admit(who, person.role)
        member.roster_role, member.left_at = person.role, None
        members.set_role(db, member, _role(member, person.role, on_moodle))
        listed.add(member)
    for member in register.members:
        if member not in listed and _has_left(member, asked_at):
            member.left_at, member.roster_role = asked_at, None
    course.roster_synced_at = asked_at
    if before != {member for member in register.members if members.studies(member)}:
        changes.class_changed(db, course.cohort)
        assignees.request_all(db, course)
    if unreachable & listed:
        outbox.owe(db, postings.DELIVER, course.id)


def _role(member: Member, listed: str, on_moodle: bool) -> str:
    if listed == Role.STUDENT and member.role == Role.TEST_STUDENT:
        return member.role
    if listed == Role.STUDENT and on_moodle and member.role in members.STAFF:
        # Moodle lists a non-editing teacher as a learner. Only their launches tell them apart.
        return member.role if member.role_fixed else Role.ASSISTANT
    if member.role_fixed and listed in members.STAFF and member.role in members.STAFF:
        return member.role
    return listed


def _has_left(member: Member, asked_at: datetime) -> bool:
    if member.user_id is None or member.left_at or (member.launched_at and member.launched_at > asked_at):
        return False
    # Administrators and test students launch without ever being on the roster.
    return member.role == Role.STUDENT or member.roster_role is not None
