"""Pairs and groups. A student joins with a code from a partner, so nobody is named without agreeing."""

import secrets

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lti_grader.db.database import lock
from lti_grader.db.tables.assignments import Assignment, Exercise, GroupPlace
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Member
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.marking.terms import policy_of

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_CODE_LENGTH = 8


def code_of(db: Session, assignment: Assignment, member: Member) -> str | None:
    if policy_of(assignment).group_size == 1:
        return None
    place = db.get(GroupPlace, (assignment.id, member.id))
    return place.code if place else None


def group_of(db: Session, assignment: Assignment, member: Member) -> list[Member]:
    """Whom this student's next attempt is credited to, themselves included."""
    code = code_of(db, assignment, member)
    return _members(db, assignment, code) if code else [member]


def _members(db: Session, assignment: Assignment, code: str) -> list[Member]:
    query = select(Member).join(GroupPlace).filter_by(assignment_id=assignment.id, code=code)
    return list(db.scalars(query.order_by(Member.id)))


def start(db: Session, assignment: Assignment, member: Member) -> str:
    lock(db, assignment)
    if policy_of(assignment).group_size == 1:
        raise UserError("This assignment is done alone.")
    if code := code_of(db, assignment, member):
        return code
    code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
    db.add(GroupPlace(assignment_id=assignment.id, member_id=member.id, code=code))
    return code


def join(db: Session, assignment: Assignment, member: Member, typed_code: str) -> None:
    lock(db, assignment)
    code = "".join(typed_code.upper().split())
    partners = _members(db, assignment, code)
    if not partners:
        raise UserError("No group has that code. Ask your partner to read it from their page.")
    if member not in partners:
        leave(db, assignment, member)
        _take_place(db, assignment, member, code)


def _take_place(db: Session, assignment: Assignment, member: Member, code: str) -> None:
    size = policy_of(assignment).group_size
    if len(_members(db, assignment, code)) >= size:
        raise UserError("That group is full: a group has at most %(size)s students.", size=size)
    db.add(GroupPlace(assignment_id=assignment.id, member_id=member.id, code=code))


def leave(db: Session, assignment: Assignment, member: Member) -> None:
    """Refused once the group has handed in, or one student could earn every group its mark."""
    lock(db, assignment)
    if not (place := db.get(GroupPlace, (assignment.id, member.id))):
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
    """Staff put a student in a partner's group or, with None, on their own. Past credit stays."""
    lock(db, assignment)
    if place := db.get(GroupPlace, (assignment.id, member.id)):
        db.delete(place)
        db.flush()
    if partner and partner is not member:
        _take_place(db, assignment, member, start(db, assignment, partner))
    event = msg("Changed a student's group for %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event, member_id=member.id)
