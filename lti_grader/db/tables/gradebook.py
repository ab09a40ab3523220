"""Our columns in the LMS's gradebook, and the grades that we owe them."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum

from sqlalchemy import JSON, UniqueConstraint, false
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Numbered, now, owned_by
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.messages import Message

ESTIMATE_COLUMN = "continuous-assessment"


class Delivery(StrEnum):
    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"
    KEPT = "kept"
    """The gradebook holds a teacher's own grade, which we leave alone."""
    HELD = "held"
    """The cell cannot be read, so a teacher must approve any change to it."""


class GradeColumn(Numbered):
    """A gradebook column, which LTI calls a line item: an assignment's, or the continuous assessment's."""

    __tablename__ = "grade_columns"
    __table_args__ = (UniqueConstraint("cohort_id", "key"),)

    cohort_id: Mapped[int] = owned_by("cohorts", index=False)
    assignment_id: Mapped[int | None] = owned_by("assignments")
    """A deleted assignment's column has none either. It stays until its cells are cleared."""
    key: Mapped[str]
    label: Mapped[str]
    maximum: Mapped[float]
    url: Mapped[str | None]
    """The line item, once the LMS has it."""
    standalone: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether the line item belongs to no activity."""
    spare_url: Mapped[str | None]
    """A second activity's line item. It stays empty until this one is deleted, or marks would count twice."""
    due_at: Mapped[datetime | None]
    """The class's due date in the LMS, as last seen or sent."""
    listed_due_dates: Mapped[str | None]
    """Every student's due date, as Canvas last listed them. ``due_dates`` reads it."""
    weight_confirmed_at: Mapped[datetime | None]
    setup_at: Mapped[datetime | None] = mapped_column(index=True)
    """When to create the line item, or bring its label, maximum or due date up to date."""
    check_at: Mapped[datetime | None] = mapped_column(index=True)
    """When to read the column back."""
    checked_at: Mapped[datetime | None]
    tries: Mapped[int] = mapped_column(default=0)
    cause: Mapped[Message | None]
    """Why the last set-up or check failed."""
    gone: Mapped[bool] = mapped_column(default=False)
    """Whether the LMS says that the line item no longer exists."""

    cohort: Mapped[Cohort] = relationship()

    @hybrid_property
    def holds_estimates(self) -> bool:
        return self.key == ESTIMATE_COLUMN

    @property
    def due_dates(self) -> set[datetime | None]:
        """The due dates that students have in the LMS. None stands for those who have no deadline."""
        listed = () if self.listed_due_dates is None else self.listed_due_dates.split(",")
        return {datetime.fromisoformat(text) if text else None for text in listed}

    @staticmethod
    def as_listed(dates: Collection[datetime | None]) -> str:
        return ",".join(sorted(date.isoformat() if date else "" for date in dates))


class Grade(Numbered):
    """The newest grade for one cell of the gradebook. With no score, the cell is to be cleared."""

    __tablename__ = "grades"
    __table_args__ = (UniqueConstraint("column_id", "member_id"),)

    column_id: Mapped[int] = owned_by("grade_columns", index=False)
    member_id: Mapped[int] = owned_by("members")
    score: Mapped[float | None]
    maximum: Mapped[float]
    comment: Mapped[str] = mapped_column(default="")
    submitted_at: Mapped[datetime | None]
    changed_at: Mapped[datetime] = mapped_column(default=now)
    state: Mapped[str] = mapped_column(default=Delivery.WAITING, index=True)
    cause: Mapped[Message | None]
    revision: Mapped[int] = mapped_column(default=0)
    """Counts changes, so that the outcome of an older post is never taken for this grade's."""
    send_at: Mapped[datetime | None] = mapped_column(index=True)
    """When to try next. A failed grade may have one too."""
    tries: Mapped[int] = mapped_column(default=0)
    delivered_at: Mapped[datetime | None]
    lms_share: Mapped[float | None]
    """The teacher's grade in the gradebook, as a share of its column's maximum."""

    # These are written before each post, since a worker can die before it learns the outcome.
    sent_shares: Mapped[list[float]] = mapped_column(JSON, default=list)
    """What the cell may hold from us. Anything else in it is a teacher's."""
    sent_revision: Mapped[int | None]
    sent_timestamp: Mapped[datetime | None]
    sent_submission: Mapped[datetime | None]
    """The latest ``submitted_at`` that the LMS was told of. Canvas spends an attempt on each new one."""

    column: Mapped[GradeColumn] = relationship()
    member: Mapped[Member] = relationship()

    @property
    def share(self) -> float | None:
        return None if self.score is None else self.score / self.maximum


class DeliveryPause(Base):
    """A platform's request, by ``Retry-After`` or a rate limit, to be left alone for a while."""

    __tablename__ = "delivery_pauses"

    platform_id: Mapped[int] = owned_by("platforms", primary_key=True)
    until: Mapped[datetime]
