"""A course's models, side by side."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.estimates import Purpose, TrainedModel
from lti_grader.services.forecasting.scales import GradeScale


class ModelSummary(NamedTuple):
    id: int
    name: str
    created_at: datetime
    exam_title: str
    students: int
    error: float | None
    """On the scale of the page, whatever the model was trained on."""


def history(db: Session, course: Course, purpose: Purpose, scale: GradeScale | None) -> list[ModelSummary]:
    """A summary of each model, newest first.

    Only two fields of each card are read, as a card grows with its class.
    """
    card = TrainedModel.cards[purpose.value]
    own = TrainedModel.id, TrainedModel.name, TrainedModel.created_at, TrainedModel.exam_title
    query = select(
        *own, card["students"].as_integer(), card["scores"], TrainedModel.maximum - TrainedModel.minimum
    )
    rows = db.execute(query.where(TrainedModel.course_id == course.id).order_by(TrainedModel.id.desc()))
    found, span = [], scale.span if scale else None
    for *fields, scores, own_span in rows:
        span = span or own_span
        error = next((one["rmse"] * span / own_span for one in scores if one["key"] == "model"), None)
        found.append(ModelSummary._make([*fields, error]))
    return found
