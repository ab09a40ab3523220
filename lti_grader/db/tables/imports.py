"""Imports, kept so that they can be previewed and undone, and the link to an LMS's own API."""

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


class ImportChange(Numbered):
    """A row that an import set, with what it held before. None stands for no row."""

    __tablename__ = "import_changes"

    import_id: Mapped[int] = owned_by("imports")
    member_id: Mapped[int | None] = owned_by("members")
    """The student concerned, whose erasure takes the old values along."""
    table_name: Mapped[str]
    row_key: Mapped[str]
    before: Mapped[Json | None]
    after: Mapped[Json | None]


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
    person: Mapped[str]
    """A hash of how the file names them."""
    member_id: Mapped[int | None] = owned_by("members")


class LmsLink(Base):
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
