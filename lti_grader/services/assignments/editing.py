"""Setting assignments and their exercises, and the exceptions made for one student."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise, SectionDates
from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.timers import Timer
from lti_grader.db.tables.workspace import Draft
from lti_grader.deadlines import Dates
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import deletion, make_ups, marks, timers
from lti_grader.services.assignments.rules import dates_for, exam_rules_of


def create(
    db: Session, cohort: Cohort, title: str, *, due_at: datetime | None = None, maximum: float = 100
) -> Assignment:
    """Create an assignment with one exercise and no criteria: it collects work, and gives no mark."""
    last = db.scalar(select(func.max(Assignment.position)).filter_by(cohort_id=cohort.id)) or 0
    assignment = Assignment(
        cohort=cohort,
        key=secrets.token_hex(6),
        title=title,
        position=last + 1,
        due_at=due_at,
        maximum=maximum,
        exercises=[Exercise(key="1")],
    )
    db.add(assignment)
    db.flush()
    return assignment


def change(
    db: Session, assignment: Assignment, actor: Member | None, by_section: Mapping[str, Dates], **columns: Any
) -> None:
    """Save the assignment's columns and its dates by section, then redo the marks that rest on them."""
    changed = _assign(assignment, columns)
    wanted = {section: dates for section, dates in by_section.items() if any(dates)}
    before = {row.section: Dates(row.opens_at, row.due_at, row.closes_at) for row in assignment.section_dates}
    if wanted != before:
        changed["sections"] = [
            {name: own._asdict() for name, own in dates.items()} for dates in (before, wanted)
        ]
        assignment.section_dates = [
            SectionDates(section=name, **own._asdict()) for name, own in wanted.items()
        ]
    if changed:
        event = msg("Changed the assignment %(assignment)s", assignment=assignment.title)
        audit.record(db, assignment.cohort.course_id, actor, event, **changed)
        marks.refresh_all(db, assignment)
        changes.class_changed(db, assignment.cohort)


def _assign(row: object, columns: Mapping[str, Any]) -> dict[str, Any]:
    """Set the columns, and return those that changed as before and after, for the audit trail."""
    changed = {}
    for name, value in columns.items():
        if (before := getattr(row, name)) != value:
            changed[name] = [one[:200] if isinstance(one, str) else one for one in (before, value)]
            setattr(row, name, value)
    return changed


def remove(db: Session, row: Assignment | Exercise, actor: Member) -> None:
    """Delete an assignment or an exercise, unless that would delete anyone's work."""
    assignment = row if isinstance(row, Assignment) else row.assignment
    exercise_ids = [one.id for one in assignment.exercises] if row is assignment else [row.id]
    if db.scalar(select(exists().where(Attempt.exercise_id.in_(exercise_ids)))):
        raise UserError("Work has been handed in for this, so it cannot be deleted.")
    sitting = select(Timer.member_id).filter_by(assignment_id=assignment.id, stopped_at=None)
    if db.scalar(select(exists().where(Draft.exercise_id.in_(exercise_ids), Draft.member_id.in_(sitting)))):
        raise UserError("Students are writing their answers to this, so it cannot be deleted.")
    if row is not assignment and len(assignment.exercises) == 1:
        raise UserError("An assignment needs at least one exercise.")
    audit.record(db, assignment.cohort.course_id, actor, msg("Deleted %(title)s", title=row.title or row.key))
    marks.refresh_all(db, assignment)
    changes.class_changed(db, assignment.cohort)
    if isinstance(row, Exercise):
        assignment.exercises.remove(row)
        if assignment.is_exam:
            assignment.exam_rules = exam_rules_of(assignment).without(row.key).model_dump(mode="json")
    else:
        deletion.prepare(db, row)
        db.delete(row)


def takes_new_exercises(db: Session, assignment: Assignment) -> bool:
    """In an exam, one would count as a zero for those who have finished."""
    return not (assignment.is_exam and timers.is_under_way(db, assignment))


def check_new_exercise(db: Session, assignment: Assignment) -> None:
    if not takes_new_exercises(db, assignment):
        raise UserError("Students have started this exam, so no exercise can be added.")


def add_exercise(db: Session, assignment: Assignment) -> Exercise:
    check_new_exercise(db, assignment)
    keys = {exercise.key for exercise in assignment.exercises}
    key = next(str(number) for number in range(len(keys) + 1, 2 * len(keys) + 2) if str(number) not in keys)
    position = max((exercise.position for exercise in assignment.exercises), default=0) + 1
    assignment.exercises.append(exercise := Exercise(key=key, position=position))
    db.flush()
    return exercise


def move_exercise(db: Session, exercise: Exercise, place: int) -> None:
    """Move an exercise within its assignment. ``place`` counts from 1."""
    ordered = [other for other in exercise.assignment.exercises if other is not exercise]
    ordered.insert(place - 1, exercise)
    for position, one in enumerate(ordered):
        one.position = position


def change_exercise(db: Session, exercise: Exercise, actor: Member | None, **columns: Any) -> None:
    assignment = exercise.assignment
    if not (changed := _assign(exercise, columns)):
        return
    if "starter" in changed or "other_starter_files" in changed:
        handed_in = select(Attempt.id).filter_by(exercise_id=exercise.id)
        db.execute(update(File).where(File.attempt_id.in_(handed_in)).values(metrics_version=0))
        changes.files_added(db, assignment.cohort_id)
    if "concepts" in changed:
        changes.class_changed(db, assignment.cohort)
    marks.refresh_all(db, assignment)
    changed.pop("images", None)  # The statement names them, and the trail has no room for them.
    event = msg("Changed an exercise of %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event, **changed)


def accommodate(
    db: Session, assignment: Assignment, member: Member, actor: Member | None, **columns: Any
) -> None:
    """Set a student's ``due_at``, ``excused`` or ``extra_attempts``."""
    accommodate_all(db, assignment, [member], actor, **columns)


def accommodate_all(
    db: Session, assignment: Assignment, members: Sequence[Member], actor: Member | None, **columns: Any
) -> int:
    """Set the same for several students, and return for how many that is a change."""
    ids = [member.id for member in members]
    query = (
        select(Accommodation).filter_by(assignment_id=assignment.id).where(Accommodation.member_id.in_(ids))
    )
    rows = {row.member_id: row for row in db.scalars(query)}
    for member_id in set(ids) - rows.keys():
        rows[member_id] = Accommodation(assignment_id=assignment.id, member_id=member_id)
        db.add(rows[member_id])
    db.flush()
    event, moved = msg("Changed a student's terms for %(assignment)s", assignment=assignment.title), []
    for member_id, row in rows.items():
        if changed := _assign(row, columns):
            audit.record(db, assignment.cohort.course_id, actor, event, member_id=member_id, **changed)
            moved.append(member_id)
    if moved:
        make_ups.update_hold(db, assignment)
        marks.refresh(db, assignment, moved)
        changes.students_changed(db, assignment.cohort, moved)
    return len(moved)


def check_extension(db: Session, assignment: Assignment, member: Member) -> None:
    """Refuse the student's extension if it gives them no time."""
    own = db.get_one(Accommodation, (assignment.id, member.id))
    if own.due_at and timers.stopped(db, assignment, [member.id]):
        raise UserError("This student's exam is over. To open it again, give them time on Watch the exam.")
    dates = dates_for(assignment, member.section, own)
    if own.due_at is None or own.due_at in (dates.due_at, dates.closes_at):
        return
    if dates.expected_by is None:
        raise UserError("This student has no deadline, so there is none to extend.")
    raise UserError("An extension only gives time. Choose a date after this student's deadline.")
