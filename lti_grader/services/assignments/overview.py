"""What the lists of assignments and of submissions show. Each takes a fixed number of queries."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Mark
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.deadlines import Dates
from lti_grader.services.assignments import anonymity, timers
from lti_grader.services.assignments.availability import Unavailability, unavailable_assignments
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import accommodations, dates_for, is_held


class ClassRow(NamedTuple):
    assignment: Assignment
    state: str
    students: int
    mean: float | None


class OwnRow(NamedTuple):
    assignment: Assignment
    dates: Dates
    state: str
    exercises: int
    handed_in: int
    excused: bool
    mark: float | None


class SubmissionRow(NamedTuple):
    member_id: int
    name: str
    section: str | None
    status: str
    exercises: int
    attempts: int
    last_at: datetime | None
    own_deadline: datetime | None
    mark: float | None
    overridden: bool
    waiting: bool


def _assignments(db: Session, cohort_id: int) -> Sequence[Assignment]:
    query = select(Assignment).filter_by(cohort_id=cohort_id).options(selectinload(Assignment.section_dates))
    return db.scalars(query.order_by(Assignment.position, Assignment.id)).all()


def _points(assignment: Assignment, score: float | None) -> float | None:
    return None if score is None else score * assignment.maximum


def for_staff(db: Session, cohort: Cohort) -> list[ClassRow]:
    students = select(Member.id).where(Member.studies_in(cohort.id))
    work = select(Exercise.assignment_id, func.count(Credit.member_id.distinct())).select_from(Credit)
    work = work.join(Attempt).join(Exercise).where(Credit.member_id.in_(students))
    counts = dict(db.execute(work.group_by(Exercise.assignment_id)).all())
    marks = select(Mark.assignment_id, func.avg(Mark.score)).where(Mark.member_id.in_(students))
    means = dict(db.execute(marks.group_by(Mark.assignment_id)).all())
    unavailable = unavailable_assignments(db, cohort.id)
    return [
        ClassRow(
            one,
            unavailable.get(one.id) or dates_for(one, None, None).state(now()),
            counts.get(one.id, 0),
            _points(one, means.get(one.id)),
        )
        for one in _assignments(db, cohort.id)
    ]


def for_student(db: Session, member: Member) -> list[OwnRow]:
    sizes = (
        select(Exercise.assignment_id, func.count()).join(Assignment).filter_by(cohort_id=member.cohort_id)
    )
    exercises = dict(db.execute(sizes.group_by(Exercise.assignment_id)).all())
    work = select(Exercise.assignment_id, func.count(Exercise.id.distinct())).join(Attempt).join(Credit)
    work = work.where(Credit.member_id == member.id).group_by(Exercise.assignment_id)
    handed_in = dict(db.execute(work).all())
    marks = {row.assignment_id: row.score for row in db.scalars(select(Mark).filter_by(member_id=member.id))}
    special = {
        row.assignment_id: row for row in db.scalars(select(Accommodation).filter_by(member_id=member.id))
    }
    unavailable = unavailable_assignments(db, member.cohort_id)
    rows = []
    for one in _assignments(db, member.cohort_id):
        own = special.get(one.id)
        dates = dates_for(one, member.section, own)
        state: str = dates.state(now())
        if one.id in unavailable:
            state = "closed" if unavailable[one.id] == Unavailability.UNPUBLISHED else "upcoming"
        elif own and own.unassigned:
            state = "unassigned"
        mark = None if is_held(one) else _points(one, marks.get(one.id))
        done = handed_in.get(one.id, 0)
        size = len(timers.drawn(one, None)) if one.is_exam else exercises.get(one.id, 0)
        rows.append(OwnRow(one, dates, state, size, done, bool(own and own.excused), mark))
    return rows


def submissions(db: Session, assignment: Assignment) -> list[SubmissionRow]:
    """The rows of an assignment's table of submissions, one for each student."""
    marks, own = marks_of(db, assignment), accommodations(db, assignment)
    people = select(Member.id, Member.name, Member.key, Member.section).where(
        Member.studies_in(assignment.cohort_id)
    )
    rows, hidden = [], anonymity.hides_names(db, assignment)
    for member_id, name, key, section in db.execute(people):
        # Someone who enrolled between the two queries is in the next view.
        if mark := marks.get(member_id):
            # Not the mark's dates, which in an exam are the timer's.
            dates = dates_for(assignment, section, own.get(member_id))
            rows.append(
                SubmissionRow(
                    member_id,
                    anonymity.code_for(assignment, member_id) if hidden else name or key,
                    section,
                    mark.status,
                    len(mark.to_review),
                    mark.attempts,
                    mark.last_submitted_at,
                    dates.expected_by if dates != dates_for(assignment, section, None) else None,
                    _points(assignment, mark.score),
                    mark.override is not None,
                    mark.waiting,
                )
            )
    return rows


def attempts_of(db: Session, assignment: Assignment, member: Member) -> Sequence[Attempt]:
    """A student's attempts, newest first."""
    query = (
        select(Attempt)
        .join(Credit)
        .join(Exercise)
        .options(selectinload(Attempt.result), selectinload(Attempt.review))
    )
    query = query.where(Credit.member_id == member.id, Exercise.assignment_id == assignment.id)
    return db.scalars(query.order_by(Attempt.submitted_at.desc().nulls_last(), Attempt.id.desc())).all()


def students(db: Session, assignment: Assignment) -> list[tuple[int, str]]:
    """The students' ids and what they are called in this assignment, for choosing one."""
    naming = anonymity.naming(db, assignment)
    found = db.scalars(select(Member).where(Member.studies_in(assignment.cohort_id)))
    return sorted(((one.id, naming(one)) for one in found), key=lambda one: one[1].casefold())


def sections(db: Session, assignment: Assignment) -> list[str]:
    query = select(Member.section).where(Member.studies_in(assignment.cohort_id)).distinct()
    return sorted({*filter(None, db.scalars(query)), *(own.section for own in assignment.section_dates)})
