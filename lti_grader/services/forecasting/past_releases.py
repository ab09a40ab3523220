"""What an earlier release changed."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import MEMBER_LABEL, Cohort, Member
from lti_grader.db.tables.releases import Release, ReleasedGrade
from lti_grader.errors import NotFound


def find(db: Session, cohort: Cohort, release_id: int) -> Release:
    release = db.scalar(select(Release).filter_by(id=release_id, cohort_id=cohort.id))
    if release is None:
        raise NotFound("This course has no such release. Choose one from the history.")
    return release


def grades(db: Session, release: Release) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select(
        Member.id, MEMBER_LABEL.label("name"), Member.section, ReleasedGrade.grade, ReleasedGrade.low
    )
    query = query.add_columns(ReleasedGrade.high, ReleasedGrade.overridden, ReleasedGrade.is_current)
    return db.execute(query.join(ReleasedGrade).where(ReleasedGrade.release_id == release.id)).all()
