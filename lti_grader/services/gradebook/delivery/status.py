"""Each grade's delivery state, for the instructor."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Row, Text, cast, func, select
from sqlalchemy.orm import Session, contains_eager

from lti_grader.db.tables.courses import MEMBER_LABEL, Cohort, Course, Member, Role
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.messages import Message, msg
from lti_grader.services.gradebook.delivery.owed import IS_SENDABLE

_Outcome = tuple[Delivery, Message | None, datetime | None, float | None]
_ARRIVED: _Outcome = (Delivery.DELIVERED, None, None, None)


class Recipient(NamedTuple):
    id: int
    label: str
    user_id: str | None


class GradeStatus(NamedTuple):
    """One grade's delivery state. Those of test students, and of students who left, are not listed."""

    id: int
    column: GradeColumn
    member: Recipient
    score: float | None
    maximum: float
    state: Delivery
    cause: Message | None
    next_try_at: datetime | None
    in_gradebook: float | None
    """The teacher's own grade there, out of ``maximum``."""


@dataclass(frozen=True)
class Tally:
    waiting: int = 0
    delivered: int = 0
    failed: int = 0
    kept: int = 0
    held: int = 0
    cause: Message | None = None
    """The commonest reason for which grades have not arrived."""


def grade_statuses(db: Session, cohort: Cohort, column: GradeColumn | None = None) -> list[GradeStatus]:
    """The cohort's grades, or one column's, by student's name and then by column."""
    by_id = {one.id: one for one in ([column] if column else columns(db, cohort))}
    students = select(Member.id, MEMBER_LABEL, Member.user_id).where(Member.studies_in(cohort.id))
    members = {row.id: Recipient(*row) for row in db.execute(students)}
    by_name = sorted(members.values(), key=lambda member: member.label.casefold())
    found: dict[int, list[GradeStatus]] = {member.id: [] for member in by_name}
    listed = Grade.column_id.in_(by_id)
    query = select(Grade.id, Grade.column_id, Grade.member_id, Grade.score, Grade.maximum).where(listed)
    rows = db.connection().execute(query.order_by(Grade.column_id)).all()
    # A large class has tens of thousands of grades, nearly all delivered. Those need no decoding.
    details = select(Grade.id, Grade.state, Grade.cause, Grade.send_at, Grade.lms_share).where(listed)
    open_cases = {row.id: row for row in db.execute(details.where(Grade.state != Delivery.DELIVERED))}
    for grade_id, column_id, member_id, score, maximum in rows:
        if member := members.get(member_id):
            column, case = by_id[column_id], open_cases.get(grade_id)
            outcome = _ARRIVED if case is None else _outcome(case, column, member, score, maximum)
            found[member_id].append(GradeStatus(grade_id, column, member, score, maximum, *outcome))
    return list(chain.from_iterable(found.values()))


def _outcome(
    grade: Row[*tuple[Any, ...]], column: GradeColumn, member: Recipient, score: float | None, maximum: float
) -> _Outcome:
    state = Delivery(grade.state)
    if state is Delivery.WAITING and (obstacle := _obstacle(column, member.user_id is None, score is None)):
        return *obstacle, None, None
    theirs = grade.lms_share * maximum if state is Delivery.KEPT and grade.lms_share is not None else None
    return state, grade.cause, grade.send_at if grade.cause else None, theirs


def _obstacle(column: GradeColumn, unmatched: bool, clears: bool) -> tuple[Delivery, Message] | None:
    """What keeps a grade from even being tried."""
    if unmatched:
        return Delivery.FAILED, msg(
            "This student is not matched to anyone in the LMS. The grade is sent once they are."
        )
    if column.url is None and column.gone:
        return Delivery.FAILED, msg("The column was deleted from the gradebook.")
    if column.url is None and column.cause:
        return Delivery.FAILED, column.cause
    if not clears and column.holds_estimates and column.weight_confirmed_at is None:
        return Delivery.WAITING, msg("Confirm the column's weight on the Release page.")
    return None


def left_by_past_terms(db: Session, course: Course) -> list[GradeStatus]:
    """The grades that had not arrived when their term was archived, and have not since."""
    query = select(Grade, MEMBER_LABEL, IS_SENDABLE).select_from(Grade).join(GradeColumn).join(Cohort)
    query = query.join(Member, Member.id == Grade.member_id).where(
        Cohort.course_id == course.id,
        Cohort.archived_at.is_not(None),
        Member.role == Role.STUDENT,
        Member.left_at.is_(None),
        Grade.state.not_in([Delivery.DELIVERED, Delivery.KEPT]),
    )
    query = query.options(contains_eager(Grade.member)).order_by(Cohort.id.desc(), MEMBER_LABEL, Grade.id)
    stopped = msg("The term was archived before this arrived. If the LMS still needs it, enter it there.")
    found = []
    for grade, label, is_sendable in db.execute(query):
        if grade.score is None and not grade.sent_shares:
            continue  # There is nothing to clear.
        member = Recipient(grade.member_id, label, grade.member.user_id)
        outcome: _Outcome = Delivery.FAILED, stopped, None, None
        if is_sendable and grade.send_at and grade.column.url and member.user_id:
            outcome = Delivery(grade.state), grade.cause, grade.send_at if grade.cause else None, None
        found.append(GradeStatus(grade.id, grade.column, member, grade.score, grade.maximum, *outcome))
    return found


def columns(db: Session, cohort: Cohort) -> list[GradeColumn]:
    return list(db.scalars(select(GradeColumn).filter_by(cohort_id=cohort.id).order_by(GradeColumn.id)))


def tally(db: Session, cohort: Cohort, column: GradeColumn | None = None) -> Tally:
    by_id = {one.id: one for one in ([column] if column else columns(db, cohort))}
    # As text, because PostgreSQL cannot group by JSON.
    alike = (
        Grade.column_id,
        Grade.state,
        cast(Grade.cause, Text),
        Member.user_id.is_(None),
        Grade.score.is_(None),
    )
    groups = select(*alike, func.count()).join_from(Grade, Member).group_by(*alike)
    states: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    for column_id, state, cause, unmatched, clears, count in db.execute(
        groups.where(Grade.column_id.in_(by_id), Member.studies_in(cohort.id))
    ):
        if state == Delivery.WAITING and (obstacle := _obstacle(by_id[column_id], unmatched, clears)):
            state, cause = obstacle[0], json.dumps(obstacle[1])
        states[state] += count
        if cause:
            causes[cause] += count
    return Tally(
        states[Delivery.WAITING],
        states[Delivery.DELIVERED],
        states[Delivery.FAILED],
        states[Delivery.KEPT],
        states[Delivery.HELD],
        Message(*json.loads(causes.most_common(1)[0][0])) if causes else None,
    )
