"""Whose marks an edit changes, found by working them out before and after it."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.marking.grading import AssignmentMark
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import is_held


class Points(NamedTuple):
    """A mark as the gradebook gets it."""

    points: float
    maximum: float
    held_until: datetime | None


class MarkChange(NamedTuple):
    """One student's mark before and after an edit. None stands for no mark."""

    assignment_id: int
    assignment_title: str
    member_id: int
    before: Points | None
    after: Points | None

    @property
    def gain(self) -> float | None:
        """The rise in the mark, as a share of full marks. None where a mark appears or goes."""
        if self.before is None or self.after is None:
            return None
        return round(self.after.points / self.after.maximum - self.before.points / self.before.maximum, 5)


class MarkComparison:
    """Notes the marks of an assignment, or of all a cohort's, and later says how they differ."""

    def __init__(
        self, db: Session, scope: Assignment | Cohort, member_ids: Collection[int] | None = None
    ) -> None:
        self._db, self._member_ids = db, member_ids
        of_cohort = select(Assignment).filter_by(cohort_id=scope.id).order_by(Assignment.id)
        assignments = db.scalars(of_cohort).all() if isinstance(scope, Cohort) else [scope]
        self._before = {assignment: self._points(assignment) for assignment in assignments}

    def changes(self) -> list[MarkChange]:
        self._db.flush()
        return [
            change
            for assignment, before in self._before.items()
            for change in _differences(assignment, before, self._points(assignment))
        ]

    def _points(self, assignment: Assignment) -> dict[int, Points]:
        if inspect(assignment).was_deleted:
            return {}
        return _in_points(assignment, marks_of(self._db, assignment, self._member_ids))


def between(
    assignment: Assignment, before: Mapping[int, AssignmentMark], after: Mapping[int, AssignmentMark]
) -> list[MarkChange]:
    """The changes from one set of marks to another, under the same full marks and hold."""
    return _differences(assignment, _in_points(assignment, before), _in_points(assignment, after))


def digest(changes: Sequence[MarkChange]) -> str:
    """A hash of these changes, so that confirming them never confirms others."""
    return hashlib.sha256(repr(changes).encode()).hexdigest()


def names(
    db: Session, changes: Sequence[MarkChange], naming: Callable[[Member], str] | None = None
) -> dict[int, str]:
    """The students' names, by member id."""
    members = db.scalars(select(Member).where(Member.id.in_({change.member_id for change in changes})))
    return {member.id: naming(member) if naming else member.label for member in members}


def _in_points(assignment: Assignment, marks: Mapping[int, AssignmentMark]) -> dict[int, Points]:
    maximum = float(assignment.maximum)
    held_until = assignment.held_until if is_held(assignment) else None
    return {
        member_id: Points(round(mark.score * maximum, 4), maximum, held_until)
        for member_id, mark in marks.items()
        if mark.score is not None
    }


def _differences(
    assignment: Assignment, before: Mapping[int, Points], after: Mapping[int, Points]
) -> list[MarkChange]:
    return [
        MarkChange(assignment.id, assignment.title, member_id, before.get(member_id), after.get(member_id))
        for member_id in sorted(before.keys() | after.keys())
        if before.get(member_id) != after.get(member_id)
    ]
