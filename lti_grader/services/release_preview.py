"""What a release would change, and for whom."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import and_, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.attempts import Credit
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import ClassStanding, Purpose, Standing, TrainedModel
from lti_grader.db.tables.releases import Override, Release, ReleasedGrade
from lti_grader.services import untested
from lti_grader.services.insight.class_list import MEMBER_LABEL

DIGITS = 2


class Line(NamedTuple):
    member_id: int
    name: str
    section: str | None
    before: float | None
    """The grade that the student has now."""
    grade: float | None
    low: float | None
    high: float | None
    overridden: bool
    as_of: datetime
    changed: bool

    @property
    def move(self) -> float | None:
        return None if self.grade is None or self.before is None else self.grade - self.before

    @property
    def width(self) -> float | None:
        return None if self.low is None or self.high is None else self.high - self.low


@dataclass(frozen=True)
class Preview:
    model: TrainedModel | None
    lines: list[Line]
    """Changes first, and among them large moves and wide intervals."""

    @property
    def changes(self) -> list[Line]:
        return [line for line in self.lines if line.changed]

    @property
    def token(self) -> str:
        """Names these very grades, so that a release sends only what was previewed."""
        grades = sorted((line.member_id, line.grade) for line in self.changes)
        return hashlib.sha256(repr((self.model and self.model.id, grades)).encode()).hexdigest()[:24]


def preview(db: Session, cohort: Cohort, member_ids: Collection[int] | None = None) -> Preview:
    standing = db.get(ClassStanding, (cohort.id, Purpose.RELEASABLE))
    model = standing.model if standing else None
    if model is None or (model.all_evidence and not cohort.course.settings.release_all_evidence):
        return Preview(None, [])
    query = (
        select(Member.id, MEMBER_LABEL.label("name"), Member.section)
        .add_columns(Standing.as_of, Standing.grade, Standing.low, Standing.high)
        .add_columns((Override.grade * model.maximum / Override.maximum).label("own"))
        .add_columns(ReleasedGrade.grade.label("before"), ReleasedGrade.overridden)
        .add_columns(Release.exam_title, Release.maximum)
        .join(Standing, and_(Standing.member_id == Member.id, Standing.purpose == Purpose.RELEASABLE))
        .outerjoin(Override, Override.member_id == Member.id)
        .outerjoin(ReleasedGrade, and_(ReleasedGrade.member_id == Member.id, ReleasedGrade.is_current))
        .outerjoin(Release, Release.id == ReleasedGrade.release_id)
        .where(Member.studies_in(cohort.id))
    )
    waiting = set(
        db.scalars(select(Credit.member_id).where(Credit.attempt_id.in_(untested.attempts(cohort.id))))
    )
    lines = []
    for row in db.execute(query if member_ids is None else query.where(Member.id.in_(member_ids))):
        overridden = row.own is not None
        grade, low, high = map(
            _rounded, (row.own, None, None) if overridden else (row.grade, row.low, row.high)
        )
        same_meaning = (row.overridden, row.exam_title, row.maximum) == (
            overridden,
            model.exam_title,
            model.maximum,
        )
        changed = grade != row.before or (grade is not None and not same_meaning)
        # Until its tests have run, work that was handed in would count as missing.
        changed &= overridden or row.id not in waiting
        before = None if row.before is None else row.before * model.maximum / row.maximum
        lines.append(
            Line(
                row.id,
                row.name,
                row.section,
                before,
                grade,
                low,
                high,
                overridden,
                row.as_of,
                changed,
            )
        )
    return Preview(model, sorted(lines, key=_most_in_need_of_a_look))


def _rounded(grade: float | None) -> float | None:
    return None if grade is None else round(grade, DIGITS)


def _most_in_need_of_a_look(line: Line) -> tuple[bool, bool, float, str]:
    return not line.changed, line.grade is not None, -abs(line.move or 0) - (line.width or 0) / 2, line.name
