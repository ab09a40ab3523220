"""A student's request that a person review their estimate, and the staff's answer."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.follow_ups import ReviewRequest
from lti_grader.errors import NotFound, UserError
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.forecasting import snapshots

MAX_NOTE_LENGTH = 2000


def clean_note(text: str) -> str:
    """Typed text as it is stored. One that is too long is refused."""
    text = text.replace("\r\n", "\n").strip()
    if len(text) > MAX_NOTE_LENGTH:
        raise UserError(
            "A note can have %(limit)d characters. Go back and shorten it.", limit=MAX_NOTE_LENGTH
        )
    return text


def of_student(db: Session, student: Member) -> Sequence[ReviewRequest]:
    """A student's requests, newest first. Only the newest can be unanswered."""
    query = select(ReviewRequest).filter_by(member_id=student.id).order_by(ReviewRequest.id.desc())
    return db.scalars(query.options(joinedload(ReviewRequest.answered_by))).all()


def unanswered(db: Session, cohort: Cohort) -> dict[int, ReviewRequest]:
    """The open requests, by member id."""
    query = select(ReviewRequest).join(Member, Member.id == ReviewRequest.member_id)
    rows = db.scalars(query.where(Member.cohort_id == cohort.id, ReviewRequest.answered_at.is_(None)))
    return {request.member_id: request for request in rows}


def ask(db: Session, student: Member, message: str) -> None:
    if snapshots.view_of(db, student).snapshot is None:
        raise UserError("You have no estimate to review at present.")
    if any(request.answered_at is None for request in of_student(db, student)):
        raise UserError("You have already asked for a review. It is on your teacher's list.")
    db.add(ReviewRequest(member_id=student.id, message=clean_note(message)))


def answer(db: Session, actor: Member, student: Member, request_id: int, text: str) -> None:
    """Close a request with an answer that the student reads."""
    request = db.scalar(select(ReviewRequest).filter_by(id=request_id, member_id=student.id))
    if request is None:
        raise NotFound("This student has made no such request.")
    if request.answered_at:
        raise UserError("This request has been answered meanwhile, so your answer was not sent.")
    if not (text := clean_note(text)):
        raise UserError("Write an answer for the student to read.")
    request.answer, request.answered_at, request.answered_by_id = text, now(), actor.id
    audit.record(
        db, student.cohort.course_id, actor, msg("Answered a request for review"), member_id=student.id
    )
