"""Jobs, the audit trail and facts about the installation."""

from datetime import datetime

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by, refers_to
from lti_grader.db.tables.courses import Member
from lti_grader.messages import Message


class Job(Numbered):
    """An outbox row: work that is owed. It is waiting while it has a due date, running while it has a
    lease, and has failed when it has neither."""

    __tablename__ = "outbox"
    __table_args__ = (UniqueConstraint("kind", "subject"), {"sqlite_autoincrement": True})

    kind: Mapped[str]
    subject: Mapped[int]
    """The id of the row that the work is about."""
    priority: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    dispatched_at: Mapped[datetime | None]
    lease: Mapped[str | None]
    lease_until: Mapped[datetime | None] = mapped_column(index=True)
    failures: Mapped[int] = mapped_column(default=0)
    deaths: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many workers in a row stopped while they ran it."""
    not_before: Mapped[datetime | None]
    """The end of the pause after such a death, which owing the job again does not shorten."""
    cause: Mapped[Message | None]
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int] = mapped_column(default=0)

    @property
    def failed(self) -> bool:
        return self.due_at is None and self.lease is None


class AuditEntry(Numbered):
    __tablename__ = "audit_trail"

    course_id: Mapped[int] = owned_by("courses")
    at: Mapped[datetime] = mapped_column(default=now)
    actor_id: Mapped[int | None] = refers_to("members")
    """None for the tool itself, or a command."""
    member_id: Mapped[int | None] = owned_by("members")
    """The student concerned, whose erasure takes the entry along."""
    event: Mapped[Message]
    detail: Mapped[Json] = mapped_column(default=dict)

    actor: Mapped[Member | None] = relationship(foreign_keys="AuditEntry.actor_id")
    member: Mapped[Member | None] = relationship(foreign_keys="AuditEntry.member_id")


class Installation(Base):
    """Facts about the installation as a whole, by name."""

    __tablename__ = "installation"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]
