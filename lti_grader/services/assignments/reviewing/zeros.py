"""Zeros for missing work. Only the instructor posts them, and only after seeing who would get one."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.launches import ActivityLaunch
from lti_grader.marking.grading import AssignmentMark
from lti_grader.messages import Message, msg
from lti_grader.services.assignments import availability, marks
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import is_collected_elsewhere
from lti_grader.services.gradebook import postings


class NonSubmitter(NamedTuple):
    """A student who has handed in nothing that bears on the mark."""

    member: Member
    due_at: datetime | None
    is_zeroed: bool
    spared_because: Message | None

    @property
    def is_owed_zero(self) -> bool:
        return not self.is_zeroed and self.spared_because is None


def absentees(db: Session, assignment: Assignment) -> list[NonSubmitter]:
    found, obstacle = marks_of(db, assignment), _obstacle(db, assignment)
    in_doubt, missing = _maybe_unassigned(db, assignment), []
    for member in db.scalars(select(Member).where(Member.studies_in(assignment.cohort_id))):
        mark = found[member.id]
        if mark.lacks_work:
            due_at = mark.dates.expected_by
            reason = obstacle or _reason_to_spare(member, mark, due_at)
            if reason is None and member.id in in_doubt:
                reason = msg("Has not opened the activity, and the LMS does not say whom it is assigned to")
            has_zero = mark.is_zeroed and not mark.excused and mark.override is None
            missing.append(NonSubmitter(member, due_at, has_zero, reason))
    return missing


def _obstacle(db: Session, assignment: Assignment) -> Message | None:
    """Why nobody can be given a zero."""
    if all(is_collected_elsewhere(db, exercise) for exercise in assignment.exercises):
        return msg("This work is handed in to the LMS")
    if availability.why_unavailable(db, assignment):
        return msg("Students cannot open this assignment yet")
    if postings.hides_excusals(db, assignment.cohort):
        return msg("May be excused in Canvas")
    if assignment.key in availability.never_open(db, assignment.cohort_id):
        return msg("No student has opened its activity, which may be hidden")
    return None


def _maybe_unassigned(db: Session, assignment: Assignment) -> set[int]:
    """The students who may not have been assigned it.

    With no roster of the activity, only a launch shows that it was a student's to do.
    """
    if assignment.assignees_read_at or not availability.has_activity(db, assignment):
        return set()
    launched = select(ActivityLaunch.member_id).filter_by(assignment_id=assignment.id)
    return set(
        db.scalars(
            select(Member.id).where(Member.studies_in(assignment.cohort_id), Member.id.not_in(launched))
        )
    )


def _reason_to_spare(member: Member, mark: AssignmentMark, due_at: datetime | None) -> Message | None:
    if mark.excused:
        return msg("Excused")
    if mark.unassigned:
        return msg("The LMS does not assign it to them")
    if mark.override is not None:
        return msg("You set their mark yourself")
    if due_at is None:
        return msg("Has no deadline")
    if mark.has_time:
        return msg("Still has time")
    if member.joined_at and member.joined_at > due_at:
        return msg("Joined after the deadline")
    return None


def post(db: Session, assignment: Assignment, actor: Member, previewed: Collection[int]) -> int:
    """Post zeros for the previewed students who are still owed one, and return how many those are."""
    owed = {one.member.id for one in absentees(db, assignment) if one.is_owed_zero}.intersection(previewed)
    marks.set_zeros(db, assignment, owed, actor, True)
    return len(owed)


def take_back(db: Session, assignment: Assignment, actor: Member, member_ids: Collection[int]) -> int:
    zeroed = {one.member.id for one in absentees(db, assignment) if one.is_zeroed}.intersection(member_ids)
    marks.set_zeros(db, assignment, zeroed, actor, False)
    return len(zeroed)
