"""Exams, whose marks the model learns from."""

from datetime import datetime

from sqlalchemy import UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from lti_grader.db.base import Base, Json, Numbered, owned_by, refers_to


class Exam(Numbered):
    """One sitting. A resit is an exam of its own."""

    __tablename__ = "exams"
    __table_args__ = (UniqueConstraint("cohort_id", "key"),)

    cohort_id: Mapped[int] = owned_by("cohorts", index=False)
    key: Mapped[str]
    title: Mapped[str]
    held_at: Mapped[datetime | None]
    held_at_by_section: Mapped[Json] = mapped_column(default=dict)
    """ISO datetimes by section."""
    marked_at: Mapped[datetime | None]
    """When its marks came in, which ends the evidence if it has no date."""
    minimum: Mapped[float] = mapped_column(default=0.0)
    maximum: Mapped[float]
    shown: Mapped[bool] = mapped_column(default=False)
    """Whether students have seen their marks. Only then are they evidence for a released grade."""
    assignment_id: Mapped[int | None] = refers_to("assignments")
    """The assignment in which it is sat, and whose dates, scale and marks it follows."""
    import_id: Mapped[int | None] = refers_to("imports")


class ExamMark(Base):
    """A mark as an interval, since a letter is one."""

    __tablename__ = "exam_marks"

    exam_id: Mapped[int] = owned_by("exams", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    low: Mapped[float]
    high: Mapped[float]
    import_id: Mapped[int | None] = refers_to("imports")


class ExamAbsence(Base):
    """A student's absence from an exam. A mark outweighs it; with neither, the mark is not entered yet."""

    __tablename__ = "exam_absences"

    exam_id: Mapped[int] = owned_by("exams", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    follows_zero: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It stands for a zero in the exam's assignment, and ends with it. Otherwise staff recorded it."""
