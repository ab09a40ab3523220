"""Which columns and grades can be worked on, and when."""

from datetime import datetime
from typing import Any

from sqlalchemy import Select, and_, exists, func, not_, or_, select
from sqlalchemy.orm import Session, aliased, contains_eager

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.db.tables.platforms import Platform

_TO_CHECK = and_(GradeColumn.check_at.is_not(None), GradeColumn.url.is_not(None))


_later_member, _later_cohort = aliased(Member), aliased(Cohort)
_HAS_RETURNED = exists().where(
    _later_cohort.course_id == Cohort.course_id,
    _later_cohort.id > Cohort.id,
    _later_member.cohort_id == _later_cohort.id,
    _later_member.user_id == Member.user_id,
)
#: A past term's grades must not reach the gradebook of a course that was reset. What it sent can still be
#: taken back, unless the student has returned and the cell may be the new term's.
IS_SENDABLE = or_(Cohort.archived_at.is_(None), Grade.score.is_(None) & ~_HAS_RETURNED)


def _of_any_term(*selected: Any) -> Select[*tuple[Any, ...]]:
    query = select(*selected).select_from(GradeColumn).join(Cohort).join(Course).join(Platform)
    return query.where(Platform.enabled)


def _columns(*selected: Any) -> Select[*tuple[Any, ...]]:
    return _of_any_term(*selected).where(Cohort.archived_at.is_(None))


def _grades(*selected: Any) -> Select[*tuple[Any, ...]]:
    clears = Grade.score.is_(None)
    return (
        _of_any_term(*selected)
        .join(Grade, Grade.column_id == GradeColumn.id)
        .join(Member, Member.id == Grade.member_id)
        .where(
            GradeColumn.url.is_not(None),
            Member.user_id.is_not(None),
            IS_SENDABLE,
            or_(clears, Member.left_at.is_(None)),
            or_(clears, not_(GradeColumn.holds_estimates), GradeColumn.weight_confirmed_at.is_not(None)),
        )
    )


def schedule(db: Session, course_id: int) -> list[tuple[datetime, int]]:
    """When each of the course's columns next needs work, soonest first."""
    queries = [
        _columns(GradeColumn.setup_at, GradeColumn.id).where(GradeColumn.setup_at.is_not(None)),
        _columns(GradeColumn.check_at, GradeColumn.id).where(_TO_CHECK),
        _grades(func.min(Grade.send_at), GradeColumn.id)
        .where(Grade.send_at.is_not(None))
        .group_by(GradeColumn.id),
    ]
    rows = (row for query in queries for row in db.execute(query.where(Course.id == course_id)))
    return sorted((moment, column_id) for moment, column_id in rows)


def due_grades(db: Session, column_id: int) -> list[Grade]:
    query = _grades(Grade).where(GradeColumn.id == column_id, Grade.send_at <= now())
    return list(db.scalars(query.options(contains_eager(Grade.member)).order_by(Grade.tries, Grade.id)))


def columns_with_new_due_date(db: Session) -> list[tuple[int, int]]:
    """The course and column of each due date that the LMS has yet to be told. Moodle takes none."""
    query = _columns(Course.id, GradeColumn.id).join(Assignment, Assignment.id == GradeColumn.assignment_id)
    query = query.where(Assignment.due_at.is_distinct_from(GradeColumn.due_at))
    idle = GradeColumn.url.is_not(None), GradeColumn.setup_at.is_(None), GradeColumn.cause.is_(None)
    query = query.where(*idle, ~GradeColumn.gone, Platform.product.is_distinct_from("moodle"))
    return [(course_id, column_id) for course_id, column_id in db.execute(query)]


def courses_with_work(db: Session) -> set[int]:
    columns = _columns(Course.id).where(
        or_(GradeColumn.setup_at <= now(), _TO_CHECK & (GradeColumn.check_at <= now()))
    )
    return set(db.scalars(columns.union(_grades(Course.id).where(Grade.send_at <= now()))))
