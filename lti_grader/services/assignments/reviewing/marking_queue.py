"""The attempts that staff go through, one for each student or group."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Result
from lti_grader.db.tables.courses import Member
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.manual import predates_rubric
from lti_grader.marking.policy import needs_ruling
from lti_grader.marking.results import Evaluation
from lti_grader.services.assignments import anonymity
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.reviewing import sharing
from lti_grader.services.assignments.rules import criteria_of


@dataclass
class QueueEntry:
    attempt_id: int
    members: list[Member]
    names: str
    """Codes, where names are hidden."""
    marker_id: int | None
    submitted_at: datetime
    test_score: float | None
    manual_score: float | None
    is_reviewed: bool
    predates_rubric: bool
    needs_ruling: bool

    @property
    def is_waiting(self) -> bool:
        return self.needs_ruling or self.manual_score is None

    @property
    def section(self) -> str | None:
        return self.members[0].section


def entries(db: Session, exercise: Exercise) -> list[QueueEntry]:
    """In order of name, each student's attempt that counts, or is likeliest to once it is marked."""
    return queues(db, exercise.assignment, [exercise])[exercise]


def queues(
    db: Session, assignment: Assignment, exercises: Sequence[Exercise]
) -> dict[Exercise, list[QueueEntry]]:
    """The `entries` of several of an assignment's exercises, from one reading of its marks."""
    marks = marks_of(db, assignment)
    naming, markers = anonymity.naming(db, assignment), sharing.allocations(db, assignment)
    members = db.scalars(select(Member).where(Member.studies_in(assignment.cohort_id)))
    in_order = sorted(members, key=lambda member: (naming(member).casefold(), member.id))
    found = {}
    for exercise in exercises:
        authors: dict[int, list[Member]] = defaultdict(list)
        for member in in_order:
            if attempt_id := marks[member.id].to_review.get(exercise.id):
                authors[attempt_id].append(member)
        attempts = select(Attempt).where(Attempt.id.in_(authors))
        attempts = attempts.options(
            joinedload(Attempt.result).undefer(Result.report), joinedload(Attempt.review)
        )
        by_id, criteria = {one.id: one for one in db.scalars(attempts)}, criteria_of(exercise)
        found[exercise] = [
            _entry(by_id[attempt_id], partners, criteria, naming, markers)
            for attempt_id, partners in authors.items()
        ]
    return found


def _entry(
    attempt: Attempt,
    members: list[Member],
    criteria: Criteria,
    naming: Callable[[Member], str],
    markers: Mapping[int, int],
) -> QueueEntry:
    result, review = attempt.result, attempt.review
    evaluation = None
    if result and result.score is None and (criteria.required or criteria.forbidden):
        evaluation = Evaluation.model_validate(result.report).ruled(review.rulings if review else {})
    return QueueEntry(
        attempt.id,
        members,
        ", ".join(map(naming, members)),
        next((markers[one.id] for one in members if one.id in markers), None),
        attempt.submitted_at or attempt.received_at,
        result.test_score if result else None,
        review.adjusted_score if review else None,
        is_reviewed=review is not None,
        predates_rubric=review is not None
        and predates_rubric(criteria.manual_rubric, review.points, review.score),
        needs_ruling=evaluation is not None and needs_ruling(criteria, evaluation),
    )


def place_in(queue: list[QueueEntry], attempt: Attempt) -> int | None:
    """Where this attempt is in the queue or, for another attempt of a student's, where that student is."""
    places = [place for place, entry in enumerate(queue) if entry.attempt_id == attempt.id]
    owners = set(attempt.members)
    places += [place for place, entry in enumerate(queue) if not owners.isdisjoint(entry.members)]
    return next(iter(places), None)


def attempts_beside(db: Session, attempt: Attempt) -> list[Attempt]:
    """Every attempt that this attempt's students made at its exercise, oldest first."""
    theirs = select(Credit.attempt_id).where(Credit.member_id.in_([member.id for member in attempt.members]))
    query = select(Attempt).where(Attempt.exercise_id == attempt.exercise_id, Attempt.id.in_(theirs))
    return list(db.scalars(query.order_by(Attempt.id)))
