"""Drafts: what is in a person's editor. Saving one spends no attempt and changes no mark."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.locks import lock_students
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.workspace import Draft
from lti_grader.errors import UserError
from lti_grader.formats.hand_ins import read_project, require_whole_program
from lti_grader.formats.zips import ZipEntry
from lti_grader.languages import clean_name, is_source_name
from lti_grader.marking.criteria import is_plain_path
from lti_grader.marking.program import unused_sources
from lti_grader.services.assignments import evaluating, handing_in
from lti_grader.services.assignments.rules import criteria_of, language_of, starter_files

MAX_FILES = 20
MAX_BYTES = 200_000
_EDITABLE_ATTACHMENT_BYTES = 20_000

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


def _fits(files: Mapping[str, str]) -> bool:
    return len(files) <= MAX_FILES and sum(len(text.encode()) for text in files.values()) <= MAX_BYTES


def check_size(files: Mapping[str, str]) -> None:
    if not _fits(files):
        raise UserError(
            "The editor holds up to %(files)s files and %(size)s KB. Remove something, or hand in the "
            "files from your computer.",
            files=MAX_FILES,
            size=MAX_BYTES // 1000,
        )
    for name in files:
        if not is_plain_path(name) or not name.isprintable():
            raise UserError("“%(name)s” cannot be a file's name. Rename that file.", name=name[:80])


def last_attempt_id(db: Session, exercise: Exercise, member: Member) -> int | None:
    own = select(func.max(Attempt.id)).join(Credit).where(Credit.member_id == member.id)
    return db.scalar(own.where(Attempt.exercise_id == exercise.id))


def files_of(db: Session, attempt_id: int) -> Files | None:
    """An attempt's code and small text files, if they fit in the editor. A notebook gives its code."""
    size = db.scalar(select(func.sum(func.length(File.source))).filter_by(attempt_id=attempt_id))
    if size is None or size > MAX_BYTES:
        return None
    rows = db.execute(select(File.name, File.source).filter_by(attempt_id=attempt_id).order_by(File.id))
    files = {clean_name(name): source.decode() for name, source in rows}
    files |= {name: data.decode() for name, data in _editable_attachments(db, attempt_id).items()}
    return files if _fits(files) else None


def _editable_attachments(db: Session, attempt_id: int) -> dict[str, bytes]:
    small = select(Attachment.name, Attachment.content).filter_by(attempt_id=attempt_id)
    small = small.where(func.length(Attachment.content) <= _EDITABLE_ATTACHMENT_BYTES).order_by(Attachment.id)
    # Only what the editor would give back byte for byte.
    return {
        name: data
        for name, data in db.execute(small)
        if data.decode(errors="replace").encode() == data and b"\0" not in data and b"\r" not in data
    }


def carried_names(db: Session, attempt_id: int | None) -> list[str]:
    """An attempt's data files and reports that the editor cannot hold, and which go along with its files."""
    names = db.scalars(select(Attachment.name).filter_by(attempt_id=attempt_id)).all() if attempt_id else ()
    return sorted(set(names) - _editable_attachments(db, attempt_id).keys()) if attempt_id and names else []


def entries(
    db: Session, exercise: Exercise, files: Mapping[str, str], carried_from: int | None
) -> list[ZipEntry]:
    """The files as if they were uploaded, so that the editor's work is read as any other."""
    found = {name: text.encode() for name, text in _without_idle_starter(files, exercise).items()}
    if carried_from and (names := carried_names(db, carried_from)):
        attached = evaluating.attached_files(db, carried_from)
        found |= {name: attached[name] for name in names if name not in found}
    return [ZipEntry.of(name, data) for name, data in found.items()]


def _without_idle_starter(files: Mapping[str, str], exercise: Exercise) -> Mapping[str, str]:
    """A student who opens their own program beside the untouched starter code means theirs to be run."""
    criteria, starter = criteria_of(exercise), starter_files(exercise)
    given = {name: text for name, text in files.items() if name in starter}
    added = {
        name for name, text in files.items() if name not in given and is_source_name(name) and text.strip()
    }
    # Starter code that uses an added file is its driver, and stays.
    if added and is_untouched(given, exercise) and added <= set(unused_sources(files, criteria)):
        # Of files that are equally likely, the first is the program, so theirs go before other starter files.
        return {
            name: files[name] for name in sorted(files, key=given.__contains__) if name != criteria.filename
        }
    return files


def is_untouched(files: Mapping[str, str], exercise: Exercise) -> bool:
    """Whether the files hold nothing but the starter code."""
    given = {"", *(text.strip() for text in starter_files(exercise).values())}
    return all(text.strip() in given for text in files.values())


def hand_in(db: Session, exercise: Exercise, student: Member, at: datetime) -> Attempt | None:
    """Hand in an exam's saved draft as of ``at``. None if it holds no work of theirs."""
    draft = find(db, exercise, student)
    if draft is None or is_untouched(draft.files, exercise):
        return None
    language = language_of(exercise)
    sent = read_project(
        entries(db, exercise, draft.files, last_attempt_id(db, exercise, student)), language=language
    )
    require_whole_program(sent, language)
    return handing_in.collect(db, exercise, student, sent.files, at, sent.attachments)
