"""The LMS's activities that open the tool."""

from sqlalchemy.orm import Mapped, mapped_column

from lti_grader.db.base import Base, owned_by, refers_to


class ResourceLink(Base):
    """A resource link, and the assignment that it opens."""

    __tablename__ = "links"

    course_id: Mapped[int] = owned_by("courses", primary_key=True)
    link_id: Mapped[str] = mapped_column(primary_key=True)
    assignment_id: Mapped[int | None] = refers_to("assignments")
    token: Mapped[str] = mapped_column(default="")
    """The custom parameters that deep linking gave it. A duplicated activity repeats them."""
    title: Mapped[str] = mapped_column(default="")


class DeletedAssignment(Base):
    """The key of an assignment that was deleted. Activities in the LMS may still name it."""

    __tablename__ = "deleted_assignments"

    course_id: Mapped[int] = owned_by("courses", primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
