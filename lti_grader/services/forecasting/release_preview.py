"""What a release would change, and for whom."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import and_, select
from sqlalchemy.orm import Session

from lti_grader.db.base import Json
from lti_grader.db.tables.attempts import Credit
from lti_grader.db.tables.courses import MEMBER_LABEL, Cohort, Member
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, TrainedModel
from lti_grader.db.tables.releases import Override
from lti_grader.services.assignments import untested
from lti_grader.services.forecasting import class_forecast, snapshots
from lti_grader.services.forecasting.scales import GradeScale
from lti_grader.services.forecasting.snapshots import MOST_REASONS, Cell, Snapshot, SnapshotPart, StudentView

DIGITS = 2


@dataclass(frozen=True)
class ProposedEstimate:
    """What one student reads now, and would read after the release."""

    member_id: int
    name: str
    section: str | None
    as_of: datetime
    now: StudentView
    after: StudentView
    awaits_tests: bool
    """Until its tests have run, work that was handed in would count as missing, so the release skips them."""

    @cached_property
    def differences(self) -> list[SnapshotPart]:
        old, new = (view.snapshot.parts() if view.snapshot else {} for view in (self.now, self.after))
        return [part for part in SnapshotPart if old.get(part) != new.get(part)]

    @property
    def changed(self) -> bool:
        return bool(self.differences) and not self.awaits_tests

    @property
    def before(self) -> float | None:
        """The grade that the student reads now, on the new scale."""
        old, new, grade = self.now.snapshot, self.after.snapshot, self.now.grade
        return grade * new.scale.maximum / old.scale.maximum if old and new and grade is not None else grade

    @property
    def grade(self) -> float | None:
        return self.after.grade

    @property
    def move(self) -> float | None:
        return None if self.grade is None or self.before is None else self.grade - self.before

    @property
    def low(self) -> float | None:
        return self.after.snapshot.low if self.after.snapshot and not self.after.cell.edited else None

    @property
    def high(self) -> float | None:
        return self.after.snapshot.high if self.after.snapshot and not self.after.cell.edited else None

    @property
    def width(self) -> float | None:
        return None if self.low is None or self.high is None else self.high - self.low


@dataclass(frozen=True)
class ReleasePreview:
    model: TrainedModel | None = None
    scale: GradeScale | None = None
    students: Sequence[ProposedEstimate] = ()
    """Changes first, and among them large moves and wide intervals."""

    @property
    def changes(self) -> list[ProposedEstimate]:
        return [student for student in self.students if student.changed]

    @property
    def token(self) -> str:
        """A hash of all that these students would read, so that a release sends only what was previewed."""
        read = {one.member_id: one.after.snapshot and one.after.snapshot.parts() for one in self.changes}
        return hashlib.sha256(repr(sorted(read.items())).encode()).hexdigest()[:24]


def preview(db: Session, cohort: Cohort, member_ids: Collection[int] | None = None) -> ReleasePreview:
    outlook = class_forecast.latest(db, cohort, Purpose.RELEASABLE)
    model, scale = (outlook.model, outlook.scale) if outlook else (None, None)
    if not (model and scale) or (model.all_evidence and not cohort.course.settings.release_all_evidence):
        return ReleasePreview()
    query = (
        select(Member.id, MEMBER_LABEL.label("name"), Member.section)
        .add_columns(
            StoredAssessment.as_of, StoredAssessment.grade, StoredAssessment.low, StoredAssessment.high
        )
        .add_columns(StoredAssessment.record["estimate"]["reasons"].label("reasons"))
        .add_columns((Override.grade * scale.maximum / Override.maximum).label("override"))
        .join(
            StoredAssessment,
            and_(StoredAssessment.member_id == Member.id, StoredAssessment.purpose == Purpose.RELEASABLE),
        )
        .outerjoin(Override, Override.member_id == Member.id)
        .where(Member.studies_in(cohort.id), *snapshots.among(Member.id, member_ids))
    )
    untested_authors = select(Credit.member_id).where(Credit.attempt_id.in_(untested.attempts(cohort.id)))
    waiting = set(db.scalars(untested_authors))
    current, cells = snapshots.current(db, cohort, member_ids), snapshots.cells(db, cohort, member_ids)
    students = []
    for row in db.execute(query):
        proposed = None
        if row.override is not None:
            proposed = Snapshot(model.exam_title, scale, row.as_of, round(row.override, DIGITS))
        elif row.grade is not None:
            grade, low, high = (round(mark, DIGITS) for mark in (row.grade, row.low, row.high))
            proposed = Snapshot(model.exam_title, scale, row.as_of, grade, low, high, _main(row.reasons))
        cell = cells.get(row.id, Cell())
        now, after = (
            StudentView(current.get(row.id), cell),
            StudentView(proposed, cell._replace(up_to_date=True)),
        )
        awaits_tests = row.id in waiting and row.override is None
        students.append(ProposedEstimate(row.id, row.name, row.section, row.as_of, now, after, awaits_tests))
    return ReleasePreview(model, scale, sorted(students, key=_most_in_need_of_a_look))


def _main(reasons: list[Json]) -> list[Any]:
    """The largest reasons about the student's own work: not the starting point, nor the remainder."""
    own = [one for one in reasons if one["features"] and not one["staff_only"] and round(one["amount"], 1)]
    own.sort(key=lambda one: -abs(one["amount"]))
    return [[one["sentence"], round(one["amount"], 1)] for one in own[:MOST_REASONS]]


def _most_in_need_of_a_look(one: ProposedEstimate) -> tuple[bool, bool, float, str]:
    return not one.changed, one.grade is not None, -abs(one.move or 0) - (one.width or 0) / 2, one.name
