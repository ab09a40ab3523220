"""Work that is not handed in: drafts, and trial runs of them."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by, refers_to
from lti_grader.db.tables.assignments import Exercise
from lti_grader.messages import Message


class Draft(Base):
    """What is in one person's editor for one exercise."""

    __tablename__ = "drafts"

    member_id: Mapped[int] = owned_by("members", primary_key=True)
    exercise_id: Mapped[int] = owned_by("exercises", primary_key=True, index=True)
    files: Mapped[Json]
    """Text by file name."""
    version: Mapped[str]
    """Chosen at random by the page that saved it."""
    saved_at: Mapped[datetime]


class TrialRequest(Base):
    """A person's latest press of Run or Check, on its way to a worker and back. It is kept for an hour."""

    __tablename__ = "trial_requests"

    member_id: Mapped[int] = owned_by("members", primary_key=True)
    exercise_id: Mapped[int] = owned_by("exercises")
    number: Mapped[int]
    """Tells it from the request that it replaced."""
    requested_at: Mapped[datetime]
    order: Mapped[Json]
    seed: Mapped[int]
    is_staff: Mapped[bool]
    run_id: Mapped[int | None] = refers_to("runs")
    outcome: Mapped[Json | None]

    exercise: Mapped[Exercise] = relationship()


class Run(Numbered):
    """A record that a student ran or checked a program, with the error that stopped it.

    Its input is not kept.
    """

    __tablename__ = "runs"
    __table_args__ = (Index(None, "member_id", "exercise_id"), {"sqlite_autoincrement": True})

    member_id: Mapped[int] = owned_by("members", index=False)
    exercise_id: Mapped[int] = owned_by("exercises")
    ran_at: Mapped[datetime] = mapped_column(default=now)
    files: Mapped[Json | None] = mapped_column(deferred=True)
    """Source text by file name. None for an imported run that came without it."""
    error: Mapped[str | None]
    explanation: Mapped[Message | None]
    metrics_version: Mapped[int] = mapped_column(default=0, index=True)
    measurement: Mapped[bytes | None]
    import_id: Mapped[int | None] = refers_to("imports")
