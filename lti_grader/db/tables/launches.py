"""Which student has opened which assignment's activity."""

from datetime import datetime

from sqlalchemy.orm import Mapped

from lti_grader.db.base import Base, owned_by


class ActivityLaunch(Base):
    """A student's latest launch of an assignment's activity."""

    __tablename__ = "activity_launches"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    at: Mapped[datetime]
    open_until: Mapped[datetime]
    """Until when it shows the task and takes work."""
