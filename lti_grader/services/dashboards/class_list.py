"""Each student's progress and forecast, read in a fixed number of queries."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import and_, func, select
from sqlalchemy.orm import Session, aliased

from lti_grader.db.tables.courses import MEMBER_LABEL, Cohort, Member
from lti_grader.db.tables.estimates import (
    Purpose,
    StoredAssessment,
    TrendPoint,
)
from lti_grader.services.courses import concepts

TREND_SPAN = timedelta(days=14)


class StudentForecast(NamedTuple):
    """The staff's forecast for one student. Its figures are None until they have been assessed."""

    id: int
    name: str
    email: str | None
    section: str | None
    never_launched: bool
    may_be_staff: bool
    grade: float | None
    low: float | None
    high: float | None
    fail_chance: float | None
    absent_chance: float | None
    progress: float | None
    set: int | None
    due: int | None
    handed_in: int | None
    solved: int | None
    last_work_at: datetime | None
    flags: list[str] | None
    concepts: dict[str, float | None] | None
    earlier_grade: float | None
    earlier_progress: float | None

    @property
    def sit_and_fail_chance(self) -> float | None:
        return None if self.fail_chance is None else round(self.fail_chance - (self.absent_chance or 0), 4)

    @property
    def weakest_concept(self) -> str | None:
        """The student's weakest concept.

        None when none stands out, as when they have done everything or nothing.
        """
        levels = {key: level for key, level in (self.concepts or {}).items() if level is not None}
        if not levels or min(levels.values()) >= 1 or not max(levels.values()):
            return None
        return min(levels, key=levels.__getitem__)

    @property
    def grade_change(self) -> float | None:
        return None if self.grade is None or self.earlier_grade is None else self.grade - self.earlier_grade

    @property
    def progress_change(self) -> float | None:
        if self.progress is None or self.earlier_progress is None:
            return None
        return self.progress - self.earlier_progress


def sections(db: Session, cohort: Cohort) -> list[str]:
    query = select(Member.section).where(Member.studies_in(cohort.id), Member.section != "").distinct()
    return sorted(filter(None, db.scalars(query)))


def students(
    db: Session, cohort: Cohort, *, section: str | None = None, only: int | None = None
) -> list[StudentForecast]:
    chosen = (
        Member.studies_in(cohort.id)
        if only is None
        else and_(Member.cohort_id == cohort.id, Member.id == only)
    )
    forecast = and_(StoredAssessment.member_id == Member.id, StoredAssessment.purpose == Purpose.FORECAST)
    latest = db.scalar(select(func.max(StoredAssessment.as_of)).join(Member, forecast).where(chosen))
    point = aliased(TrendPoint)
    earlier_day = select(func.max(point.day)).where(point.member_id == Member.id)
    if latest:
        earlier_day = earlier_day.where(point.day <= (latest - TREND_SPAN).date())
    earlier = and_(
        TrendPoint.member_id == Member.id, TrendPoint.day == earlier_day.correlate(Member).scalar_subquery()
    )
    query = (
        select(Member.id, MEMBER_LABEL, Member.email, Member.section)
        .add_columns(and_(Member.user_id.is_not(None), Member.launched_at.is_(None)))
        .add_columns(Member.may_be_staff_in(cohort))
        .add_columns(
            StoredAssessment.grade,
            StoredAssessment.low,
            StoredAssessment.high,
            StoredAssessment.fail_chance,
            StoredAssessment.absent_chance,
        )
        .add_columns(StoredAssessment.progress, StoredAssessment.set, StoredAssessment.due)
        .add_columns(StoredAssessment.handed_in, StoredAssessment.solved, StoredAssessment.last_work_at)
        .add_columns(StoredAssessment.flags, StoredAssessment.concepts, TrendPoint.grade, TrendPoint.progress)
        .select_from(Member)
        .outerjoin(StoredAssessment, forecast)
        .outerjoin(TrendPoint, earlier)
        .where(chosen)
        .order_by(Member.id)
    )
    if section is not None:
        query = query.where(Member.section == section)
    found = list(map(StudentForecast._make, db.connection().execute(query)))
    if gone := concepts.dropped(cohort.course.settings):
        for levels in filter(None, (student.concepts for student in found)):
            for key in gone:
                levels.pop(key, None)
    return found
