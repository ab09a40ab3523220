"""Storing assessments as rows."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lti_grader.assessment.results import Assessment, ClassAssessment
from lti_grader.db.database import upsert
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, TrendPoint

Row = dict[str, Any]


class PurposeAssessments(NamedTuple):
    purpose: str
    assessed: ClassAssessment
    member_ids: Mapping[str, int]
    as_of: datetime


class AssessmentRows(NamedTuple):
    assessments: list[Row]
    trend: list[Row]


def rows(outcomes: list[PurposeAssessments], assessed_at: datetime) -> AssessmentRows:
    """Turn assessments into rows. Built apart from ``store``, so that no lock is held meanwhile."""
    assessments = [
        {
            **_point(outcome, one),
            "purpose": outcome.purpose,
            "assessed_at": assessed_at,
            "as_of": outcome.as_of,
            "fail_chance": one.risk and one.risk.fail_chance,
            "absent_chance": one.risk and one.risk.absent_chance,
            "set": one.set,
            "due": one.due,
            "handed_in": one.handed_in,
            "solved": one.solved,
            "last_work_at": one.last_work_at,
            "flags": list(one.flags),
            "concepts": {level.concept: level.level for level in one.concepts},
            "record": one.model_dump(mode="json"),
        }
        for outcome in outcomes
        for one in outcome.assessed.students
    ]
    return AssessmentRows(
        assessments, trend_rows(next(one for one in outcomes if one.purpose == Purpose.FORECAST))
    )


def trend_rows(outcome: PurposeAssessments) -> list[Row]:
    return [{**_point(outcome, one), "day": outcome.as_of.date()} for one in outcome.assessed.students]


def store(db: Session, made: AssessmentRows) -> None:
    _write(db, StoredAssessment, made.assessments)
    _write(db, TrendPoint, made.trend)


def has_trend(db: Session, cohort_id: int) -> bool:
    days = (
        select(func.min(TrendPoint.day), func.max(TrendPoint.day))
        .join(Member)
        .where(Member.cohort_id == cohort_id)
    )
    first, last = db.execute(days).one()
    return bool(first != last)


def replace_trend(db: Session, cohort_id: int, points: list[Row], *, before: date) -> None:
    members = select(Member.id).filter_by(cohort_id=cohort_id)
    db.execute(delete(TrendPoint).where(TrendPoint.member_id.in_(members), TrendPoint.day != before))
    _write(db, TrendPoint, [point for point in points if point["day"] < before])


def _point(outcome: PurposeAssessments, one: Assessment) -> Row:
    estimate = one.estimate
    return {
        "member_id": outcome.member_ids[one.student],
        "grade": estimate and estimate.grade,
        "low": estimate and estimate.low,
        "high": estimate and estimate.high,
        "progress": one.progress,
    }


def _write(db: Session, table: type[StoredAssessment] | type[TrendPoint], values: list[Row]) -> None:
    if values:
        insert, columns = upsert(db, table), table.__table__.columns
        replaced = {column.name: insert.excluded[column.name] for column in columns if not column.primary_key}
        keys = [column.name for column in columns if column.primary_key]
        db.connection().execute(insert.on_conflict_do_update(index_elements=keys, set_=replaced), values)
