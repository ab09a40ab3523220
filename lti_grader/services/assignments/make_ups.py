"""Make-ups: sittings of an exam after the class's. The class's marks and exercises are held for them."""

import hmac
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.errors import UserError
from lti_grader.marking.exam_rules import readable_code
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import marks, timers
from lti_grader.services.assignments.rules import exam_rules_of, is_held
from lti_grader.services.site import Site


class MakeUp(NamedTuple):
    member: Member
    ends_at: datetime


class MarksHold(NamedTuple):
    """What staff are told of an assignment's held marks."""

    is_held: bool
    is_only_for_make_ups: bool
    make_ups: list[Member]


def is_make_up(assignment: Assignment, student: Member, started_at: datetime) -> bool:
    """Whether a sitting that starts then comes after the window of the student's section."""
    usual = timers.own_dates(assignment, student.section, None, None).closes_at
    return usual is not None and started_at >= usual


def access_code(site: Site, assignment: Assignment, student: Member) -> str:
    """The code of one student's make-up, which opens when staff give it out. The class knows the exam's own.

    An exam with no code has these too, or a make-up could be sat at any hour.
    """
    known = f"{assignment.id} {student.id} {exam_rules_of(assignment).access_code}".encode()
    return readable_code(hmac.digest(site.key_for("make-up"), known, "sha256"))


def _unfinished(db: Session, assignment: Assignment) -> list[MakeUp]:
    """Those who may start after their section's window, or have done so, and have not finished."""
    if not assignment.is_exam:
        return []
    query = select(Member, Accommodation).join(Accommodation, Accommodation.member_id == Member.id)
    query = query.where(Accommodation.assignment_id == assignment.id, Member.studies_in(assignment.cohort_id))
    rows = db.execute(query.where(~Accommodation.exempt).order_by(Member.name, Member.id)).all()
    started, found = timers.of(db, assignment, [member.id for member, _ in rows]), []
    for member, own in rows:
        timer = started.get(member.id)
        end = timers.own_dates(assignment, member.section, own, timer).closes_at
        if end is None or (timer and timer.stopped_at):
            continue
        if is_make_up(assignment, member, timer.started_at if timer else end - timedelta.resolution):
            found.append(MakeUp(member, end))
    return found


def hold_of(db: Session, assignment: Assignment) -> MarksHold:
    to_come = [one.member for one in _unfinished(db, assignment) if one.ends_at > now()]
    return MarksHold(is_held(assignment), _is_held_only_for_make_ups(assignment), to_come)


def update_hold(db: Session, assignment: Assignment) -> None:
    """Hold the class's marks for the make-ups as they now stand. Marks that are out already stay out."""
    if assignment.is_exam and is_held(assignment):
        _hold_until(db, assignment, max((one.ends_at for one in _unfinished(db, assignment)), default=None))


def _is_held_only_for_make_ups(assignment: Assignment) -> bool:
    return is_held(assignment) and (assignment.held_for_class_until or now()) <= now()


def release_marks(db: Session, assignment: Assignment, actor: Member) -> None:
    """Let the class have its marks, and with them the exercises, before the make-ups are sat."""
    if not is_held(assignment):
        return
    if not _is_held_only_for_make_ups(assignment):
        raise UserError("The marks are held for more than make-ups just now, so they cannot be let out yet.")
    _hold_until(db, assignment, None)
    event = msg("Let out the marks of %(assignment)s before its make-ups", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event)


def _hold_until(db: Session, assignment: Assignment, last_end: datetime | None) -> None:
    before, assignment.make_ups_end_at = assignment.held_until, last_end
    if assignment.held_until != before:
        marks.refresh_all(db, assignment)
        changes.class_changed(db, assignment.cohort)
