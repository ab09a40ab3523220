"""How much marking by hand is left, and whose it is."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Result
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.markers import Allocation
from lti_grader.services.assignments.reviewing import marking_queue
from lti_grader.services.assignments.rules import criteria_of


class Workload(NamedTuple):
    """Attempts by their marker's member id, or under None where they have no marker."""

    exercise: Exercise
    attempts: Counter[int | None]
    left: Counter[int | None]


def of_exercise(db: Session, exercise: Exercise) -> Workload:
    queue = marking_queue.entries(db, exercise)
    left = Counter(one.marker_id for one in queue if one.is_waiting)
    return Workload(exercise, Counter(one.marker_id for one in queue), left)


def of_cohort(db: Session, cohort: Cohort) -> list[Workload]:
    """For each exercise with work that is marked by hand, is shared out, or has a question for staff."""
    query = select(Exercise).join(Assignment).filter_by(cohort_id=cohort.id)
    ids = query.with_only_columns(Exercise.id)
    shared = set(db.scalars(ids.where(Assignment.id.in_(select(Allocation.assignment_id)))))
    unscored = (
        select(Attempt.exercise_id).join(Result).where(Attempt.exercise_id.in_(ids), Result.score.is_(None))
    )
    undecided = set(db.scalars(unscored.distinct()))
    query = query.options(undefer(Exercise.criteria))
    found = []
    for exercise in db.scalars(query.order_by(Assignment.position, Assignment.id, Exercise.position)).all():
        criteria = criteria_of(exercise)
        has_questions = exercise.id in undecided and (criteria.required or criteria.forbidden)
        if exercise.id in shared or "manual" in criteria.shares() or has_questions:
            found.append(of_exercise(db, exercise))
    return [one for one in found if one.attempts]
