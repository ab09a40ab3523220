"""Each student's time in an assignment that is an exam."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, owned_by
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.messages import Message


class Timer(Base):
    """That a student has started. Its end is worked out, so it follows the dates and any extra time."""

    __tablename__ = "timers"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    started_at: Mapped[datetime]
    drawn: Mapped[list[str]]
    """The keys of the exercises that they were given."""
    seen_at: Mapped[datetime]
    """When their page last asked for the time."""
    stopped_at: Mapped[datetime | None]
    """When their drafts were handed in. Until then they are sitting the exam."""
    ran_out: Mapped[bool] = mapped_column(default=False)
    """Whether the server stopped it, and not the student."""
    problem: Mapped[Message | None]
    """Why a draft could not be handed in."""

    assignment: Mapped[Assignment] = relationship()
    member: Mapped[Member] = relationship()
