"""A course's models, side by side."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.estimates import Purpose, TrainedModel


class ModelSummary(NamedTuple):
    id: int
    name: str
    created_at: datetime
    exam_title: str
    students: int
    error: float | None


def history(db: Session, course: Course, purpose: Purpose) -> list[ModelSummary]:
    """Newest first. Only two fields of each card are read, as a card grows with its class."""
    card = TrainedModel.cards[purpose.value]
    own = TrainedModel.id, TrainedModel.name, TrainedModel.created_at, TrainedModel.exam_title
    query = select(*own, card["students"].as_integer(), card["scores"])
    rows = db.execute(query.where(TrainedModel.course_id == course.id).order_by(TrainedModel.id.desc()))
    return [
        ModelSummary._make([*row[:-1], next((one["rmse"] for one in row[-1] if one["key"] == "model"), None)])
        for row in rows
    ]
