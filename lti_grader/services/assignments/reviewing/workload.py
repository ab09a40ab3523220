"""How much marking by hand is left, and whose it is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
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


def of_exercises(db: Session, assignment: Assignment, exercises: Sequence[Exercise]) -> list[Workload]:
    return [
        Workload(
            exercise,
            Counter(one.marker_id for one in queue),
            Counter(one.marker_id for one in queue if one.is_waiting),
        )
        for exercise, queue in marking_queue.queues(db, assignment, exercises).items()
    ]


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
    marked: dict[Assignment, list[Exercise]] = defaultdict(list)
    for exercise in db.scalars(query.order_by(Assignment.position, Assignment.id, Exercise.position)).all():
        criteria = criteria_of(exercise)
        has_questions = exercise.id in undecided and (criteria.required or criteria.forbidden)
        if exercise.id in shared or "manual" in criteria.shares() or has_questions:
            marked[exercise.assignment].append(exercise)
    loads = (
        one for assignment, exercises in marked.items() for one in of_exercises(db, assignment, exercises)
    )
    return [one for one in loads if one.attempts]
