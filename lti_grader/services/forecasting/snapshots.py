"""What a student reads of their estimate: the released snapshot, and how the gradebook's cell compares."""

from collections.abc import Collection, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.gradebook import Delivery, Grade
from lti_grader.db.tables.releases import Release, ReleasedGrade
from lti_grader.services.forecasting.scales import GradeScale
from lti_grader.services.gradebook import postings

MOST_REASONS = 5


class SnapshotPart(StrEnum):
    """A part of a snapshot whose change is worth a release."""

    GRADE = "grade"
    SCALE = "scale"
    RANGE = "range"
    REASONS = "reasons"


class Snapshot(NamedTuple):
    """Everything that a student reads about their estimate. The teacher's own grade has no range."""

    exam_title: str
    scale: GradeScale
    as_of: datetime
    grade: float
    low: float | None = None
    high: float | None = None
    reasons: Sequence[Any] = ()
    """Pairs of a sentence and its amount."""

    @property
    def overridden(self) -> bool:
        return self.low is None

    @property
    def prospect(self) -> str:
        """Where the pass mark lies: below the range, below the grade, within the range, or above it."""
        steps = {"safe": self.low, "likely": self.grade, "within_reach": self.high}
        return next(
            (name for name, mark in steps.items() if mark is not None and mark >= self.scale.pass_mark),
            "unlikely",
        )

    def parts(self) -> dict[SnapshotPart, object]:
        """Each part as it is printed. The date is none of them: an earlier date is still true."""
        if self.low is None or self.high is None:
            return {
                SnapshotPart.GRADE: (self.grade, "override"),
                SnapshotPart.SCALE: (self.exam_title, self.scale.maximum),
            }
        return {
            SnapshotPart.GRADE: self.grade,
            SnapshotPart.SCALE: (self.exam_title, self.scale),
            SnapshotPart.RANGE: (round(self.low, 1), round(self.high, 1), self.prospect),
            SnapshotPart.REASONS: self.reasons,
        }


class Cell(NamedTuple):
    """A student's cell in the estimates' column, as last seen."""

    edited: bool = False
    """Whether a teacher changed it in the LMS. It is then left alone."""
    edited_share: float | None = None
    """The teacher's grade, as a share of the column's maximum. None if they excused the student."""
    up_to_date: bool = True
    may_hold_estimate: bool = False


class StudentView(NamedTuple):
    """What a student's page says of their estimate. The staff's pages show this same record."""

    snapshot: Snapshot | None
    cell: Cell

    @property
    def grade(self) -> float | None:
        """The figure that the student reads, on the snapshot's scale."""
        if self.snapshot is None or not self.cell.edited:
            return self.snapshot and self.snapshot.grade
        share = self.cell.edited_share
        return None if share is None else round(share * self.snapshot.scale.maximum, 2)


def view_of(db: Session, student: Member) -> StudentView:
    cohort, only = student.cohort, [student.id]
    snapshot = current(db, cohort, only).get(student.id)
    return StudentView(snapshot, cells(db, cohort, only).get(student.id, Cell()))


def current(db: Session, cohort: Cohort, member_ids: Collection[int] | None = None) -> dict[int, Snapshot]:
    """The snapshots that are out, by member id."""
    query = (
        select(ReleasedGrade, Release)
        .join(Release)
        .where(Release.cohort_id == cohort.id, ReleasedGrade.is_current, ReleasedGrade.grade.is_not(None))
        .where(*among(ReleasedGrade.member_id, member_ids))
    )
    return {
        row.member_id: Snapshot(
            release.exam_title,
            GradeScale(release.minimum, release.maximum, release.pass_mark),
            row.as_of,
            row.grade,
            row.low,
            row.high,
            row.reasons,
        )
        for row, release in db.execute(query)
        if row.grade is not None
    }


def cells(db: Session, cohort: Cohort, member_ids: Collection[int] | None = None) -> dict[int, Cell]:
    """The cells that anything has been sent or owed to, by member id."""
    column = postings.find_column(db, cohort)
    if column is None:
        return {}
    grades = db.scalars(
        select(Grade).filter_by(column_id=column.id).where(*among(Grade.member_id, member_ids))
    )
    return {grade.member_id: Cell(up_to_date=False) if column.gone else _cell(grade) for grade in grades}


def _cell(grade: Grade) -> Cell:
    # An edit stands while a newer estimate waits its turn, unless the teacher chose to replace it.
    if grade.state == Delivery.KEPT or grade.lms_share not in (None, *grade.sent_shares):
        return Cell(edited=True, edited_share=grade.lms_share)
    return Cell(up_to_date=grade.state == Delivery.DELIVERED, may_hold_estimate=bool(grade.sent_shares))


def among(column: Any, member_ids: Collection[int] | None) -> list[ColumnElement[bool]]:
    """The conditions that limit a query to these members. None means everyone."""
    return [] if member_ids is None else [column.in_(member_ids)]
