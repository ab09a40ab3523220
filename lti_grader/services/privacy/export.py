"""All that a course holds about one student, as a zip of JSON and their files."""

import json
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import ColumnElement, FromClause, LargeBinary, or_, select
from sqlalchemy.orm import Session
from werkzeug.utils import secure_filename

from lti_grader.db.tables import Base
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, BankComment, Credit, File
from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.exams import Exam
from lti_grader.db.tables.grants import InterruptedFile, Interruption
from lti_grader.errors import UserError
from lti_grader.messages import Message, msg
from lti_grader.services import audit
from lti_grader.services.assignments import marks
from lti_grader.services.assignments.measurements import measurement_of
from lti_grader.services.privacy import subjects

FORMAT_VERSION = 1
EXPORTED = msg("Exported a student's data")
# A session's id, and test reports, which hold the hidden cases.
_WITHHELD = {"grants.browser", "interruptions.browser", "results.report", "reappraisals.report"}


def export_student(db: Session, course: Course, actor: Member | None, enrolments: Sequence[Member]) -> bytes:
    member_ids = [member.id for member in enrolments]
    if exams := [one for one in marks.holding(db, Member.id.in_(member_ids)) if one.is_exam]:
        raise UserError(
            "This student's mark in %(exam)s is still held, and the export would show it. "
            "Export their data once the marks are out.",
            exam=exams[0].title,
        )
    attempt_ids = select(Credit.attempt_id).where(Credit.member_id.in_(member_ids))
    document: dict[str, Any] = {"version": FORMAT_VERSION, "course": course.title}
    for root, chosen in ((Member, Member.id.in_(member_ids)), (Attempt, Attempt.id.in_(attempt_ids))):
        for name, rows in _with_all_it_owns(db, root.__table__, chosen):
            document.setdefault(name, rows)
    document |= _titles(db, list(document.values()))
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        document["measurements"] = {}
        for file in db.scalars(select(File).where(File.attempt_id.in_(attempt_ids))):
            path = f"attempts/{file.attempt_id}/{file.id}-{secure_filename(file.name)}"
            archive.writestr(path, file.original or file.source)
            document["measurements"][path] = (measured := measurement_of(file)) and measured.metrics
        for one in db.scalars(select(Attachment).where(Attachment.attempt_id.in_(attempt_ids))):
            archive.writestr(
                f"attempts/{one.attempt_id}/attachments/{one.id}-{secure_filename(one.name)}", one.content
            )
        for kept in db.scalars(
            select(InterruptedFile).join(Interruption).where(Interruption.member_id.in_(member_ids))
        ):
            archive.writestr(f"interrupted/{kept.id}-{secure_filename(kept.name)}", kept.content)
        archive.writestr("data.json", json.dumps(document, indent=1, ensure_ascii=False, default=str))
    audit.record(
        db, course.id, actor, EXPORTED, member_id=member_ids[0], reference=subjects.reference(enrolments)
    )
    return packed.getvalue()


def _with_all_it_owns(
    db: Session, table: FromClause, chosen: ColumnElement[bool]
) -> Iterator[tuple[str, Any]]:
    """Follows the foreign keys that erasure follows, so that a new table cannot be forgotten."""
    columns = [one for one in table.c if not isinstance(one.type, LargeBinary) and str(one) not in _WITHHELD]
    rows = db.execute(select(*columns).where(chosen)).mappings()
    yield (
        str(table),
        [
            {key: str(value) if isinstance(value, Message) else value for key, value in row.items()}
            for row in rows
        ],
    )
    for child in Base.metadata.tables.values():
        keys = [key for key in child.foreign_keys if key.column.table is table and key.ondelete == "CASCADE"]
        if owned := [key.parent.in_(select(key.column).where(chosen)) for key in keys]:
            yield from _with_all_it_owns(db, child, or_(*owned))


def _titles(db: Session, parts: Sequence[Any]) -> dict[str, dict[int, str]]:
    """What the ids in the student's rows stand for. The course's other titles may be hidden from them."""
    rows = [row for part in parts if isinstance(part, list) for row in part]

    def named(column: str) -> set[int]:
        return {row[column] for row in rows if row.get(column)}

    exercises = select(Exercise.id, Assignment.title + " " + Exercise.title).join(Assignment)
    queries = {
        "assignment_titles": select(Assignment.id, Assignment.title).where(
            Assignment.id.in_(named("assignment_id"))
        ),
        "exercise_titles": exercises.where(Exercise.id.in_(named("exercise_id"))),
        "bank_comment_texts": select(BankComment.id, BankComment.text).where(
            BankComment.id.in_(named("comment_id"))
        ),
        "exam_titles": select(Exam.id, Exam.title).where(Exam.id.in_(named("exam_id"))),
    }
    return {name: dict(db.execute(query).all()) for name, query in queries.items()}
