"""One student's timer in an exam: when their time ends, and which exercises are theirs."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.timers import Timer
from lti_grader.deadlines import Dates, State
from lti_grader.services.assignments.rules import dates_for, exam_rules_of, has_work, is_held

GRACE = timedelta(seconds=10)
"""The editor saves within five seconds of a keystroke, and the last save must still arrive."""


def find(db: Session, assignment: Assignment, member: Member) -> Timer | None:
    return db.get(Timer, (assignment.id, member.id)) if assignment.is_exam else None


def of(db: Session, assignment: Assignment, member_ids: Collection[int] | None = None) -> dict[int, Timer]:
    """An exam's timers, by member id."""
    if not assignment.is_exam:
        return {}
    query = select(Timer).filter_by(assignment_id=assignment.id).options(joinedload(Timer.member))
    query = query if member_ids is None else query.where(Timer.member_id.in_(member_ids))
    return {timer.member_id: timer for timer in db.scalars(query.order_by(Timer.member_id))}


def stopped(db: Session, assignment: Assignment, member_ids: Collection[int]) -> set[int]:
    """Those of these students whose exam is over. No extension opens it again."""
    return {member_id for member_id, timer in of(db, assignment, member_ids).items() if timer.stopped_at}


def is_under_way(db: Session, assignment: Assignment) -> bool:
    """Whether a real student has started it, or has work in it."""
    started = select(Timer).join(Member).where(Timer.assignment == assignment, Member.role == Role.STUDENT)
    return bool(db.scalar(select(exists(started)))) or any(has_work(db, one) for one in assignment.exercises)


def running_for(db: Session, member: Member) -> Timer | None:
    """The exam that this person is sitting, in any course of their platform."""
    same = Member.id == member.id if member.user_id is None else Member.user_id == member.user_id
    query = select(Timer).join(Member).join(Cohort).join(Course, Course.id == Cohort.course_id)
    query = query.where(same, Course.platform_id == member.cohort.course.platform_id)
    return db.scalars(query.where(Timer.stopped_at.is_(None)).order_by(Timer.started_at)).first()


def being_sat(db: Session, cohort: Cohort) -> Assignment | None:
    """An exam in which the timer of one of the term's students is running."""
    query = select(Assignment).join(Timer).join(Member).where(Member.studies_in(cohort.id))
    return db.scalars(query.where(Timer.stopped_at.is_(None)).order_by(Assignment.id)).first()


def is_held_for(db: Session, assignment: Assignment, member: Member) -> bool:
    """Whether a student's results are held.

    Whoever sits an exam after the class has its marks still sees no result until they finish.
    """
    timer = find(db, assignment, member)
    return is_held(assignment) or bool(timer and not timer.stopped_at)


def ends_at(timer: Timer, own: Accommodation | None) -> datetime:
    dates = dates_for(timer.assignment, timer.member.section, own)
    return exam_rules_of(timer.assignment).ends_at(
        timer.started_at,
        dates.closes_at or dates.due_at,
        own.extra_minutes if own else 0,
        timer.member.extra_time_percent,
    )


def own_dates(
    assignment: Assignment, section: str | None, own: Accommodation | None, timer: Timer | None
) -> Dates:
    """A student's dates. An exam has no due date, since nothing in it is late: it closes with their time."""
    dates = dates_for(assignment, section, own)
    if not assignment.is_exam:
        return dates
    if timer:
        return Dates(dates.opens_at, None, timer.stopped_at or ends_at(timer, own))
    closes_at = dates.closes_at or dates.due_at
    return Dates(
        dates.opens_at, None, closes_at and closes_at + timedelta(minutes=own.extra_minutes if own else 0)
    )


def state(dates: Dates, timer: Timer | None, at: datetime) -> State:
    """Whether an exam takes this student's work, given their ``own_dates``."""
    if timer is None or dates.closes_at is None:
        return "upcoming"
    return "closed" if timer.stopped_at or at > dates.closes_at + GRACE else "open"


def drawn(assignment: Assignment, timer: Timer | None, worked_on: Collection[int] = ()) -> list[Exercise]:
    """The exercises that are a student's. With no timer, as on paper, those with work stand for the draw."""
    if not assignment.is_exam:
        return assignment.exercises
    preferred = timer.drawn if timer else [one.key for one in assignment.exercises if one.id in worked_on]
    keys = exam_rules_of(assignment).draw([one.key for one in assignment.exercises], preferred)
    return [one for one in assignment.exercises if one.key in keys]
