"""The trail of changes to grades, settings and models."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.operations import AuditEntry
from lti_grader.messages import Message

ACTOR_ERASED = "actor_erased"
"""In an entry's detail: a person did this, whose term has since been erased."""


def record(
    db: Session,
    course_id: int,
    actor: Member | None,
    event: Message,
    *,
    member_id: int | None = None,
    **detail: Any,
) -> None:
    """Name a student through ``member_id`` alone, so that erasing them erases the entry."""
    db.add(
        AuditEntry(
            course_id=course_id,
            actor_id=actor.id if actor else None,
            member_id=member_id,
            event=event,
            detail=detail,
        )
    )


def trail(db: Session, course_id: int, limit: int | None) -> Sequence[AuditEntry]:
    """Newest first."""
    query = select(AuditEntry).filter_by(course_id=course_id).order_by(AuditEntry.id.desc()).limit(limit)
    return db.scalars(query.options(joinedload(AuditEntry.actor), joinedload(AuditEntry.member))).all()
