"""What the lists of assignments and of submissions show. Each takes a fixed number of queries."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Mark
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.marking.policy import Dates
from lti_grader.services.marking.terms import accommodations, being_prepared, dates_for, is_held, policy_of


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
    extended_to: datetime | None
    mark: float | None
    overridden: bool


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
    shut = being_prepared(db, cohort.id)
    return [
        ClassRow(
            one,
            "preparing" if one.id in shut else dates_for(one, None, None).state(now()),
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
    shut = being_prepared(db, member.cohort_id)
    rows = []
    for one in _assignments(db, member.cohort_id):
        own = special.get(one.id)
        dates = dates_for(one, member.section, own)
        state = "upcoming" if one.id in shut else dates.state(now())
        mark = None if is_held(one) else _points(one, marks.get(one.id))
        done = handed_in.get(one.id, 0)
        rows.append(
            OwnRow(one, dates, state, exercises.get(one.id, 0), done, bool(own and own.excused), mark)
        )
    return rows


def submissions(db: Session, assignment: Assignment) -> list[SubmissionRow]:
    """A row for each student. One is late if an exercise had nothing handed in on time."""
    per_exercise = (
        select(
            Credit.member_id,
            func.count().label("attempts"),
            func.min(Attempt.submitted_at).label("first_at"),
            func.max(Attempt.submitted_at).label("last_at"),
        )
        .join(Attempt)
        .where(Attempt.exercise_id.in_([exercise.id for exercise in assignment.exercises]))
        .group_by(Credit.member_id, Attempt.exercise_id)
        .subquery()
    )
    each = per_exercise.c
    totals = select(
        each.member_id, func.count(), func.sum(each.attempts), func.max(each.first_at), func.max(each.last_at)
    )
    work: dict[int, Sequence[Any]] = {
        member_id: rest for member_id, *rest in db.execute(totals.group_by(each.member_id))
    }
    people = select(Member.id, Member.name, Member.key, Member.section, Mark.score, Mark.override)
    people = people.outerjoin(Mark, (Mark.member_id == Member.id) & (Mark.assignment_id == assignment.id))
    policy, special, moment = policy_of(assignment), accommodations(db, assignment), now()
    by_section: dict[str | None, Dates] = {}
    rows = []
    for member_id, name, key, section, score, override in db.execute(
        people.where(Member.studies_in(assignment.cohort_id))
    ):
        own = special.get(member_id)
        if section not in by_section:
            by_section[section] = dates_for(assignment, section, None)
        dates = by_section[section].extended_to(own.due_at) if own else by_section[section]
        exercises, attempts, all_in_at, last_at = work.get(member_id, (0, 0, None, None))
        if own and own.excused:
            status = "excused"
        elif attempts:
            status = "late" if all_in_at and policy.days_late(all_in_at, dates.due_at) else "in"
        else:
            status = "missing" if policy.days_late(moment, dates.expected_by) else "none"
        mark, extended_to = _points(assignment, score), None if dates == by_section[section] else dates.due_at
        row = (status, exercises, int(attempts), last_at, extended_to, mark, override is not None)
        rows.append(SubmissionRow(member_id, name or key, section, *row))
    return rows


def attempts_of(db: Session, assignment: Assignment, member: Member) -> Sequence[Attempt]:
    """Newest first."""
    query = select(Attempt).join(Credit).join(Exercise).options(selectinload(Attempt.result))
    query = query.where(Credit.member_id == member.id, Exercise.assignment_id == assignment.id)
    return db.scalars(query.order_by(Attempt.submitted_at.desc().nulls_last(), Attempt.id.desc())).all()


def students(db: Session, cohort: Cohort) -> list[tuple[int, str]]:
    """Ids and names, for choosing one."""
    query = select(Member.id, Member.name, Member.key).where(Member.studies_in(cohort.id))
    return [(member_id, name or key) for member_id, name, key in db.execute(query.order_by(Member.name))]


def sections(db: Session, assignment: Assignment) -> list[str]:
    query = select(Member.section).where(Member.studies_in(assignment.cohort_id)).distinct()
    return sorted({*filter(None, db.scalars(query)), *(own.section for own in assignment.section_dates)})
