"""Where each student of a class stands, read in a fixed number of queries."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import and_, func, select
from sqlalchemy.orm import Session, aliased, joinedload, undefer

from lti_grader.assessment.results import ClassAssessment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import ClassStanding, Purpose, Standing, TrainedModel, TrendPoint
from lti_grader.services import concepts, visibility
from lti_grader.services.scales import GradeScale

TREND_SPAN = timedelta(days=14)
MEMBER_LABEL = func.coalesce(
    *(func.nullif(text, "") for text in (Member.name, Member.email, Member.id_number)), Member.key
)


class Student(NamedTuple):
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
        """None when no concept stands out, as with someone who has done everything or nothing."""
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


class Outlook(NamedTuple):
    """The class as a whole, as last assessed."""

    model: TrainedModel | None
    summary: ClassAssessment
    assessed_at: datetime

    @property
    def scale(self) -> GradeScale | None:
        """The scale that the class was assessed on. None without a model."""
        card = self.summary.card
        return GradeScale(*card.scale, card.pass_mark) if card and self.model else None


def outlook(db: Session, cohort: Cohort, purpose: Purpose = Purpose.FORECAST) -> Outlook | None:
    loading = [undefer(ClassStanding.summary), joinedload(ClassStanding.model)]
    standing = db.get(ClassStanding, (cohort.id, purpose), options=loading)
    if standing is None:
        return None
    summary = ClassAssessment.model_validate(standing.summary)
    if visibility.sees_part_of_class(db):
        summary = summary.model_copy(update={"pass_rate": None, "warnings": ()})
    return Outlook(standing.model, summary, standing.assessed_at)


def sections(db: Session, cohort: Cohort) -> list[str]:
    query = select(Member.section).where(Member.studies_in(cohort.id), Member.section != "").distinct()
    return sorted(filter(None, db.scalars(query)))


def students(
    db: Session, cohort: Cohort, *, section: str | None = None, only: int | None = None
) -> list[Student]:
    chosen = (
        Member.studies_in(cohort.id)
        if only is None
        else and_(Member.cohort_id == cohort.id, Member.id == only)
    )
    forecast = and_(Standing.member_id == Member.id, Standing.purpose == Purpose.FORECAST)
    latest = db.scalar(select(func.max(Standing.as_of)).join(Member, forecast).where(chosen))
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
            Standing.grade, Standing.low, Standing.high, Standing.fail_chance, Standing.absent_chance
        )
        .add_columns(Standing.progress, Standing.set, Standing.due)
        .add_columns(Standing.handed_in, Standing.solved, Standing.last_work_at)
        .add_columns(Standing.flags, Standing.concepts, TrendPoint.grade, TrendPoint.progress)
        .select_from(Member)
        .outerjoin(Standing, forecast)
        .outerjoin(TrendPoint, earlier)
        .where(chosen)
        .order_by(Member.id)
    )
    if section is not None:
        query = query.where(Member.section == section)
    found = list(map(Student._make, db.connection().execute(query)))
    if gone := concepts.dropped(cohort.course.settings):
        for levels in filter(None, (student.concepts for student in found)):
            for key in gone:
                levels.pop(key, None)
    return found
