"""Changing a course's settings."""

from typing import Any

from sqlalchemy.orm import Session

from lti_grader.db.course_settings import SETTINGS, CourseSettings
from lti_grader.db.tables.courses import Course, Member
from lti_grader.messages import msg
from lti_grader.services import audit, changes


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
