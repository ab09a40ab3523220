"""What is set: assignments, their exercises, and their dates."""

from datetime import datetime, timedelta

from sqlalchemy import UniqueConstraint, false
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by, refers_to
from lti_grader.db.tables.courses import Cohort
from lti_grader.deadlines import deadline


class Assignment(Numbered):
    __tablename__ = "assignments"
    __table_args__ = (UniqueConstraint("cohort_id", "key"), {"sqlite_autoincrement": True})

    cohort_id: Mapped[int] = owned_by("cohorts", index=False)
    key: Mapped[str]
    """Its name in course folders and deep links; the same in every term and copy."""
    title: Mapped[str]
    position: Mapped[int] = mapped_column(default=0)
    statement: Mapped[str] = mapped_column(default="")
    opens_at: Mapped[datetime | None]
    due_at: Mapped[datetime | None]
    closes_at: Mapped[datetime | None]
    marks_held_until: Mapped[datetime | None]
    maximum: Mapped[float] = mapped_column(default=100)
    """Full marks, in the gradebook's points."""
    policy: Mapped[Json] = mapped_column(default=dict)
    exam_rules: Mapped[Json | None]
    """Set where it is an exam."""
    timers_end_at: Mapped[datetime | None]
    """When the exam's last timer runs out, or ran out."""
    make_ups_end_at: Mapped[datetime | None]
    """When the last make-up ends for which the exam's marks are held."""
    published: Mapped[bool] = mapped_column(default=False)
    """Whether the whole class may open it while it has no activity."""
    opens_untested: Mapped[bool] = mapped_column(default=False)
    """Whether the teacher chose to collect work that nothing marks."""
    assignees_read_at: Mapped[datetime | None]
    """When the LMS last said whom its activity is assigned to."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    import_id: Mapped[int | None] = refers_to("imports")

    cohort: Mapped[Cohort] = relationship()
    exercises: Mapped[list["Exercise"]] = relationship(
        back_populates="assignment",
        order_by="Exercise.position, Exercise.id",
        cascade="all, delete-orphan",
        passive_deletes=True,
    )
    section_dates: Mapped[list["SectionDates"]] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )

    @property
    def is_exam(self) -> bool:
        return self.exam_rules is not None

    @property
    def exam_ends_at(self) -> datetime | None:
        """When every section's window is over, and so is the extra time of those who are sitting it."""
        if not self.is_exam:
            return None
        ends = [self.due_at, self.closes_at, self.timers_end_at]
        ends += [end for row in self.section_dates for end in (row.due_at, row.closes_at)]
        return max((deadline(end) for end in ends if end), default=None)

    @property
    def held_for_class_until(self) -> datetime | None:
        """The teacher's date, but never before the hold that follows the class's sitting ends."""
        after_exam = self.exam_ends_at and self.exam_ends_at + self._hold_after_exam
        return max(filter(None, (self.marks_held_until, after_exam)), default=None)

    @property
    def held_until(self) -> datetime | None:
        """When students get their marks."""
        last_make_up = self.make_ups_end_at if self.is_exam else None
        after_make_ups = last_make_up and deadline(last_make_up) + self._hold_after_exam
        return max(filter(None, (self.held_for_class_until, after_make_ups)), default=None)

    @property
    def _hold_after_exam(self) -> timedelta:
        return timedelta(minutes=(self.exam_rules or {}).get("minutes_held", 0))


class Exercise(Numbered):
    __tablename__ = "exercises"
    __table_args__ = (UniqueConstraint("assignment_id", "key"), {"sqlite_autoincrement": True})

    assignment_id: Mapped[int] = owned_by("assignments", index=False)
    key: Mapped[str]
    title: Mapped[str] = mapped_column(default="")
    position: Mapped[int] = mapped_column(default=0)
    statement: Mapped[str] = mapped_column(default="")
    images: Mapped[Json] = mapped_column(default=dict, server_default="{}", deferred=True)
    """The statement's, as data URLs by name."""
    starter: Mapped[str] = mapped_column(default="")
    """The starter code's main file, which the criteria name."""
    other_starter_files: Mapped[Json] = mapped_column(default=dict, server_default="{}")
    """Text by file name."""
    concepts: Mapped[list[str]] = mapped_column(default=list)
    """Empty means that each file is tagged from the constructs it uses."""
    weight: Mapped[float] = mapped_column(default=1)
    criteria: Mapped[Json | None] = mapped_column(deferred=True)
    """What attempts are marked by."""
    revision: Mapped[int] = mapped_column(default=0)
    """Counts the changes to ``criteria``."""
    draft: Mapped[Json | None] = mapped_column(deferred=True)
    """Criteria that are being written. They take effect only once the references pass."""
    draft_check: Mapped[Json | None] = mapped_column(deferred=True)
    """How the references fared on the draft; None until they have run."""
    shared: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether the platform's other teachers may copy it."""
    import_id: Mapped[int | None] = refers_to("imports")

    assignment: Mapped[Assignment] = relationship(back_populates="exercises")

    @property
    def starter_text(self) -> str:
        """All of the starter code, which is not the student's work."""
        return "\n".join([*self.other_starter_files.values(), self.starter])


class ExerciseUpload(Numbered):
    """A file of exercises that waits for its teacher to confirm it."""

    __tablename__ = "exercise_uploads"
    __table_args__ = ({"sqlite_autoincrement": True},)

    cohort_id: Mapped[int] = owned_by("cohorts")
    name: Mapped[str]
    content: Mapped[bytes]
    uploaded_at: Mapped[datetime] = mapped_column(default=now)


class SectionDates(Base):
    __tablename__ = "section_dates"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    section: Mapped[str] = mapped_column(primary_key=True)
    opens_at: Mapped[datetime | None]
    due_at: Mapped[datetime | None]
    closes_at: Mapped[datetime | None]


class Accommodation(Base):
    """One student's own due date, extension or excusal."""

    __tablename__ = "accommodations"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    due_at: Mapped[datetime | None]
    """An extension, which only ever gives time."""
    has_lms_due_at: Mapped[bool] = mapped_column(default=False, server_default=false())
    lms_due_at: Mapped[datetime | None]
    """Where the LMS gives this student their own due date: that date, even an earlier one, or none."""
    excused: Mapped[bool] = mapped_column(default=False)
    lms_excused: Mapped[bool] = mapped_column(default=False, server_default=false())
    """What Canvas's API last showed."""
    extra_attempts: Mapped[int] = mapped_column(default=0)
    extra_minutes: Mapped[int] = mapped_column(default=0, server_default="0")
    """In an exam."""
    unassigned: Mapped[bool] = mapped_column(default=False)
    """The LMS does not assign the activity to them, and they have no work in it."""

    @hybrid_property
    def exempt(self) -> bool:
        """Whether no work is expected of them."""
        return self.excused | self.unassigned


class GroupMembership(Base):
    """A student's place in a pair or group. Those with the same code hand in together."""

    __tablename__ = "group_places"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    code: Mapped[str]
