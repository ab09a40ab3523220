"""A teacher's marks and comments on attempts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt, BankComment, Review
from lti_grader.db.tables.courses import Member
from lti_grader.marking.manual import full_points
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import evaluating
from lti_grader.services.assignments.rules import criteria_of


class Remarks(NamedTuple):
    """The contents of a review. The fields are `Review`'s."""

    score: float | None
    points: dict[str, float]
    comment: str
    line_comments: dict[str, dict[str, str]]
    rulings: dict[str, bool]
    bank_comments: frozenset[BankComment] = frozenset()

    @classmethod
    def on(cls, attempt: Attempt) -> "Remarks":
        if (review := attempt.review) is None:
            return NO_REMARKS
        typed = review.score, review.points, review.comment, review.line_comments, review.rulings
        return cls(*typed, frozenset(review.bank_comments))


NO_REMARKS = Remarks(None, {}, "", {}, {})


def save(db: Session, attempt: Attempt, reviewer: Member, remarks: Remarks) -> None:
    """Store the review, and bring the marks in step. Empty remarks remove it; untouched ones do nothing."""
    save_all(db, {attempt: remarks}, reviewer)


def save_all(db: Session, wanted: Mapping[Attempt, Remarks], reviewer: Member) -> None:
    """`save`, for several attempts at one exercise. They all get the first one's mark."""
    first = next(iter(wanted))
    changed = [attempt for attempt, remarks in wanted.items() if remarks != Remarks.on(attempt)]
    outcomes = {attempt: _outcome(attempt) for attempt in changed}
    for attempt in changed:
        before, remarks = Remarks.on(attempt), wanted[attempt]
        if remarks == NO_REMARKS:
            attempt.review = None
            continue
        review = attempt.review = attempt.review or Review(adjustment=0)
        review.score, review.points, review.comment, review.line_comments, review.rulings, chosen = remarks
        review.bank_comments = sorted(chosen, key=lambda comment: comment.id)
        review.reviewer_id, review.reviewed_at = reviewer.id, now()
        # A mark from an earlier rubric stands while only its words change.
        if attempt is not first and first.review:
            review.adjustment = first.review.adjustment
        elif (before.score, before.points, before.bank_comments) != (remarks.score, remarks.points, chosen):
            _adjust(review, attempt.exercise)
    _record(db, outcomes, reviewer)


def follow_bank(db: Session, attempts: Sequence[Attempt], actor: Member) -> None:
    """Bring the marks of these attempts in step with the points that their comments now carry."""
    outcomes = {attempt: _outcome(attempt) for attempt in attempts}
    for attempt in attempts:
        assert attempt.review
        _adjust(attempt.review, attempt.exercise)
    _record(db, outcomes, actor)


def _adjust(review: Review, exercise: Exercise) -> None:
    points = sum(comment.points for comment in review.bank_comments)
    review.adjustment = points / full_points(criteria_of(exercise).manual_rubric)


_Outcome = tuple[float | None, dict[str, bool]]


def _outcome(attempt: Attempt) -> _Outcome:
    return (attempt.review.adjusted_score, attempt.review.rulings) if attempt.review else (None, {})


def _record(db: Session, before: Mapping[Attempt, _Outcome], actor: Member) -> None:
    if not before:
        return
    assignment = next(iter(before)).exercise.assignment
    event, moved = msg("Marked an attempt at %(assignment)s by hand", assignment=assignment.title), []
    for attempt, old in before.items():
        new = _outcome(attempt)
        change = {"attempt": attempt.id, "before": old[0], "after": new[0]}
        for member in attempt.members:
            audit.record(db, assignment.cohort.course_id, actor, event, member_id=member.id, **change)
            if new != old:
                moved.append(member.id)
    evaluating.review_changed(db, *before)
    if moved:
        changes.students_changed(db, assignment.cohort, moved)
