"""The trail of changes to grades, settings and models."""

from typing import Any

from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.operations import AuditEntry
from lti_grader.messages import Message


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
