"""The continuous assessment: trained models, and each student's and class's latest assessment."""

from datetime import date, datetime
from enum import StrEnum

from sqlalchemy import JSON
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by, refers_to

METHOD_VERSION = 2
"""Raise it when a release of the tool learns differently. Workers then train every course again."""


class Purpose(StrEnum):
    FORECAST = "forecast"
    """For staff only: it may rest on likeness to classmates, and on marks that students have not seen."""
    RELEASABLE = "releasable"


class TrainedModel(Numbered):
    """One training run: the staff's forecast, and the model behind released grades."""

    __tablename__ = "models"
    __table_args__ = ({"sqlite_autoincrement": True},)

    course_id: Mapped[int] = owned_by("courses")
    cohort_id: Mapped[int | None] = refers_to("cohorts")
    """The newest class that it learned from. None if that is another course's, or was erased."""
    earlier_cohort_ids: Mapped[list[int]] = mapped_column(JSON, default=list)
    """The other classes that it learned from."""
    name: Mapped[str]
    """Derived from its content."""
    target: Mapped[Json]
    """Weights by exam key."""
    exam_title: Mapped[str]
    minimum: Mapped[float]
    maximum: Mapped[float]
    all_evidence: Mapped[bool]
    """Whether the instructor had opted in to releasing all evidence."""
    method_version: Mapped[int] = mapped_column(default=METHOD_VERSION)
    created_at: Mapped[datetime] = mapped_column(default=now)
    chosen_at: Mapped[datetime | None]
    """The model chosen last is the one in use."""
    cards: Mapped[Json] = mapped_column(deferred=True)
    """By purpose."""
    documents: Mapped[bytes] = mapped_column(deferred=True)
    """Each purpose's model file, packed."""


class StoredClassAssessment(Base):
    __tablename__ = "class_standings"

    cohort_id: Mapped[int] = owned_by("cohorts", primary_key=True)
    purpose: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[int | None] = refers_to("models")
    assessed_at: Mapped[datetime]
    summary: Mapped[Json] = mapped_column(deferred=True)
    """A ``ClassAssessment`` without its students."""
    statistics: Mapped[bytes] = mapped_column(deferred=True)
    """What assessing one student needs to know of the class, packed."""

    model: Mapped[TrainedModel | None] = relationship()


class StoredAssessment(Base):
    """A student's latest assessment. The columns repeat what lists need from the record."""

    __tablename__ = "standings"

    member_id: Mapped[int] = owned_by("members", primary_key=True)
    purpose: Mapped[str] = mapped_column(primary_key=True)
    assessed_at: Mapped[datetime]
    as_of: Mapped[datetime]
    """The date of the evidence: the exam's, once it has been sat."""
    grade: Mapped[float | None]
    low: Mapped[float | None]
    high: Mapped[float | None]
    fail_chance: Mapped[float | None]
    """Of failing the exam, or not sitting it."""
    absent_chance: Mapped[float | None]
    """The part of ``fail_chance`` that is not sitting."""
    progress: Mapped[float | None]
    set: Mapped[int]
    due: Mapped[int]
    handed_in: Mapped[int]
    solved: Mapped[int]
    last_work_at: Mapped[datetime | None]
    flags: Mapped[list[str]]
    concepts: Mapped[Json]
    """Levels by concept key."""
    record: Mapped[Json] = mapped_column(deferred=True)
    """The whole ``Assessment``."""


class TrendPoint(Base):
    """The staff's forecast for a student, as of one day."""

    __tablename__ = "trend_points"

    member_id: Mapped[int] = owned_by("members", primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    grade: Mapped[float | None]
    low: Mapped[float | None]
    high: Mapped[float | None]
    progress: Mapped[float | None]


class Backtest(Base):
    """A course's latest back-test, as one HTML file."""

    __tablename__ = "backtests"

    cohort_id: Mapped[int] = owned_by("cohorts", primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    report: Mapped[bytes] = mapped_column(deferred=True)
