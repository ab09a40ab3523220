"""The scale on which a course's estimates are shown, whichever model makes them."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.db.tables.estimates import TrainedModel
from lti_grader.db.tables.exams import Exam

NEWEST_TERM_FIRST = Cohort.archived_at.is_not(None), Cohort.starts_at.desc().nulls_last(), Cohort.id.desc()


class GradeScale(NamedTuple):
    minimum: float
    maximum: float
    pass_mark: float

    @property
    def ends(self) -> tuple[float, float]:
        return self.minimum, self.maximum

    @property
    def span(self) -> float:
        return self.maximum - self.minimum


def for_exam(settings: CourseSettings, exam: Exam | TrainedModel) -> GradeScale:
    """The scale that the settings state, or else the exam's own."""
    low, high = (0.0, settings.scale_maximum) if settings.scale_maximum else (exam.minimum, exam.maximum)
    return GradeScale(low, high, round(low + settings.pass_share * (high - low), 8))


def for_model(db: Session, course: Course, model: TrainedModel) -> GradeScale:
    """The course's scale today. A reused model stands in for an exam that the course does not have yet."""
    sittings = select(Exam).join(Cohort).where(Cohort.course_id == course.id)
    newest = sittings.where(Exam.key == next(iter(model.target))).order_by(*NEWEST_TERM_FIRST).limit(1)
    return for_exam(course.settings, db.scalar(newest) or model)
