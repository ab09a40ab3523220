"""What a valid launch does: it finds or creates the course, the member and the assignment."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.locks import lock_course, lock_students, start_unlocked
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.platforms import Deployment, Platform
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.errors import NotAllowed, UserError
from lti_grader.lti.claims import Launch
from lti_grader.lti.gradebook import Gradebook
from lti_grader.lti.platform import is_secure, origin
from lti_grader.lti.transport import PATIENCE_SECONDS
from lti_grader.messages import Message
from lti_grader.services import changes
from lti_grader.services.cohorts import assignees, copies, lms_groups, members, roster
from lti_grader.services.gradebook import postings
from lti_grader.services.launching import lms_deadlines, resource_links
from lti_grader.services.launching.resource_links import NothingToOpen
from lti_grader.services.platforms import registrations
from lti_grader.services.site import Site

log = logging.getLogger(__name__)


class Admission(NamedTuple):
    member: Member
    role: str
    """The role of this launch, which is not the member's when a teacher takes the student's view."""
    assignment: Assignment | None
    reviewed: Member | None
    just_copied: bool
    notice: Message | None


def prepare(site: Site, platform: Platform, launch: Launch) -> float | None:
    """The part of a launch that may wait for the platform, and so must precede its transaction.

    Returns the maximum of a new activity's column.
    """
    if launch.context_id is None and launch.link_id is None:
        raise NothingToOpen(
            "The launch was valid, but came from outside any course. Open the tool from a course."
        )
    if launch.role is None:
        raise NothingToOpen(
            "The launch was valid, but you are neither a student nor a teacher in this course. "
            "Ask its teacher to enrol you."
        )
    maybe_assistant = launch.role == Role.TEACHER and (launch.family or platform.product) == "moodle"
    with site.database.read() as db:
        identity = _identity(platform, launch)
        unknown_column = bool(launch.lineitem_url) and resource_links.is_added_by_hand(db, identity, launch)
    if not (maybe_assistant or unknown_column):
        return None
    with site.database.write() as db:
        course = _course(db, platform, launch)
        member = members.find(db, course.cohort, launch.user_id)
        connector = registrations.connector(db, site, course.platform, PATIENCE_SECONDS)
    held = member.role if member and member.left_at is None else None
    settled = held == Role.TEACHER or (
        held == Role.ASSISTANT and roster.is_fresh(course) and not launch.deep_link
    )
    if maybe_assistant and not settled:
        with _at_best(course):
            roster.sync(site, course.id, PATIENCE_SECONDS)
    gradebook = Gradebook(connector, None, launch.grade_scopes)
    if unknown_column and gradebook.can_read_line_items:
        with _at_best(course):
            return gradebook.line_item(launch.lineitem_url).maximum
    return None


@contextmanager
def _at_best(course: Course) -> Iterator[None]:
    """A launch goes on without what the platform fails to tell."""
    try:
        yield
    except UserError as error:
        log.warning("a service failed during a launch", extra={"course": course.id, "cause": str(error)})


def enter(db: Session, platform: Platform, launch: Launch, maximum: float | None) -> Admission:
    course = _course(db, platform, launch)
    member, role = _member(db, course, launch)
    if role == Role.TEACHER:
        course.locale = launch.locale or course.locale
    just_copied = role == Role.TEACHER and copies.take_if_entitled(db, course, member, launch)
    assignment, notice = resource_links.follow(
        db, course, launch, maximum, member if role == Role.TEACHER else None
    )
    if assignment:
        notice = lms_deadlines.follow(db, assignment, member, launch) or notice
        assignees.follow_launch(db, assignment, member, role)
    reviewed = _reviewed(db, member, role, launch) if launch.is_review else None
    if not roster.is_fresh(course) and (role in members.STAFF or course.roster_synced_at is None):
        roster.request_sync(db, course)
    return Admission(member, role, assignment, reviewed, just_copied, notice)


def _identity(platform: Platform, launch: Launch) -> dict[str, object]:
    """LTI makes a context's id unique only in its deployment. A link with none is a course by itself."""
    # Canvas can launch one course through the deployments of both its account and itself.
    ids_are_global = (launch.family.lower() or platform.product) in ("moodle", "canvas")
    return {
        "platform_id": platform.id,
        "deployment_id": "" if ids_are_global else launch.deployment_id,
        "context_id": launch.context_id or f"link:{launch.link_id}",
    }


def _course(db: Session, platform: Platform, launch: Launch) -> Course:
    """Find or create the course, and take its lock. This starts the transaction."""
    identity = _identity(platform, launch)
    title = launch.context_title or launch.context_label
    course = _lock_with_nothing_to_create(db, identity, launch) or _lock_or_create(db, identity, launch)
    platform = db.get_one(Platform, platform.id)
    _note_platform(db, platform, launch)
    # Unless something holds it, the session forgets the platform and loads it again.
    course.platform = platform
    course.title = title or course.title
    course.lineitems_url = launch.lineitems_url or course.lineitems_url
    course.grade_scopes = launch.grade_scopes or course.grade_scopes
    course.memberships_url = launch.memberships_url or course.memberships_url
    return course


