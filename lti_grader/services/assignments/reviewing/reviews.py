"""A teacher's marks and comments on one attempt."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.attempts import Attempt, Review
from lti_grader.db.tables.courses import Member
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import evaluating


class Remarks(NamedTuple):
    """The contents of a review. The fields are `Review`'s."""

    score: float | None
    points: dict[str, float]
    comment: str
    line_comments: dict[str, dict[str, str]]
    rulings: dict[str, bool]

    @classmethod
    def on(cls, attempt: Attempt) -> "Remarks":
        review = attempt.review
        return cls(*(getattr(review, name) for name in cls._fields)) if review else _NONE


_NONE = Remarks(None, {}, "", {}, {})


def save(db: Session, attempt: Attempt, reviewer: Member, remarks: Remarks) -> None:
    """Store the review, and bring the marks in step. Empty remarks remove it; untouched ones do nothing."""
    assignment = attempt.exercise.assignment
    before = Remarks.on(attempt)
    if remarks == before:
        return
    if remarks == _NONE:
        attempt.review = None
    else:
        review = attempt.review = attempt.review or Review()
        review.score, review.points, review.comment, review.line_comments, review.rulings = remarks
        review.reviewer_id, review.reviewed_at = reviewer.id, now()
    event = msg("Marked an attempt at %(assignment)s by hand", assignment=assignment.title)
    change = {"attempt": attempt.id, "before": before.score, "after": remarks.score}
    for member in attempt.members:
        audit.record(db, assignment.cohort.course_id, reviewer, event, member_id=member.id, **change)
    evaluating.review_changed(db, attempt)
    if (before.score, before.rulings) != (remarks.score, remarks.rulings):
        changes.students_changed(db, assignment.cohort, [member.id for member in attempt.members])
