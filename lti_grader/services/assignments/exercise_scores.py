"""The scores that progress, the model and exports read, across a cohort's assignments."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.attempts import Attempt, Credit, Mark, Result
from lti_grader.db.tables.courses import Member
from lti_grader.marking.policy import PenalisedScore, counting, is_solved
from lti_grader.services.assignments.rules import dates_for, policy_of, zone_of


class AttemptScore(NamedTuple):
    attempt_id: int | None
    """None where the teacher gave a mark and nothing was handed in."""
    score: float | None
    """By all criteria, before any late penalty. While a part is missing, the tests' result stands in."""
    solved: bool
    counts: bool
    """Whether it took over as the attempt that counts when it came in."""


class ExerciseScores(NamedTuple):
    """One student's attempts at one exercise, oldest first."""

    member_id: int
    exercise_id: int
    attempts: Sequence[AttemptScore]

    @property
    def counted(self) -> AttemptScore:
        return next(one for one in reversed(self.attempts) if one.counts)


def assignments_of(db: Session, cohort_id: int) -> Sequence[Assignment]:
    """A cohort's assignments in teaching order, with their exercises and dates."""
    query = select(Assignment).filter_by(cohort_id=cohort_id).order_by(Assignment.position, Assignment.id)
    return db.scalars(
        query.options(selectinload(Assignment.exercises), selectinload(Assignment.section_dates))
    ).all()


def homework_of(db: Session, cohort_id: int) -> list[Assignment]:
    """Those that are evidence. An exam's marks are what the model learns, and enter only as an exam."""
    return [one for one in assignments_of(db, cohort_id) if not one.is_exam]


def exercise_scores(
    db: Session, assignments: Sequence[Assignment], chosen: ColumnElement[bool]
) -> Iterator[ExerciseScores]:
    """The chosen members' scores for each exercise. An override is the score of each attempt that counts."""
    of_exercise = {exercise.id: one for one in assignments for exercise in one.exercises}
    rules = {one.id: (policy_of(one), zone_of(one)) for one in assignments}
    sections = dict(db.execute(select(Member.id, Member.section).where(chosen)).all())
    exceptions = {
        (row.member_id, row.assignment_id): row
        for row in db.scalars(select(Accommodation).join(Member).where(chosen))
    }
    overrides = _overrides(db, assignments, chosen)

    for (member_id, exercise_id), attempts in _attempts(db, of_exercise, chosen):
        assignment = of_exercise[exercise_id]
        policy, zone = rules[assignment.id]
        due_at = None
        if policy.penalty_per_day:
            own = exceptions.get((member_id, assignment.id))
            due_at = dates_for(assignment, sections.get(member_id), own).due_at
        scores = [
            PenalisedScore(
                one.test_score if one.score is None else one.score,
                policy.penalty(policy.days_late(one.submitted_at, due_at, zone)),
                provisional=one.score is None,
            )
            for one in attempts
        ]
        override = overrides[member_id].pop(exercise_id, None)
        found = [
            _overridden(one.id, override)
            if counts and override is not None
            else AttemptScore(one.id, score.value, is_solved(score.value, one.test_score), counts)
            for one, score, counts in zip(attempts, scores, counting(scores, policy.counted), strict=True)
        ]
        yield ExerciseScores(member_id, exercise_id, found)
    for member_id, without_work in overrides.items():
        # A zero for no work leaves the exercise missing. In an exam it may not even be theirs.
        for exercise_id, override in without_work.items():
            if override and not of_exercise[exercise_id].is_exam:
                yield ExerciseScores(member_id, exercise_id, [_overridden(None, override)])


def _overridden(attempt_id: int | None, override: float) -> AttemptScore:
    return AttemptScore(attempt_id, override, is_solved(override, None), counts=True)


class _Attempt(NamedTuple):
    id: int
    submitted_at: datetime | None
    score: float | None
    test_score: float | None


def _attempts(
    db: Session, exercise_ids: Container[int], chosen: ColumnElement[bool]
) -> Iterator[tuple[tuple[int, int], list[_Attempt]]]:
    """The attempts, by member id and exercise id."""
    query = select(Credit.member_id, Attempt.exercise_id, Attempt.id, Attempt.submitted_at, Result.score)
    query = query.add_columns(func.coalesce(Result.test_score, Attempt.known_score))
    query = query.select_from(Credit).join(Attempt).outerjoin(Result)
    query = query.where(Credit.member_id.in_(select(Member.id).where(chosen)))
    query = query.order_by(
        Credit.member_id, Attempt.exercise_id, Attempt.submitted_at.nulls_first(), Attempt.id
    )
    rows = db.connection().execute(query)
    for (member_id, exercise_id), group in groupby(rows, key=lambda row: row[:2]):
        if exercise_id in exercise_ids:
            yield (member_id, exercise_id), [_Attempt._make(row[2:]) for row in group]


def _overrides(
    db: Session, assignments: Sequence[Assignment], chosen: ColumnElement[bool]
) -> dict[int, dict[int, float]]:
    """The overrides, by member id and then by exercise id."""
    exercises = {one.id: [exercise.id for exercise in one.exercises] for one in assignments}
    query = select(Mark.member_id, Mark.assignment_id, Mark.override).join(Member)
    found: dict[int, dict[int, float]] = defaultdict(dict)
    for member_id, assignment_id, override in db.execute(query.where(chosen, Mark.override.is_not(None))):
        found[member_id] |= dict.fromkeys(exercises.get(assignment_id, ()), override or 0.0)
    return found
