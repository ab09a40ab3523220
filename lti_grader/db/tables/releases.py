"""Estimates as they were released to students, and the teacher's own grades."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by, refers_to
from lti_grader.db.tables.courses import Member


class Override(Base):
    """The teacher's grade, which takes the estimate's place."""

    __tablename__ = "overrides"

    member_id: Mapped[int] = owned_by("members", primary_key=True)
    grade: Mapped[float]
    maximum: Mapped[float]
    reason: Mapped[str]
    set_at: Mapped[datetime] = mapped_column(default=now)


class Release(Numbered):
    __tablename__ = "releases"

    cohort_id: Mapped[int] = owned_by("cohorts")
    released_at: Mapped[datetime] = mapped_column(default=now)
    released_by_id: Mapped[int | None] = refers_to("members")
    """None for an automatic release."""
    model_id: Mapped[int | None] = refers_to("models")
    exam_title: Mapped[str]
    minimum: Mapped[float]
    maximum: Mapped[float]
    pass_mark: Mapped[float]
    changes: Mapped[int]
    withdrawn_at: Mapped[datetime | None]

    released_by: Mapped[Member | None] = relationship()


class ReleasedGrade(Base):
    """A snapshot of all that one student reads after a release. With no grade, the release cleared it."""

    __tablename__ = "released_grades"
    __table_args__ = (
        Index(
            "one_current_released_grade",
            "member_id",
            unique=True,
            sqlite_where=text("is_current = 1"),
            postgresql_where=text("is_current"),
        ),
    )

    member_id: Mapped[int] = owned_by("members", primary_key=True)
    release_id: Mapped[int] = owned_by("releases", primary_key=True, index=True)
    is_current: Mapped[bool] = mapped_column(default=True)
    grade: Mapped[float | None]
    low: Mapped[float | None]
    high: Mapped[float | None]
    overridden: Mapped[bool]
    as_of: Mapped[datetime]
    reasons: Mapped[list[Any]] = mapped_column(JSON)
    """Those that the student reads, as pairs of a sentence and its amount."""
    record: Mapped[Json] = mapped_column(deferred=True)
    """The releasable ``Assessment`` at the time, for a data export. No page reads it."""

    release: Mapped[Release] = relationship()
