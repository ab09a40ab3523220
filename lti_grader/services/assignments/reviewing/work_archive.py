"""All the work handed in for an assignment, as one zip."""

from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File
from lti_grader.db.tables.courses import Member, Role
from lti_grader.exercises.definitions import folder_name
from lti_grader.formats.sheets import csv_bytes
from lti_grader.formats.text import clean_path
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.assignments import anonymity
from lti_grader.services.assignments.grading import marks_of

INDEX_HEADER = ("student", "exercise", "attempt", "submitted_at", "to_mark", "folder")


def record_download(db: Session, assignment: Assignment, actor: Member) -> None:
    event = msg("Downloaded the work for %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event)


def write(db: Session, assignment: Assignment, stream: IO[bytes]) -> None:
    """Write every attempt's files as handed in, under ``student/exercise/attempt-N``, and an index."""
    folders, index = _layout(db, assignment)
    code = select(File.attempt_id, File.name, func.coalesce(File.original, File.source)).join(Attempt)
    attached = select(Attachment.attempt_id, Attachment.name, Attachment.content).join(Attempt)
    is_ours = Attempt.exercise_id.in_([exercise.id for exercise in assignment.exercises])
    hidden = folders if anonymity.hides_names(db, assignment) else ()
    aliases = {one: anonymity.file_aliases(db, db.get_one(Attempt, one)) for one in hidden}
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        archive.writestr("attempts.csv", csv_bytes(INDEX_HEADER, index))
        for query in (code, attached):
            for attempt_id, name, content in db.execute(query.where(is_ours).execution_options(yield_per=50)):
                path = aliases[attempt_id].path(name) if attempt_id in aliases else name
                for folder in folders.get(attempt_id, ()):
                    archive.writestr(f"{folder}/{clean_path(path)}", content)


def _layout(db: Session, assignment: Assignment) -> tuple[dict[int, list[str]], list[tuple[object, ...]]]:
    """Each attempt's folders, one for each partner, and the rows of the index."""
    # An earlier term's sheet of marks has those who left, too.
    of_term = (Member.cohort_id == assignment.cohort_id) & (Member.role == Role.STUDENT)
    whose = of_term if assignment.cohort.archived_at else Member.studies_in(assignment.cohort_id)
    naming = anonymity.naming(db, assignment)
    students = sorted(db.scalars(select(Member).where(whose).order_by(Member.id)), key=naming)
    marks = marks_of(db, assignment, [student.id for student in students])
    names: dict[Member | Exercise, str] = {}
    for exercise in assignment.exercises:
        names[exercise] = folder_name(exercise.title or exercise.key, names.values())
    for student in students:
        names[student] = folder_name(naming(student), names.values(), "student")
    attempts: dict[tuple[int, int], list[Attempt]] = {}
    query = (
        select(Credit.member_id, Attempt).join(Attempt).join(Exercise).filter_by(assignment_id=assignment.id)
    )
    for member_id, attempt in db.execute(query.order_by(Attempt.submitted_at.nulls_first(), Attempt.id)):
        attempts.setdefault((member_id, attempt.exercise_id), []).append(attempt)
    folders: dict[int, list[str]] = {}
    index: list[tuple[object, ...]] = []
    for student in students:
        for exercise in assignment.exercises:
            for number, one in enumerate(attempts.get((student.id, exercise.id), ()), 1):
                folder = f"{names[student]}/{names[exercise]}/attempt-{number}"
                folders.setdefault(one.id, []).append(folder)
                to_mark = "yes" if marks[student.id].to_review.get(exercise.id) == one.id else "no"
                at = one.submitted_at.isoformat(timespec="seconds") if one.submitted_at else None
                index.append((naming(student), names[exercise], number, at, to_mark, folder))
    return folders, index
