"""Making an assignment an exam, and changing its rules."""

from datetime import datetime

from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.deadlines import Dates
from lti_grader.errors import UserError
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import editing, marks, timers
from lti_grader.services.assignments.rules import exam_rules_of


def check_change(db: Session, assignment: Assignment, rules: ExamRules | None) -> None:
    """Refuse rules that would change which work counts, once there is any."""
    before = exam_rules_of(assignment) if assignment.is_exam else None
    if _draw(rules) != _draw(before) and timers.is_under_way(db, assignment):
        if rules and before:
            raise UserError("Students have started, so the pools cannot change.")
        raise UserError("Students have started, so whether this is an exam cannot change.")


def set_rules(db: Session, assignment: Assignment, actor: Member | None, rules: ExamRules | None) -> None:
    """Set or remove an exam's rules. With no rules, it is an ordinary assignment."""
    before = exam_rules_of(assignment) if assignment.is_exam else None
    if rules == before:
        return
    check_change(db, assignment, rules)
    if rules is None:
        for timer in timers.of(db, assignment).values():
            db.delete(timer)
    assignment.exam_rules = rules.model_dump(mode="json") if rules else None
    # The trail is no place for the access code.
    event = msg("Changed the exam rules of %(assignment)s", assignment=assignment.title)
    minutes = [one and one.minutes for one in (before, rules)]
    audit.record(db, assignment.cohort.course_id, actor, event, minutes=minutes)
    marks.refresh_all(db, assignment)
    changes.exam_changed(db, assignment.id)
    changes.class_changed(db, assignment.cohort)


def _draw(rules: ExamRules | None) -> object:
    return rules and (rules.pools, rules.drawn_from_each)


def set_window(
    db: Session, assignment: Assignment, actor: Member, opens_at: datetime, closes_at: datetime
) -> None:
    """Set when an exam opens and closes. Sections keep their own dates."""
    sections = {
        row.section: Dates(row.opens_at, row.due_at, row.closes_at) for row in assignment.section_dates
    }
    editing.change(db, assignment, actor, sections, opens_at=opens_at, due_at=closes_at, closes_at=closes_at)
