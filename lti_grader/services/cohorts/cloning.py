"""Copying what a teacher set up, without anything that students did."""

import secrets
from datetime import datetime, timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import Base
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import BankComment
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.exams import Exam
from lti_grader.db.tables.markers import MarkingPlan
from lti_grader.marking.exam_rules import readable_code
from lti_grader.services import changes
from lti_grader.services.assignments import authoring

Row = TypeVar("Row", bound=Base)

_NOT_COPIED = {
    "id",
    "created_at",
    "import_id",
    "cohort_id",
    "assignment_id",
    "published",
    "timers_end_at",
    "make_ups_end_at",
    "assignees_read_at",
}


def clone_plan(db: Session, source: Cohort, target: Cohort, shift: timedelta) -> dict[int, Assignment]:
    """Copy the assignments, and the exams without marks. Returns the copies by their originals' ids."""
    zone = target.course.settings.zone
    taken = set(db.scalars(select(Exam.key).filter_by(cohort_id=target.id)))
    for exam in db.scalars(
        select(Exam).filter_by(cohort_id=source.id).where(Exam.key.not_in(taken)).order_by(Exam.id)
    ).all():
        copy = clone(exam, cohort_id=target.id, shown=False)
        _shift_exam(copy, shift, zone)
        db.add(copy)
    taken = set(db.scalars(select(Assignment.key).filter_by(cohort_id=target.id)))
    originals = select(Assignment).filter_by(cohort_id=source.id).where(Assignment.key.not_in(taken))
    return {
        one.id: clone_assignment(db, one, target, shift)
        for one in db.scalars(originals.order_by(Assignment.id)).all()
    }


def clone_assignment(
    db: Session, original: Assignment, cohort: Cohort, shift: timedelta, **changed: Any
) -> Assignment:
    copy = clone(original, cohort_id=cohort.id, **changed)
    copy.exercises = [clone(exercise) for exercise in original.exercises]
    copy.section_dates = [clone(dates) for dates in original.section_dates]
    shift_assignment(copy, shift, cohort.course.settings.zone)
    if original.exam_rules and original.exam_rules.get("access_code"):
        # Whoever sat the original knows its code.
        copy.exam_rules = original.exam_rules | {"access_code": readable_code(secrets.token_bytes())}
    db.add(copy)
    db.flush()
    if (plan := db.get(MarkingPlan, original.id)) and plan.hides_names:
        db.add(MarkingPlan(assignment_id=copy.id, hides_names=True))
    for source, target in zip(original.exercises, copy.exercises, strict=True):
        bank = db.scalars(select(BankComment).filter_by(exercise_id=source.id).order_by(BankComment.id))
        db.add_all([clone(comment, exercise_id=target.id) for comment in bank])
    if copy.is_exam:
        changes.exam_changed(db, copy.id)
    for exercise in copy.exercises:
        # Changes that waited for a regrade would keep the copy unavailable.
        if exercise.draft is not None:
            outbox.owe(db, authoring.CHECK, exercise.id)
    return copy


def shift_dates(db: Session, cohort: Cohort, shift: timedelta) -> None:
    """Move every date of a cohort's assignments and exams."""
    for assignment in db.scalars(select(Assignment).filter_by(cohort_id=cohort.id)):
        shift_assignment(assignment, shift, cohort.course.settings.zone)
    for exam in db.scalars(select(Exam).filter_by(cohort_id=cohort.id)):
        _shift_exam(exam, shift, cohort.course.settings.zone)


def _columns(row: Base) -> dict[str, Any]:
    names = (column.key for column in inspect(type(row)).column_attrs)
    return {name: getattr(row, name) for name in names if name not in _NOT_COPIED}


def clone(row: Row, **changed: Any) -> Row:
    return type(row)(**_columns(row) | changed)


def _shifted(moment: datetime, shift: timedelta, zone: ZoneInfo) -> datetime:
    """Move a date on the wall clock, so that 23:59 stays 23:59 across a change to summer time."""
    return moment.astimezone(zone) + shift


def _shift(row: Base, shift: timedelta, zone: ZoneInfo) -> None:
    for name, value in _columns(row).items():
        if isinstance(value, datetime):
            setattr(row, name, _shifted(value, shift, zone))


def shift_assignment(assignment: Assignment, shift: timedelta, zone: ZoneInfo) -> None:
    for row in (assignment, *assignment.section_dates):
        _shift(row, shift, zone)


def _shift_exam(exam: Exam, shift: timedelta, zone: ZoneInfo) -> None:
    _shift(exam, shift, zone)
    exam.held_at_by_section = {
        section: _shifted(datetime.fromisoformat(held_at), shift, zone).isoformat()
        for section, held_at in exam.held_at_by_section.items()
    }
