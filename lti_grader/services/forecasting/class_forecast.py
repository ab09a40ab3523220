"""The latest assessment of a class as a whole."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy.orm import Session, joinedload, undefer

from lti_grader.assessment.results import ClassAssessment
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.estimates import (
    Purpose,
    StoredClassAssessment,
    TrainedModel,
)
from lti_grader.services import visibility
from lti_grader.services.forecasting.scales import GradeScale


class ClassForecast(NamedTuple):
    """The class as a whole, as last assessed."""

    model: TrainedModel | None
    summary: ClassAssessment
    assessed_at: datetime

    @property
    def scale(self) -> GradeScale | None:
        """The scale that the class was assessed on. None without a model."""
        card = self.summary.card
        return GradeScale(*card.scale, card.pass_mark) if card and self.model else None


def latest(db: Session, cohort: Cohort, purpose: Purpose = Purpose.FORECAST) -> ClassForecast | None:
    loading = [undefer(StoredClassAssessment.summary), joinedload(StoredClassAssessment.model)]
    stored = db.get(StoredClassAssessment, (cohort.id, purpose), options=loading)
    if stored is None:
        return None
    summary = ClassAssessment.model_validate(stored.summary)
    if visibility.sees_part_of_class(db):
        summary = summary.model_copy(update={"pass_rate": None, "warnings": ()})
    return ClassForecast(stored.model, summary, stored.assessed_at)
