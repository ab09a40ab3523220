"""Pairs and groups. A student joins with a code from a partner, so nobody is named without agreeing."""

import secrets
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise, GroupMembership
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Member
from lti_grader.deadlines import State
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import marks
from lti_grader.services.assignments.rules import dates_for, policy_of

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_CODE_LENGTH = 8


def code_of(db: Session, assignment: Assignment, member: Member) -> str | None:
    if policy_of(assignment).group_size == 1:
        return None
    place = db.get(GroupMembership, (assignment.id, member.id))
    return place.code if place else None


def group_of(db: Session, assignment: Assignment, member: Member) -> list[Member]:
    """The student and their partners."""
    code = code_of(db, assignment, member)
    return _members(db, assignment, code) if code else [member]


def credited(db: Session, assignment: Assignment, student: Member, at: datetime) -> list[Member]:
    """Whom this student's attempt counts for: their group, less those for whom the assignment has closed."""
    group = group_of(db, assignment, student)
    return [one for one in group if one.id == student.id or _state(db, assignment, one, at) != "closed"]


def start(db: Session, assignment: Assignment, member: Member) -> str:
    if policy_of(assignment).group_size == 1:
        raise UserError("This assignment is done alone.")
    if code := code_of(db, assignment, member):
        return code
    code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
    db.add(GroupMembership(assignment_id=assignment.id, member_id=member.id, code=code))
    return code


def join(db: Session, assignment: Assignment, member: Member, typed_code: str) -> None:
    """Put the student in the group with this code. What any of them has handed in then counts for all."""
    code, moment = "".join(typed_code.upper().split()), now()
    if _state(db, assignment, member, moment) == "closed":
        raise UserError("This assignment has closed, so you cannot join a group. Ask your teacher.")
    partners = _members(db, assignment, code)
    if not partners:
        raise UserError("No group has that code. Ask your partner to read it from their page.")
    if member in partners:
        return
    _require_room(assignment, partners)
    group = [*partners, member]
    work = _work_within(db, assignment, group)
    # Otherwise a student who missed the deadline could take up work that was in on time.
    gaining = {one for attempt in work for one in group if one not in attempt.members}
    if any(_state(db, assignment, one, moment) in ("late", "closed") for one in gaining):
        raise UserError(
            "The deadline has passed and work is already handed in, so only your teacher can make this group."
        )
    leave(db, assignment, member)
    _take_place(db, assignment, member, code)


def leave(db: Session, assignment: Assignment, member: Member) -> None:
    """Refused once the group has handed in, or one student could earn every group its mark."""
    if not (place := db.get(GroupMembership, (assignment.id, member.id))):
        return
    own = select(Credit.attempt_id).join(Attempt).join(Exercise)
    own = own.where(Credit.member_id == member.id, Exercise.assignment_id == assignment.id).correlate(None)
    if db.scalar(select(exists().where(Credit.attempt_id.in_(own), Credit.member_id != member.id))):
        raise UserError("Your group has already handed in work. Ask your teacher if you need to change it.")
    db.delete(place)
    db.flush()


def assign(
    db: Session, assignment: Assignment, member: Member, partner: Member | None, actor: Member
) -> None:
    """Staff put a student in a partner's group or, with None, on their own. Nobody loses past credit."""
    if partner in group_of(db, assignment, member):
        return
    if partner:
        _require_room(assignment, group_of(db, assignment, partner))
    if place := db.get(GroupMembership, (assignment.id, member.id)):
        db.delete(place)
        db.flush()
    if partner:
        _take_place(db, assignment, member, start(db, assignment, partner))
    event = msg("Changed a student's group for %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event, member_id=member.id)


def _members(db: Session, assignment: Assignment, code: str) -> list[Member]:
    query = select(Member).join(GroupMembership).filter_by(assignment_id=assignment.id, code=code)
    return list(db.scalars(query.order_by(Member.id)))


def _state(db: Session, assignment: Assignment, member: Member, at: datetime) -> State:
    return dates_for(assignment, member.section, db.get(Accommodation, (assignment.id, member.id))).state(at)


def _require_room(assignment: Assignment, group: Sequence[Member]) -> None:
    if len(group) >= (size := policy_of(assignment).group_size):
        raise UserError("That group is full: a group has at most %(size)s students.", size=size)


def _work_within(db: Session, assignment: Assignment, group: Sequence[Member]) -> list[Attempt]:
    """These students' attempts, except those made with someone else."""
    theirs = select(Credit.attempt_id).where(Credit.member_id.in_([member.id for member in group]))
    query = (
        select(Attempt).join(Exercise).where(Exercise.assignment_id == assignment.id, Attempt.id.in_(theirs))
    )
    attempts = db.scalars(query.options(selectinload(Attempt.members)))
    return [attempt for attempt in attempts if set(attempt.members) <= set(group)]


def _take_place(db: Session, assignment: Assignment, member: Member, code: str) -> None:
    db.add(GroupMembership(assignment_id=assignment.id, member_id=member.id, code=code))
    group = _members(db, assignment, code)
    if work := _work_within(db, assignment, group):
        for attempt in work:
            attempt.members = list(group)
        member_ids = [one.id for one in group]
        marks.refresh(db, assignment, member_ids)
        changes.students_changed(db, assignment.cohort, member_ids)
