"""Our columns in the LMS's gradebook, and the grades that we owe them."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Numbered, now, owned_by
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.messages import Message


class Delivery(StrEnum):
    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"


class GradeColumn(Numbered):
    """An assignment's column or, with no assignment, the continuous assessment's."""

    __tablename__ = "grade_columns"
    __table_args__ = (UniqueConstraint("cohort_id", "key"),)

    cohort_id: Mapped[int] = owned_by("cohorts", index=False)
    assignment_id: Mapped[int | None] = owned_by("assignments")
    key: Mapped[str]
    label: Mapped[str]
    maximum: Mapped[float]
    url: Mapped[str | None]
    """The line item, once the LMS has it."""
    weight_confirmed_at: Mapped[datetime | None]

    cohort: Mapped[Cohort] = relationship()


class Grade(Numbered):
    """The newest grade for one cell of the gradebook. With no score, the cell is to be cleared."""

    __tablename__ = "grades"
    __table_args__ = (UniqueConstraint("column_id", "member_id"),)

    column_id: Mapped[int] = owned_by("grade_columns", index=False)
    member_id: Mapped[int] = owned_by("members")
    score: Mapped[float | None]
    comment: Mapped[str] = mapped_column(default="")
    submitted_at: Mapped[datetime | None]
    changed_at: Mapped[datetime] = mapped_column(default=now)
    state: Mapped[str] = mapped_column(default=Delivery.WAITING, index=True)
    cause: Mapped[Message | None]

    column: Mapped[GradeColumn] = relationship()
    member: Mapped[Member] = relationship()
