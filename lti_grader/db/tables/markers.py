"""How an assignment's marking is shared among staff."""

from sqlalchemy.orm import Mapped, mapped_column

from lti_grader.db.base import Base, Json, owned_by, refers_to


class MarkingPlan(Base):
    __tablename__ = "marking_plans"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    hides_names: Mapped[bool] = mapped_column(default=False)
    marker_by_section: Mapped[Json] = mapped_column(default=dict)
    """The teacher's choice, as member ids. Empty when the work is shared evenly."""


class Allocation(Base):
    """Who marks one student's work on an assignment."""

    __tablename__ = "allocations"

    assignment_id: Mapped[int] = owned_by("assignments", primary_key=True)
    member_id: Mapped[int] = owned_by("members", primary_key=True, index=True)
    marker_id: Mapped[int | None] = refers_to("members")
