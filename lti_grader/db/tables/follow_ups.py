"""What passes between staff and a student who may need help."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Numbered, now, owned_by, refers_to
from lti_grader.db.tables.courses import Member


class Step(StrEnum):
    CONTACTED = "contacted"
    RESOLVED = "resolved"
    REOPENED = "reopened"
    REVIEW_ASKED = "review_asked"
    """The student's own request that a person look at their estimate."""


class FollowUp(Numbered):
    """One step. A student's latest decides their place on the list of who needs help."""

    __tablename__ = "follow_ups"

    member_id: Mapped[int] = owned_by("members")
    author_id: Mapped[int | None] = refers_to("members")
    at: Mapped[datetime] = mapped_column(default=now)
    step: Mapped[str]
    note: Mapped[str] = mapped_column(default="")
    # How the student stood at the time, to tell later whether things got worse.
    fail_chance: Mapped[float | None]
    progress: Mapped[float | None]
    flags: Mapped[list[str]] = mapped_column(default=list)

    author: Mapped[Member | None] = relationship(foreign_keys="FollowUp.author_id")
