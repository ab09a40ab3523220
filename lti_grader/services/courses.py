"""A course's settings, and look-ups that cannot leave its cohort."""

from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session, contains_eager, joinedload

from lti_grader.db.course_settings import SETTINGS, CourseSettings
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam
from lti_grader.errors import NotFound
from lti_grader.messages import msg
from lti_grader.services import audit, changes, visibility

Row = TypeVar("Row", Member, Assignment, Exercise, Attempt, Exam)


def get(db: Session, cohort: Cohort, table: type[Row], row_id: int) -> Row:
    """The cohort's row with this id. Another course's, or a hidden one, looks like none at all."""
    with visibility.filtered(db):
        row = db.scalar(_within_cohort(table), {"row_id": row_id, "cohort_id": cohort.id})
    if row is None:
        raise NotFound("This course has nothing at that address. Go back to the course and try again.")
    return row


@cache
def _within_cohort(table: type[Row]) -> Select[Row]:
    """Built once, since most requests need it. What it joins is loaded too."""
    query = select(table).where(table.id == bindparam("row_id"))
    if table is Attempt:
        query = query.join(Exercise).join(Assignment)
        query = query.options(contains_eager(Attempt.exercise).contains_eager(Exercise.assignment))
        query = query.options(joinedload(Attempt.result), joinedload(Attempt.review))
    elif table is Exercise:
        query = query.join(Assignment).options(contains_eager(Exercise.assignment))
    return query.filter_by(cohort_id=bindparam("cohort_id"))


def configure(db: Session, course: Course, actor: Member | None, **wanted: Any) -> list[str]:
    """Change some settings, record who did, and redo what rests on them. Returns the names that changed."""
    before = course.settings.model_dump(mode="json")
    course.settings = CourseSettings.model_validate(before | wanted)
    after = course.settings.model_dump(mode="json")
    changed = [name for name in after if repr(after[name]) != repr(before[name])]
    for name in changed:
        event = msg("Changed the setting “%(name)s”", name=SETTINGS[name].label)
        audit.record(db, course.id, actor, event, before=before[name], after=after[name])
    if any(SETTINGS[name].rewrites_comments for name in changed):
        changes.wording_changed(db, course.cohort)
    if any(SETTINGS[name].retrains for name in changed):
        changes.marks_changed(db, course.cohort)
    elif changed:
        changes.class_changed(db, course.cohort)
    return changed