def _lock_with_nothing_to_create(db: Session, identity: dict[str, object], launch: Launch) -> Course | None:
    """If the student and the activity are both known. Before a deadline, those launches must not queue."""
    start_unlocked(db)
    course_id = db.scalar(select(Course.id).filter_by(**identity)) if launch.role == Role.STUDENT else None
    if course_id is None:
        return None
    lock_course(db, course_id, shared=True)
    query = select(Course, Member.id).where(Course.id == course_id).join(Course.cohort)
    query = query.join(Member).where(Member.user_id == launch.user_id, Member.role == Role.STUDENT)
    found = db.execute(
        query.join(ResourceLink, resource_links.is_settled(launch)).options(contains_eager(Course.cohort))
    ).first()
    if found is None:
        return None
    course, member_id = found
    lock_students(db, [member_id])
    return course


def _lock_or_create(db: Session, identity: dict[str, object], launch: Launch) -> Course:
    start_unlocked(db)
    known, created = select(Course.id).filter_by(**identity), None
    if (course_id := db.scalar(known)) is None:
        title = launch.context_title or launch.context_label or launch.context_id or launch.link_title
        insert = upsert(db, Course).values(title=title or launch.link_id, **identity).on_conflict_do_nothing()
        created = db.scalar(insert.returning(Course.id))
        course_id = db.scalars(known).one()
    lock_course(db, course_id)
    course = db.get_one(Course, course_id)
    if created:
        db.add(Cohort(course_id=course.id, starts_at=launch.custom_moment("course_start")))
        course.awaiting_copy_of_id = copies.original_of(db, course, launch)
    return course


def _note_platform(db: Session, platform: Platform, launch: Launch) -> None:
    platform.product = launch.family.lower() or platform.product
    platform.name = platform.name or launch.platform_name
    # Canvas frames the tool, and serves grades, from the school's own domain. Only a launch names that.
    named = [launch.lineitems_url, launch.lineitem_url, launch.memberships_url]
    if platform.product == "canvas":
        named += [launch.return_url, launch.deep_link.deep_link_return_url if launch.deep_link else ""]
    platform.origins = sorted({*platform.origins, *(origin(url) for url in named if is_secure(url))})
    platform.last_problem = None
    if platform.last_launch_at is None or now() - platform.last_launch_at > timedelta(minutes=1):
        platform.last_launch_at = now()
    if platform.any_deployment:
        seen = upsert(db, Deployment).values(platform_id=platform.id, deployment_id=launch.deployment_id)
        db.execute(seen.on_conflict_do_nothing())


def _member(db: Session, course: Course, launch: Launch) -> tuple[Member, str]:
    assert launch.role
    lms_id = launch.user_id if course.platform.product == "moodle" else launch.custom("canvas_user_id")
    who = members.Identity(
        launch.user_id, launch.full_name, launch.email, launch.id_number, launch.username, lms_id
    )
    known = members.find(db, course.cohort, launch.user_id)
    studied, returning = members.studies(known), known is None or known.left_at is not None
    role = _role(course, known, launch)
    member = known or members.MemberIndex(db, course.cohort, who).admit(who, role)
    members.describe(member, who)
    members.describe_groups(member, launch)
    viewing_as_student = role == Role.TEST_STUDENT and member.role == Role.TEACHER
    if not viewing_as_student:
        member.role_fixed = bool(member.role_fixed) and member.role == role
        members.set_role(db, member, role)
    member.left_at, member.launched_at = None, now()
    _note_section(db, member, launch)
    db.flush()
    if members.studies(member) != studied:
        changes.students_changed(db, course.cohort, [member.id])
    if returning and members.studies(member):
        outbox.owe(db, postings.DELIVER, course.id)
    return member, role


def _role(course: Course, known: Member | None, launch: Launch) -> str:
    assert launch.role
    on_moodle = course.platform.product == "moodle"
    held = known.role if known and known.left_at is None else None
    fixed = known is not None and known.role_fixed
    if launch.role == Role.STUDENT:
        # Moodle's "Switch role to" launches a teacher as a plain learner.
        return (
            Role.TEST_STUDENT
            if held == Role.TEST_STUDENT or (on_moodle and held == Role.TEACHER)
            else Role.STUDENT
        )
    if launch.role in members.STAFF and fixed and held in members.STAFF:
        return held
    if launch.role != Role.TEACHER or not on_moodle or launch.is_administrator:
        return launch.role
    # Moodle launches a non-editing teacher as an instructor too, but lists them as a learner.
    listed = known.roster_role if known else None
    if listed == Role.TEACHER or held == Role.TEACHER:
        return Role.TEACHER
    # Only those who may edit the course reach the chooser.
    return Role.TEACHER if launch.deep_link and listed is None else Role.ASSISTANT


def _note_section(db: Session, member: Member, launch: Launch) -> None:
    """Follow the LMS when its section changes. Until then, one that was typed or imported stands."""
    ids = sorted(launch.custom_list("groups"), key=lambda id: (len(id), id))
    names = members.section_names(launch) or [lms_groups.name_of(member.cohort.course, id) for id in ids]
    section = names[0][:255] if names else None
    if section and section != member.lms_section:
        if member.section in (None, member.lms_section):
            member.section = section
            if members.studies(member):
                members.refresh_marks(db, member)
        member.lms_section = section


def _reviewed(db: Session, member: Member, role: str, launch: Launch) -> Member | None:
    """Whose work a submission review opens. Moodle lets a student send one too."""
    if launch.for_user_id == member.user_id:
        return None
    if role not in members.STAFF:
        raise NotAllowed("You can review only your own work.")
    student = members.find(db, member.cohort, launch.for_user_id)
    if student is None:
        raise UserError("This student has not opened the tool yet, so there is no work to review.")
    return student
