"""Zeros for missing work. Only the instructor posts them, and only after seeing who would get one."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.database import lock
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.messages import Message, msg
from lti_grader.services.marking import marks
from lti_grader.services.marking.standings import Standing, standings
from lti_grader.services.marking.terms import accommodations, dates_for


class Absentee(NamedTuple):
    """A student who has handed nothing in."""

    member: Member
    due_at: datetime | None
    is_zeroed: bool
    spared_because: Message | None

    @property
    def is_owed_zero(self) -> bool:
        return not self.is_zeroed and self.spared_because is None


def absentees(db: Session, assignment: Assignment) -> list[Absentee]:
    found, special = standings(db, assignment), accommodations(db, assignment)
    missing = []
    for member in db.scalars(select(Member).where(Member.studies_in(assignment.cohort_id))):
        standing = found[member.id]
        if not standing.has_work:
            due_at = dates_for(assignment, member.section, special.get(member.id)).expected_by
            reason = _reason_to_spare(member, standing, due_at)
            has_zero = standing.is_zeroed and not standing.excused and standing.override is None
            missing.append(Absentee(member, due_at, has_zero, reason))
    return missing


def _reason_to_spare(member: Member, standing: Standing, due_at: datetime | None) -> Message | None:
    if standing.excused:
        return msg("Excused")
    if standing.override is not None:
        return msg("You set their mark yourself")
    if due_at is None:
        return msg("Has no deadline")
    if standing.has_time:
        return msg("Still has time")
    if member.joined_at and member.joined_at > due_at:
        return msg("Joined after the deadline")
    return None


def post(db: Session, assignment: Assignment, actor: Member, previewed: Collection[int]) -> int:
    """Post zeros for the previewed students who are still owed one, and return how many those are."""
    lock(db, assignment)
    owed = {one.member.id for one in absentees(db, assignment) if one.is_owed_zero}.intersection(previewed)
    marks.set_zeros(db, assignment, owed, actor, True)
    return len(owed)


def take_back(db: Session, assignment: Assignment, actor: Member, member_ids: Collection[int]) -> int:
    zeroed = {one.member.id for one in absentees(db, assignment) if one.is_zeroed}.intersection(member_ids)
    marks.set_zeros(db, assignment, zeroed, actor, False)
    return len(zeroed)
