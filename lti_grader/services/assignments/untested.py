"""Attempts whose tests have yet to run. They are no evidence either way, and hold back a release."""

from sqlalchemy import Select, select

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.operations import Job
from lti_grader.services.assignments.evaluating import KINDS


def attempts(cohort_id: int) -> Select[int]:
    """A query for the untested attempts' ids, joined to the jobs that will test them."""
    query = select(Attempt.id).join(Job, (Job.subject == Attempt.id) & Job.kind.in_(KINDS))
    query = query.join(Attempt.exercise).join(Exercise.assignment)
    return query.where(
        Assignment.cohort_id == cohort_id, Attempt.known_score.is_(None), ~Attempt.result.has()
    ).correlate(None)
