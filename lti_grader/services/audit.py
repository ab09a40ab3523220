"""The trail of changes to grades, settings and models."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.operations import AuditEntry
from lti_grader.messages import Message

ACTOR_ERASED = "actor_erased"
"""In an entry's detail: its actor has been erased. True for staff, or a student's reference."""
MESSAGE = "_message"
"""The only key of a value that is a message."""


def record(
    db: Session,
    course_id: int,
    actor: Member | None,
    event: Message,
    *,
    member_id: int | None = None,
    **detail: Any,
) -> None:
    """Add an entry. Name a student through ``member_id`` alone, so that erasing them erases it.

    A change is ``before`` and ``after``, or ``field=(old, new)``. Values may be dates and messages too.
    """
    db.add(
        AuditEntry(
            course_id=course_id,
            actor_id=actor.id if actor else None,
            member_id=member_id,
            event=event,
            detail=_storable(detail),
        )
    )


def _storable(value: Any) -> Any:
    if isinstance(value, Message):
        return {MESSAGE: value}
    if isinstance(value, Mapping):
        return {name: _storable(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(one) for one in value]
    return to_jsonable_python(value)


def trail(db: Session, course_id: int, limit: int | None) -> Sequence[AuditEntry]:
    """A course's audit entries, newest first."""
    query = select(AuditEntry).filter_by(course_id=course_id).order_by(AuditEntry.id.desc()).limit(limit)
    return db.scalars(query.options(joinedload(AuditEntry.actor), joinedload(AuditEntry.member))).all()
