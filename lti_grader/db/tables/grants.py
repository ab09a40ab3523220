"""Server-side sessions: what each launch allowed a browser to do."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by
from lti_grader.db.tables.courses import Member


class Grant(Base):
    """A browser's latest launch of one course."""

    __tablename__ = "grants"

    browser: Mapped[str] = mapped_column(primary_key=True)
    """A hash of the id in the browser's cookie."""
    course_id: Mapped[int] = owned_by("courses", primary_key=True)
    member_id: Mapped[int] = owned_by("members")
    role: Mapped[str]
    """The role of this launch: a teacher who switches to the student view launches as a test student."""
    locale: Mapped[str | None]
    expires_at: Mapped[datetime] = mapped_column(index=True)

    member: Mapped[Member] = relationship()


class Chooser(Base):
    """A deep-linking request that waits for a teacher's choice."""

    __tablename__ = "choosers"

    token: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[int] = owned_by("members")
    request: Mapped[Json]
    expires_at: Mapped[datetime]


class Interruption(Numbered):
    """What someone was doing when their session turned out to have ended."""

    __tablename__ = "interruptions"
    __table_args__ = ({"sqlite_autoincrement": True},)

    member_id: Mapped[int] = owned_by("members")
    browser: Mapped[str]
    path: Mapped[str]
    fields: Mapped[bytes | None]
    """A form's values as JSON, encrypted because one may be an API token. None for a page only opened."""
    at: Mapped[datetime] = mapped_column(default=now, index=True)
    offered: Mapped[bool] = mapped_column(default=False)

    files: Mapped[list["InterruptedFile"]] = relationship(
        order_by="InterruptedFile.id", cascade="all, delete-orphan", passive_deletes=True
    )


class InterruptedFile(Numbered):
    __tablename__ = "interrupted_files"

    interruption_id: Mapped[int] = owned_by("interruptions")
    field: Mapped[str]
    name: Mapped[str]
    content: Mapped[bytes] = mapped_column(deferred=True)


class SentForm(Base):
    """A form that has been acted on."""

    __tablename__ = "sent_forms"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """A hash of its sender, its address, its random token and its values."""
    destination: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now, index=True)
