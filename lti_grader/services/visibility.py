"""Which rows a person may see: the assignments shown to a student, and an assistant's own students.

``restrict`` adds the limits to each query of a session that reads, so a page cannot forget them. A
session that writes needs every row to get marks right. There they hold only inside ``filtered``.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlalchemy import Connection, Integer, Select, bindparam, event, exists, select, union
from sqlalchemy.orm import Session, with_loader_criteria
from sqlalchemy.orm.interfaces import ORMOption

from lti_grader.db.tables import Base
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Mark
from lti_grader.db.tables.courses import Member, Role
from lti_grader.db.tables.launches import ActivityLaunch
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.db.tables.timers import Timer

_STUDENTS = (Role.STUDENT, Role.TEST_STUDENT)


def restrict(db: Session, viewer: Member, role: str) -> None:
    """Limit a request's session to what this person, in the role of their launch, may see."""
    criteria: list[ORMOption] = []
    people = people_seen_by(db, viewer, role)
    if people is not None:
        criteria = _only_people(people)
    elif role in _STUDENTS:
        criteria = _without_assignments(hidden_assignments(db, viewer))
    db.info.update(criteria=criteria, sees_part_of_class=people is not None)
    if criteria and db.info.get("read_only"):
        _Filter(criteria).attach(db)


def sees_part_of_class(db: Session) -> bool:
    """Whether figures that were stored for the whole class must be left out."""
    return bool(db.info.get("sees_part_of_class"))


@contextmanager
def filtered(db: Session) -> Iterator[None]:
    """Apply the viewer's limits in a session that writes. Work out no marks inside."""
    if db.info.get("read_only") or not db.info.get("criteria"):
        yield
        return
    limit, connection = _Filter(db.info["criteria"]), db.connection()
    event.listen(connection, "before_execute", limit.apply, retval=True)
    try:
        yield
    finally:
        event.remove(connection, "before_execute", limit.apply)


def people_seen_by(db: Session, viewer: Member, role: str) -> list[int] | None:
    """Ids of the staff and of the students who share a section or group with them. None means everyone.

    Moodle does not say whom it limits, so in a course with groups it is every assistant, until a teacher says
    not. A teacher whom Canvas limits keeps the course while all of its students are theirs.
    """
    stated = viewer.limited_in_lms
    presumed = stated is None and role == Role.ASSISTANT and not viewer.sees_whole_class
    if not (presumed or (stated and role in (Role.TEACHER, Role.ASSISTANT))):
        return None
    query = select(Member.id, Member.role, Member.lms_groups).filter_by(cohort_id=viewer.cohort_id)
    people, own = db.execute(query).all(), set(viewer.lms_groups or ())
    if presumed and not any(one.lms_groups for one in people):
        return None
    others = {one.id: one for one in people if one.role in _STUDENTS and own.isdisjoint(one.lms_groups or ())}
    if role == Role.TEACHER and not any(
        one.role == Role.STUDENT and one.lms_groups for one in others.values()
    ):
        return None
    return [one.id for one in people if one.id not in others]


def hidden_assignments(db: Session, student: Member) -> list[int]:
    """Ids of the unpublished assignments in which the student has no launch, work, timer or mark."""
    return list(db.scalars(_hidden_assignments(), {"cohort_id": student.cohort_id, "member_id": student.id}))


@cache
def _hidden_assignments() -> Select[int]:
    """Built once, since every student's request needs it."""
    student = bindparam("member_id", type_=Integer)
    own = union(
        select(ActivityLaunch.assignment_id).where(ActivityLaunch.member_id == student),
        select(Exercise.assignment_id).join(Attempt).join(Credit).where(Credit.member_id == student),
        select(Timer.assignment_id).where(Timer.member_id == student),
        select(Mark.assignment_id).where(Mark.member_id == student, Mark.score.is_not(None)),
    )
    has_activity = exists().where(ResourceLink.assignment_id == Assignment.id)
    return select(Assignment.id).where(
        Assignment.cohort_id == bindparam("cohort_id"),
        has_activity | ~Assignment.published,
        Assignment.id.not_in(own),
    )


def _without_assignments(hidden: list[int]) -> list[ORMOption]:
    columns = [Assignment.id, *_columns_named("assignment_id")] if hidden else []
    # Some rows, such as the estimate's column, belong to no assignment.
    return [_where(column.class_, column.is_(None) | column.not_in(hidden)) for column in columns]


def _only_people(member_ids: list[int]) -> list[ORMOption]:
    credits = Credit.__table__.alias()
    their_work = select(credits.c.attempt_id).where(credits.c.member_id.in_(member_ids))
    return [
        _where(Attempt, Attempt.id.in_(their_work)),
        *(_where(one.class_, one.in_(member_ids)) for one in (Member.id, *_columns_named("member_id"))),
    ]


@cache
def _columns_named(name: str) -> list[Any]:
    """Of every table, so that a new one is limited too."""
    mappers = sorted(Base.registry.mappers, key=lambda mapper: mapper.class_.__name__)
    return [getattr(mapper.class_, name) for mapper in mappers if name in mapper.columns]


def _where(table: Any, condition: Any) -> ORMOption:
    return with_loader_criteria(table, condition, include_aliases=True, propagate_to_loaders=False)


class _Filter:
    """Listens to the connection and not the session, because long lists are read from it directly."""

    def __init__(self, criteria: list[ORMOption]) -> None:
        self._criteria = criteria

    def attach(self, db: Session) -> None:
        self._listen(db, None, db.connection())
        event.listen(db, "after_begin", self._listen)

    def _listen(self, _db: Session, _transaction: object, connection: Connection) -> None:
        event.listen(connection, "before_execute", self.apply, retval=True)

    def apply(
        self, _connection: Connection, statement: Any, multiparams: Any, params: Any, _options: Any
    ) -> tuple[Any, Any, Any]:
        is_query = getattr(statement, "is_select", False)
        return statement.options(*self._criteria) if is_query else statement, multiparams, params
