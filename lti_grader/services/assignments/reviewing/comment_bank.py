"""An exercise's bank of comments. Attempts refer to a comment, so they follow a change to it."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt, BankComment, CommentUse
from lti_grader.db.tables.courses import Member
from lti_grader.errors import NotAllowed, NotFound
from lti_grader.messages import msg
from lti_grader.services import audit, visibility
from lti_grader.services.assignments.reviewing import reviews


def comments(db: Session, exercise: Exercise) -> Sequence[BankComment]:
    return db.scalars(select(BankComment).filter_by(exercise_id=exercise.id).order_by(BankComment.id)).all()


def uses(db: Session, exercise: Exercise) -> dict[int, int]:
    """How many attempts have each comment, by its id."""
    query = select(CommentUse.comment_id, func.count()).join(Attempt, Attempt.id == CommentUse.attempt_id)
    return dict(db.execute(query.filter_by(exercise_id=exercise.id).group_by(CommentUse.comment_id)).all())


def find(db: Session, exercise: Exercise, comment_id: int) -> BankComment:
    comment = db.get(BankComment, comment_id)
    if comment is None or comment.exercise_id != exercise.id:
        raise NotFound("This comment is not in the bank. Someone may have deleted it.")
    return comment


def add(db: Session, exercise: Exercise, text: str, points: float) -> BankComment:
    """Add a comment, unless the bank has that very one."""
    values = {"exercise_id": exercise.id, "text": text, "points": points}
    db.add(comment := db.scalar(select(BankComment).filter_by(**values)) or BankComment(**values))
    db.flush()
    return comment


def change(db: Session, comment: BankComment, actor: Member, text: str, points: float) -> None:
    attempts, before = _attempts_with(db, comment), comment.points
    comment.text, comment.points = text, points
    assignment = comment.exercise.assignment
    event = msg("Changed a comment in the bank of %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event, before=before, after=points)
    if points != before:
        reviews.follow_bank(db, attempts, actor)


def remove(db: Session, comment: BankComment, actor: Member) -> None:
    """Take a comment, with its points, off every attempt and out of the bank."""
    attempts = _attempts_with(db, comment)
    for attempt in attempts:
        assert attempt.review
        attempt.review.bank_comments.remove(comment)
    assignment = comment.exercise.assignment
    event = msg("Deleted a comment from the bank of %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event)
    if comment.points:
        reviews.follow_bank(db, attempts, actor)
    for attempt in attempts:
        if reviews.Remarks.on(attempt) == reviews.NO_REMARKS:
            attempt.review = None
    db.flush()
    db.delete(comment)


def _attempts_with(db: Session, comment: BankComment) -> Sequence[Attempt]:
    """Refused to someone who cannot see them all."""
    query = select(Attempt).where(
        Attempt.id.in_(select(CommentUse.attempt_id).filter_by(comment_id=comment.id))
    )
    loaded = (selectinload(one) for one in (Attempt.review, Attempt.result, Attempt.members))
    attempts = db.scalars(query.options(*loaded)).all()
    with visibility.filtered(db):
        visible = db.scalars(query.with_only_columns(Attempt.id)).all()
    if len(visible) < len(attempts):
        raise NotAllowed(
            "Students outside your groups have this comment. Ask the course's teacher to change it."
        )
    return attempts
