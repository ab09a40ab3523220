"""Extensions and excusals for many students at once."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.services.assignments import editing
from lti_grader.services.assignments.rules import accommodations, dates_for


def extend(
    db: Session, assignment: Assignment, students: Sequence[Member], actor: Member, until: datetime
) -> int:
    """Extend the deadline of those to whom that gives time, and return how many they are."""
    own = accommodations(db, assignment)
    gaining = [
        one
        for one in students
        if (deadline := dates_for(assignment, one.section, own.get(one.id)).expected_by) and deadline < until
    ]
    return editing.accommodate_all(db, assignment, gaining, actor, due_at=until)


def students(db: Session, assignment: Assignment) -> list[Member]:
    """The class, by name."""
    found = db.scalars(select(Member).where(Member.studies_in(assignment.cohort_id)))
    return sorted(found, key=lambda one: one.label.casefold())
