"""Staff's follow-ups of students at risk, and students' requests for review."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Index, false, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Numbered, now, owned_by, refers_to
from lti_grader.db.tables.courses import Member


class Step(StrEnum):
    CONTACTED = "contacted"
    RESOLVED = "resolved"
    REOPENED = "reopened"


class FollowUp(Numbered):
    """One step that staff took. A student's latest decides their place on the list of who needs help."""

    __tablename__ = "follow_ups"

    member_id: Mapped[int] = owned_by("members")
    author_id: Mapped[int | None] = refers_to("members")
    at: Mapped[datetime] = mapped_column(default=now)
    step: Mapped[str]
    note: Mapped[str] = mapped_column(default="")
    by_mailing: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It came of writing to everyone. The steps of one message share their author and time."""
    # How the student stood at the time, to tell later whether things got worse.
    fail_chance: Mapped[float | None]
    progress: Mapped[float | None]
    flags: Mapped[list[str]] = mapped_column(default=list)

    author: Mapped[Member | None] = relationship(foreign_keys="FollowUp.author_id")


class ReviewRequest(Numbered):
    """A student's request that a person look at their estimate, and the answer. The student reads both."""

    __tablename__ = "review_requests"
    __table_args__ = (
        Index(
            "one_unanswered_review_request",
            "member_id",
            unique=True,
            sqlite_where=text("answered_at IS NULL"),
            postgresql_where=text("answered_at IS NULL"),
        ),
    )

    member_id: Mapped[int] = owned_by("members")
    asked_at: Mapped[datetime] = mapped_column(default=now)
    message: Mapped[str]
    answered_at: Mapped[datetime | None]
    answered_by_id: Mapped[int | None] = refers_to("members")
    answer: Mapped[str] = mapped_column(default="")

    answered_by: Mapped[Member | None] = relationship(foreign_keys="ReviewRequest.answered_by_id")
