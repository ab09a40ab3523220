"""Look-ups by id that cannot leave a cohort, or show what is hidden from the viewer."""

from functools import cache
from typing import TypeVar

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session, contains_eager, joinedload

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam
from lti_grader.errors import NotFound
from lti_grader.services import visibility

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
