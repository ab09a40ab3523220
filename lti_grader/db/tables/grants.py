"""Server-side sessions: what each launch allowed a browser to do."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, owned_by
from lti_grader.db.tables.courses import Member


class Grant(Base):
    """A browser's latest launch of one course."""

    __tablename__ = "grants"

    browser: Mapped[str] = mapped_column(primary_key=True)
    """A hash of the id in the browser's cookie."""
    course_id: Mapped[int] = owned_by("courses", primary_key=True)
    member_id: Mapped[int] = owned_by("members")
    role: Mapped[str]
    """The role of this launch: a teacher who switches to the student view launches as a test student."""
    locale: Mapped[str | None]
    expires_at: Mapped[datetime] = mapped_column(index=True)

    member: Mapped[Member] = relationship()
