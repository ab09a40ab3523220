"""Drafts: what is in a person's editor. Saving one spends no attempt and changes no mark."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.locks import lock_students
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.workspace import Draft
from lti_grader.errors import UserError
from lti_grader.formats.hand_ins import SourceFile, is_source_name, python_name, read_entries
from lti_grader.formats.zips import Entry
from lti_grader.marking.criteria import is_plain_path
from lti_grader.services.assignments import handing_in
from lti_grader.services.assignments.rules import starter_files

MAX_FILES = 20
MAX_BYTES = 200_000

Files = dict[str, str]


class Conflict(Exception):
    """The stored draft was written elsewhere, and this save does not know of it."""

    def __init__(self, stored: Draft) -> None:
        super().__init__()
        self.stored = stored


def find(db: Session, exercise: Exercise, member: Member) -> Draft | None:
    return db.get(Draft, (member.id, exercise.id))


def save(
    db: Session, exercise: Exercise, member: Member, files: Files, version: str, after: Collection[str]
) -> Draft:
    """Store the files as ``version``. ``after`` names the versions that they may replace."""
    check_size(files)
    lock_students(db, [member.id])
    if (draft := find(db, exercise, member)) is None:
        db.add(draft := Draft(member_id=member.id, exercise_id=exercise.id))
    elif draft.files == files:
        return draft
    elif draft.version not in after:
        raise Conflict(draft)
    draft.files, draft.version, draft.saved_at = files, version, now()
    return draft


def check_size(files: Mapping[str, str]) -> None:
    if len(files) > MAX_FILES or sum(len(text.encode()) for text in files.values()) > MAX_BYTES:
        raise UserError(
            "The editor holds up to %(files)s files and %(size)s KB. Remove something, or hand in the "
            "files from your computer.",
            files=MAX_FILES,
            size=MAX_BYTES // 1000,
        )
    for name in files:
        if not is_plain_path(name) or not name.isprintable():
            raise UserError("“%(name)s” cannot be a file's name. Rename that file.", name=name[:80])


def files_of(db: Session, attempt: Attempt) -> Files | None:
    """An attempt as the editor would hold it, if it fits. A notebook gives its code."""
    sizes = select(func.count(), func.sum(func.length(File.source))).filter_by(attempt_id=attempt.id)
    count, size = db.execute(sizes).one()
    if not 0 < count <= MAX_FILES or size > MAX_BYTES:
        return None
    rows = db.execute(select(File.name, File.source).filter_by(attempt_id=attempt.id).order_by(File.id))
    return {python_name(name) if is_source_name(name) else name: source.decode() for name, source in rows}


def entries(files: Mapping[str, str]) -> list[Entry]:
    """The files as if they were uploaded, so that the editor's work is read as any other."""
    return [Entry.of(name, text.encode()) for name, text in files.items()]


def read(files: Mapping[str, str]) -> list[SourceFile]:
    return read_entries(entries(files)).files


def is_untouched(files: Mapping[str, str], exercise: Exercise) -> bool:
    """Whether the files hold nothing but the starter code."""
    given = {"", *(text.strip() for text in starter_files(exercise).values())}
    return all(text.strip() in given for text in files.values())


def hand_in(db: Session, exercise: Exercise, student: Member, at: datetime) -> Attempt | None:
    """Hand in the saved draft as of ``at``, under the usual rules. None if it holds no work of theirs."""
    draft = find(db, exercise, student)
    if draft is None or is_untouched(draft.files, exercise) or not (files := read(draft.files)):
        return None
    return handing_in.hand_in(db, exercise, student, files, at)[0]
