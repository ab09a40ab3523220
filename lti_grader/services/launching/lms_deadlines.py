"""Following the due dates that Canvas's launches carry.

A launch lists every date that anyone has, without saying whose, and a student's launch also names their own.
"""

from collections.abc import Set
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.deadlines import deadline
from lti_grader.lti.claims import Launch
from lti_grader.messages import Message, msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import editing, marks, timers
from lti_grader.services.assignments.rules import policy_of, zone_of
from lti_grader.services.cohorts import cloning, members, terms
from lti_grader.services.gradebook import postings

#: None is no deadline.
DueDate = datetime | None


def follow(db: Session, assignment: Assignment, member: Member, launch: Launch) -> Message | None:
    """Take the dates of the activity whose column the marks go to. Returns what staff should know."""
    column = postings.find_column(db, assignment.cohort, assignment) if launch.due_dates else None
    if column is None or column.url != launch.lineitem_url:
        return None
    follow_list(db, assignment, column, launch.due_dates)
    own = launch.custom_moment("due_at")
    if members.studies(member) and own in launch.due_dates:
        set_own_date(db, assignment, column, member, own)
    if member.role in members.STAFF and _has_unclaimed_extension(db, assignment, column):
        return msg(
            "Canvas gives someone a later due date, and does not say whom. Their late penalty is worked out "
            "again when they next open the assignment, or when you give them the extension here."
        )
    return None


def _has_unclaimed_extension(db: Session, assignment: Assignment, column: GradeColumn) -> bool:
    due_at = column.due_at
    if due_at is None or due_at > now() or not policy_of(assignment).penalty_per_day:
        return False
    rows = db.scalars(select(Accommodation).filter_by(assignment_id=assignment.id)).all()
    claimed = {row.lms_due_at for row in rows if row.has_lms_due_at}
    # An extension that is typed here has whole minutes, and Canvas's end at 59 seconds.
    given = {deadline(row.due_at) for row in rows if row.due_at}
    return any(date and date > due_at and deadline(date) not in given for date in column.due_dates - claimed)


def follow_list(db: Session, assignment: Assignment, column: GradeColumn, dates: Set[DueDate]) -> None:
    """Move the class, and each student, whose date has left Canvas's list."""
    before = column.due_dates
    if dates == before:
        return
    postings.note_due_dates(db, column, dates)
    if column.due_at not in dates:
        is_ours = assignment.due_at in dates - before
        column.due_at = assignment.due_at if is_ours else _successor(column.due_at, before, dates)
        _move(db, assignment, column.due_at)
    own_dates = select(Member, Accommodation.lms_due_at).join(Accommodation)
    for student, own in db.execute(
        own_dates.filter_by(assignment_id=assignment.id, has_lms_due_at=True)
    ).all():
        if own not in dates:
            own = _successor(own, before, dates) if dates - before else column.due_at
        set_own_date(db, assignment, column, student, own)


def set_own_date(
    db: Session, assignment: Assignment, column: GradeColumn, student: Member, due_at: DueDate
) -> None:
    """Record a student's date in Canvas. One that is the class's is not their own, and moves with it."""
    is_own = due_at != column.due_at
    if is_own or db.get(Accommodation, (assignment.id, student.id)) is not None:
        own = {"has_lms_due_at": is_own, "lms_due_at": due_at if is_own else None}
        editing.accommodate(db, assignment, student, None, **own)


def _successor(date: DueDate, before: Set[DueDate], after: Set[DueDate]) -> DueDate:
    """What a date that left the list most likely became. Each student's next launch settles theirs."""
    left, arrived = sorted(before - after, key=_order), sorted(after - before or after, key=_order)
    if date in left and len(left) == len(arrived):
        return arrived[left.index(date)]
    # An earlier date for one section must not make the rest late.
    return next((one for one in arrived if date is None or _order(one) >= date), arrived[-1])


def _order(date: DueDate) -> datetime:
    return date or datetime.max.replace(tzinfo=UTC)


def _move(db: Session, assignment: Assignment, due_at: DueDate) -> None:
    if due_at == assignment.due_at:
        return
    event = msg("The due date of %(assignment)s followed the LMS", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, None, event, due_at=(assignment.due_at, due_at))
    if assignment.is_exam and due_at and not timers.is_under_way(db, assignment):
        _postpone(assignment, due_at)
    if closes_at := assignment.closes_at or (assignment.due_at if assignment.is_exam else None):
        # Work must not be refused before it is due. And an exam with no end would hold no marks.
        assignment.closes_at = max(closes_at, due_at or closes_at)
    assignment.due_at = due_at
    marks.refresh_all(db, assignment)
    changes.class_changed(db, assignment.cohort)


def _postpone(exam: Assignment, due_at: datetime) -> None:
    """Move an exam's windows to a later day. With only its end moved, it would be open until then."""
    shift = terms.days_between(exam.cohort.course, exam.due_at or exam.closes_at or due_at, due_at)
    if shift.days > 0:
        cloning.shift_assignment(exam, shift, zone_of(exam))
