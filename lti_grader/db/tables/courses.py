"""Courses, their cohorts, and the people in them."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, Index, UniqueConstraint, and_, column, exists, false, func, table, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, RecordJson, now, owned_by, refers_to
from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.platforms import Platform


class Role(StrEnum):
    TEACHER = "teacher"
    ASSISTANT = "assistant"
    STUDENT = "student"
    TEST_STUDENT = "test_student"
    OBSERVER = "observer"


class Course(Numbered):
    __tablename__ = "courses"
    __table_args__ = (
        UniqueConstraint("platform_id", "deployment_id", "context_id"),
        {"sqlite_autoincrement": True},
    )

    platform_id: Mapped[int] = owned_by("platforms", index=False)
    deployment_id: Mapped[str] = mapped_column(default="")
    """Empty on platforms whose context ids are unique across deployments."""
    context_id: Mapped[str]
    title: Mapped[str]
    settings: Mapped[CourseSettings] = mapped_column(RecordJson(CourseSettings), default=CourseSettings)
    locale: Mapped[str | None]
    """That of the latest launch by a teacher."""
    lineitems_url: Mapped[str | None]
    grade_scopes: Mapped[list[str] | None]
    """What its launches offer of the grade service."""
    memberships_url: Mapped[str | None]
    roster_synced_at: Mapped[datetime | None]
    copied_from_id: Mapped[int | None] = refers_to("courses")
    awaiting_copy_of_id: Mapped[int | None] = refers_to("courses")
    """The course that launches call its original, until someone with a right to that one agrees."""
    group_names: Mapped[Json] = mapped_column(default=dict, server_default="{}")
    """Moodle's groups by id. Only its web services give their names."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    platform: Mapped[Platform] = relationship()
    cohort: Mapped["Cohort"] = relationship(
        primaryjoin="and_(Course.id == Cohort.course_id, Cohort.archived_at.is_(None))", viewonly=True
    )
    """This term's cohort."""


class Cohort(Numbered):
    """One term's class, with its own members, assignments and exams."""

    __tablename__ = "cohorts"
    __table_args__ = (
        Index(
            "one_current_cohort",
            "course_id",
            unique=True,
            sqlite_where=text("archived_at IS NULL"),
            postgresql_where=text("archived_at IS NULL"),
        ),
        Index(
            "one_past_cohort_per_name",
            "course_id",
            "name",
            unique=True,
            sqlite_where=text("archived_at IS NOT NULL"),
            postgresql_where=text("archived_at IS NOT NULL"),
        ),
        {"sqlite_autoincrement": True},
    )

    course_id: Mapped[int] = owned_by("courses")
    name: Mapped[str] = mapped_column(default="")
    starts_at: Mapped[datetime | None]
    archived_at: Mapped[datetime | None]

    course: Mapped[Course] = relationship()


class Member(Numbered):
    """A person in a cohort. Imported students may have no LMS identity."""

    __tablename__ = "members"
    __table_args__ = (
        UniqueConstraint("cohort_id", "key"),
        UniqueConstraint("cohort_id", "user_id"),
        {"sqlite_autoincrement": True},
    )

    cohort_id: Mapped[int] = owned_by("cohorts", index=False)
    key: Mapped[str]
    """The student's id in models and course folders. It never changes, since it decides the fold."""
    role: Mapped[str] = mapped_column(default=Role.STUDENT)
    role_fixed: Mapped[bool] = mapped_column(default=False)
    """Whether a teacher chose the role, where the LMS cannot tell."""
    roster_role: Mapped[str | None]
    """The role in the LMS's latest roster, if it lists them."""
    user_id: Mapped[str | None]
    """The LTI ``sub``."""
    lms_id: Mapped[str | None]
    """The LMS's own user id, as in its API and archives."""
    id_number: Mapped[str | None]
    username: Mapped[str | None]
    name: Mapped[str] = mapped_column(default="")
    email: Mapped[str | None]
    section: Mapped[str | None]
    lms_section: Mapped[str | None]
    """The section that their latest launch named."""
    lms_groups: Mapped[list[str] | None]
    """Every Canvas section or Moodle group that they are in. None until the LMS has said."""
    limited_in_lms: Mapped[bool | None]
    """Whether the LMS confines them to their own sections. None where it does not say."""
    sees_whole_class: Mapped[bool] = mapped_column(default=False)
    """A teacher's word on an assistant, where the LMS does not say."""
    extra_time_percent: Mapped[int] = mapped_column(default=0, server_default="0")
    """A standing allowance, in every exam."""
    first_seen_at: Mapped[datetime] = mapped_column(default=now)
    joined_at: Mapped[datetime | None]
    """Set only for late joiners: work due before this is not expected of them."""
    left_at: Mapped[datetime | None]
    launched_at: Mapped[datetime | None]
    changed_at: Mapped[datetime | None]
    """When their evidence changed, until they are assessed again."""
    import_id: Mapped[int | None] = refers_to("imports")

    cohort: Mapped[Cohort] = relationship()

    @property
    def label(self) -> str:
        return self.name or self.email or self.id_number or self.key

    @classmethod
    def studies_in(cls, cohort_id: int) -> ColumnElement[bool]:
        """The SQL condition for a cohort's current students: no staff, no test student, nobody who left."""
        return and_(cls.cohort_id == cohort_id, cls.role == Role.STUDENT, cls.left_at.is_(None))

    @classmethod
    def may_be_staff_in(cls, cohort: Cohort) -> ColumnElement[bool]:
        """The SQL condition for students who may really be staff.

        Moodle's roster calls a non-editing teacher a learner, and only a launch tells them apart.
        """
        if cohort.course.platform.product != "moodle":
            return false()
        credits = table("credits", column("member_id"))
        return and_(
            cls.studies_in(cohort.id),
            cls.roster_role.is_not(None),
            cls.launched_at.is_(None),
            ~cls.role_fixed,
            ~exists().where(credits.c.member_id == cls.id),
        )


class RosterExclusion(Base):
    """Someone whom the LMS still lists, but whom its roster must not add: erased, or of last term's class."""

    __tablename__ = "roster_exclusions"

    course_id: Mapped[int] = owned_by("courses", primary_key=True)
    person: Mapped[str] = mapped_column(primary_key=True)
    """A hash of their LTI ``sub``."""


MEMBER_LABEL = func.coalesce(
    *(func.nullif(text, "") for text in (Member.name, Member.email, Member.id_number)), Member.key
)
"""What a member is called in lists, as SQL."""
