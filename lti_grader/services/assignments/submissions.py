"""Storing what is handed in."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, File, Mark
from lti_grader.db.tables.courses import Member
from lti_grader.formats.hand_ins import AttachedFile, SourceFile
from lti_grader.services import changes
from lti_grader.services.assignments import evaluating, marks


def file_columns(file: SourceFile) -> dict[str, str | bytes | None]:
    source = file.text.encode(errors="replace")
    return {"name": file.name, "source": source, "original": None if file.data == source else file.data}


def store_attempt(
    db: Session,
    exercise: Exercise,
    members: Sequence[Member],
    files: Sequence[SourceFile],
    *,
    submitted_at: datetime | None,
    attachments: Sequence[AttachedFile] = (),
    uploaded_by: Member | None = None,
    known_score: float | None = None,
    known_tries: int | None = None,
) -> Attempt:
    """Store the attempt, and in the same transaction queue its measuring and marking."""
    attempt = Attempt(
        exercise=exercise,
        members=list(members),
        files=[File(**file_columns(file)) for file in files],
        attachments=[Attachment(name=name, content=data) for name, data in attachments],
        submitted_at=submitted_at,
        uploaded_by_id=uploaded_by.id if uploaded_by else None,
        known_score=known_score,
        known_tries=known_tries,
    )
    db.add(attempt)
    db.flush()
    if db.scalar(select(Exercise.criteria.is_not(None)).filter_by(id=exercise.id)):
        evaluating.owe_marking(db, attempt)
    elif db.scalar(select(exists().where(Mark.assignment_id == exercise.assignment_id, Mark.zeroed))):
        marks.refresh(db, exercise.assignment, [member.id for member in members])
    if files:
        changes.files_added(db, exercise.assignment.cohort_id)
    else:
        changes.students_changed(db, exercise.assignment.cohort, [member.id for member in members])
    return attempt
