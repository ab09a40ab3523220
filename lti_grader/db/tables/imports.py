"""Imports, kept so that they can be previewed and undone, and the connection to an LMS's own API."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by
from lti_grader.db.tables.courses import Cohort
from lti_grader.messages import Message


class ImportKind(StrEnum):
    MARKS = "marks"
    ARCHIVES = "archives"
    COURSE = "course"
    SECTIONS = "sections"
    PULL = "pull"


class ImportState(StrEnum):
    DRAFT = "draft"
    CONFIRMED = "confirmed"
    DONE = "done"
    UNDONE = "undone"


class Import(Numbered):
    __tablename__ = "imports"
    __table_args__ = ({"sqlite_autoincrement": True},)

    cohort_id: Mapped[int] = owned_by("cohorts")
    kind: Mapped[str]
    state: Mapped[str] = mapped_column(default=ImportState.DRAFT)
    title: Mapped[str] = mapped_column(default="")
    new_cohort: Mapped[str | None]
    """The name of a past cohort to create. Until it exists, ``cohort_id`` is this term's."""
    options: Mapped[Json | None]
    counts: Mapped[Json] = mapped_column(default=dict)
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]

    cohort: Mapped[Cohort] = relationship()
    files: Mapped[list["ImportFile"]] = relationship(
        order_by="ImportFile.id", cascade="all, delete-orphan", passive_deletes=True
    )


class ImportFile(Numbered):
    """An upload, kept only until its import is done or discarded."""

    __tablename__ = "import_files"

    import_id: Mapped[int] = owned_by("imports")
    name: Mapped[str]
    data: Mapped[bytes] = mapped_column(deferred=True)


class ImportStatement(Numbered):
    """What an import said about one row. A row's statements, in order, add up to its columns."""

    __tablename__ = "statements"
    __table_args__ = ({"sqlite_autoincrement": True},)

    cohort_id: Mapped[int] = owned_by("cohorts")
    import_id: Mapped[int | None] = owned_by("imports")
    """None for what was set by hand or by the LMS, before or between imports."""
    subject: Mapped[str]
    """The row's table. The references that follow identify the row, which takes its statements along."""
    member_id: Mapped[int | None] = owned_by("members")
    exam_id: Mapped[int | None] = owned_by("exams")
    assignment_id: Mapped[int | None] = owned_by("assignments")
    exercise_id: Mapped[int | None] = owned_by("exercises")
    attempt_id: Mapped[int | None] = owned_by("attempts")
    section: Mapped[str | None]
    sets: Mapped[Json | None]
    """The columns that it sets. None says that there is no such row, as for an absent student's mark."""
    defaults: Mapped[Json]
    """The columns that it fills in where they are blank."""
    stated_at: Mapped[datetime]


class ImportNote(Numbered):
    """Something that an import left out, and why."""

    __tablename__ = "import_notes"

    import_id: Mapped[int] = owned_by("imports")
    member_id: Mapped[int | None] = owned_by("members")
    place: Mapped[str]
    cause: Mapped[Message]


class RememberedMatch(Numbered):
    """Whom the teacher said a row means. A group has several; with no member, the row is left out."""

    __tablename__ = "remembered_matches"

    cohort_id: Mapped[int] = owned_by("cohorts")
    import_id: Mapped[int] = owned_by("imports")
    """Where it was said. The latest import's word holds."""
    person: Mapped[str]
    """A hash of how the file names them."""
    member_id: Mapped[int | None] = owned_by("members")


class ApiConnection(Base):
    """Access to one course through its LMS's own API. It ends with the term."""

    __tablename__ = "lms_links"

    cohort_id: Mapped[int] = owned_by("cohorts", primary_key=True)
    product: Mapped[str]
    url: Mapped[str]
    lms_course_id: Mapped[str]
    encrypted_token: Mapped[bytes]
    items: Mapped[Json] = mapped_column(default=dict)
    """What the LMS offers to pull, by key."""
    chosen: Mapped[Json] = mapped_column(default=dict)
    """For each key that is pulled, whether it is homework or an exam."""
    every_hours: Mapped[float] = mapped_column(default=6.0)
    pulled_at: Mapped[datetime | None]

    cohort: Mapped[Cohort] = relationship()
