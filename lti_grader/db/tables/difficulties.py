"""Where a class gets stuck, counted ahead of time so that no page has to read every attempt."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy.orm import Mapped, mapped_column

from lti_grader.db.base import Base, RecordJson, now, owned_by
from lti_grader.messages import Message


class ExerciseTally(BaseModel):
    """One section's students on one exercise. ``scored`` of them have a test result."""

    exercise_id: int
    section: str
    tried: int = 0
    scored: int = 0
    solved: int = 0
    tries: int = 0


class ErrorTally(BaseModel):
    """One section's students who met one kind of error, and how many did on each exercise."""

    name: str
    explanation: Message
    section: str
    students: int
    by_exercise: dict[int, int]


class Tallies(BaseModel):
    version: int = 1
    exercises: list[ExerciseTally] = []
    errors: list[ErrorTally] = []


class Difficulties(Base):
    __tablename__ = "difficulties"

    cohort_id: Mapped[int] = owned_by("cohorts", primary_key=True)
    counted_at: Mapped[datetime] = mapped_column(default=now)
    tallies: Mapped[Tallies] = mapped_column(RecordJson(Tallies))
