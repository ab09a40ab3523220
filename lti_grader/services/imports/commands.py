"""An import from files on the server's own disk, which needs no draft."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy.orm import Session

from lti_grader.db.outbox import Progress
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.db.tables.imports import Import, ImportKind
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.course_folder import read_course_folder
from lti_grader.formats.people import ListedPerson, name_key
from lti_grader.services.imports import drafts, previews
from lti_grader.services.imports.options import NEW_STUDENT, ImportOptions
from lti_grader.services.imports.writing import find_past_cohort
from lti_grader.services.site import open_existing


def cohort_named(db: Session, course_id: int, past_term: str | None = None) -> Cohort:
    if (course := db.get(Course, course_id)) is None:
        raise NotFound(
            "There is no course %(number)s. `lti-grader import list` lists them.", number=course_id
        )
    if (cohort := find_past_cohort(db, course_id, past_term) if past_term else course.cohort) is None:
        raise NotFound("This course has no such term.")
    return cohort


class CommandLineImport:
    def __init__(self, kind: str, paths: Sequence[Path], course_id: int, past_term: str | None) -> None:
        self.site = open_existing()
        with self.site.database.read() as db:
            title = ", ".join(path.resolve().name for path in paths)
            self.record = drafts.new_import(db, cohort_named(db, course_id), kind, title, past_term)
            known = drafts.existing_for(db, self.record)
        files = [] if kind == ImportKind.COURSE else [(path.resolve().name, _read(path)) for path in paths]
        self.upload = drafts.ImportUpload(
            kind, files, known, ImportOptions(), self.site.settings.legacy_encoding
        )
        if kind == ImportKind.COURSE:
            self.upload.folder = read_course_folder(paths[0], self.upload.legacy_encoding)

    def settle(self, people: Mapping[str, ListedPerson], row: str, students: str) -> None:
        """Record who a row of the import is.

        A row is named by its label or by the start of its key. A group's students are joined by commas.
        """
        keys = [
            key
            for key, person in people.items()
            if name_key(person.label) == name_key(row) or (len(row) >= 8 and key.startswith(row))
        ]
        if len(keys) != 1:
            raise UserError("“%(row)s” is not exactly one row. Use the code that the preview shows.", row=row)
        if students in (NEW_STUDENT, "skip"):
            self.upload.options.choices[keys[0]] = NEW_STUDENT if students == NEW_STUDENT else []
            return
        members = {member.key: member.id for member in self.upload.known.members.values()}
        wanted = [student.strip() for student in students.split(",")]
        if unknown := [student for student in wanted if student not in members]:
            raise UserError("No student has the id “%(student)s”.", student=unknown[0])
        self.upload.options.choices[keys[0]] = [members[student] for student in wanted]

    def preview(self) -> previews.ImportPreview:
        incoming = self.upload.for_preview()
        with self.site.database.read() as db:
            return previews.preview(db, self.upload, incoming)

    def write(self, preview: previews.ImportPreview, progress: Progress) -> Import:
        return drafts.import_now(self.site, self.record, preview.incoming, self.upload.options, progress)


def _read(path: Path) -> bytes:
    """A folder is read as if it had been zipped. Links are left out: they may point anywhere."""
    if not path.is_dir():
        return path.read_bytes()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for file in sorted(path.rglob("*")):
            name = file.relative_to(path).as_posix()
            if file.is_file() and not file.is_symlink() and "site-packages" not in file.parts:
                archive.write(file, name.encode(errors="replace").decode())
    return packed.getvalue()
