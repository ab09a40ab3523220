"""An import's life: uploaded, previewed, confirmed, and then written by a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.imports import Import, ImportFile, ImportKind, ImportState
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.archives import Archive
from lti_grader.formats.course_folder import CourseContents, CourseFolder, read_course_zip
from lti_grader.formats.gradebooks import GradebookExport, read_gradebook
from lti_grader.formats.tables import load_table
from lti_grader.formats.text import clean_path
from lti_grader.formats.workbooks import Workbook
from lti_grader.messages import msg
from lti_grader.metrics.collector import collector_paused
from lti_grader.services import audit
from lti_grader.services.imports.existing import ExistingData, load_existing
from lti_grader.services.imports.from_archives import incoming_archives, read_archives
from lti_grader.services.imports.from_folder import incoming_course
from lti_grader.services.imports.from_gradebook import incoming_marks, incoming_sections, outline_of
from lti_grader.services.imports.incoming import Incoming
from lti_grader.services.imports.kinds import describe
from lti_grader.services.imports.options import ImportOptions, Outline
from lti_grader.services.imports.scales import fit_to_scales
from lti_grader.services.imports.write_plan import folder_settings
from lti_grader.services.imports.writing import find_past_cohort, write_import
from lti_grader.services.site import Site

IMPORT = "import"
DROP_DRAFTS = "drop_drafts"
DRAFTS_LAST = timedelta(days=2)
CELLS = "/cells.json"
"""A draft keeps a workbook's cells beside it, under a name that no upload can have."""


def _silent(done: int, total: int) -> None:
    pass


@dataclass
class ImportUpload:
    """Files with what is known of their destination. Reading them needs no open transaction."""

    kind: str
    files: Sequence[tuple[str, bytes]]
    known: ExistingData
    options: ImportOptions
    legacy_encoding: str

    @cached_property
    def table(self) -> bytes | Workbook:
        cells = dict(self.files).get(CELLS)
        return load_table(*self.files[0]) if cells is None else Workbook(cells)

    @cached_property
    def gradebook(self) -> GradebookExport:
        return read_gradebook(self.files[0][0], self.table, self.legacy_encoding, self.options.sheet)

    @cached_property
    def archive(self) -> Archive:
        return read_archives(self.files, self.options.nesting)

    @cached_property
    def folder(self) -> CourseFolder:
        return read_course_zip(*self.files[0], self.legacy_encoding)

    @property
    def outline(self) -> Outline:
        self.options.outline = self.options.outline or outline_of(self.gradebook)
        return self.options.outline

    def check(self) -> None:
        """Raise UserError if the files cannot be read as this kind of import."""
        if self.kind == ImportKind.MARKS:
            self.options.outline = outline_of(self.gradebook)
        else:
            self.incoming()

    def incoming(self, progress: Progress = _silent) -> Incoming:
        match self.kind:
            case ImportKind.SECTIONS:
                return incoming_sections(self.gradebook, self.known)
            case ImportKind.ARCHIVES:
                return incoming_archives(self.archive, self.known, self.options, self.legacy_encoding)
            case ImportKind.MARKS:
                incoming = incoming_marks(self.gradebook, self.known, self.options)
            case _:
                incoming = incoming_course(self.folder.contents(progress), self.known.languages)
                folder_settings(incoming.plan)
        incoming.leave_out_exams(self.known.exams_sat_here)
        fit_to_scales(incoming, self.known, self.options)
        return incoming

    def for_preview(self) -> Incoming:
        """Read the files, and a folder's work too.

        An archive's bad file is listed, but a folder's bad line stops it.
        """
        incoming = self.incoming()
        if self.kind == ImportKind.COURSE:
            incoming.read_work(_silent)
        return incoming


def new_import(db: Session, cohort: Cohort, kind: str, title: str, past_term: str | None = None) -> Import:
    """An unsaved import into this cohort or, given its name, into a past one that need not exist yet."""
    past = find_past_cohort(db, cohort.course_id, past_term) if past_term else None
    return Import(
        cohort_id=(past or cohort).id, kind=kind, title=title[:300], new_cohort=None if past else past_term
    )


def _cohort(db: Session, cohort_id: int) -> Cohort:
    """A past term can go while an import is read: its retention runs out, or its only import is undone."""
    if (cohort := db.get(Cohort, cohort_id)) is None:
        raise NotFound("That term has been removed meanwhile, so nothing was imported. Import again.")
    return cohort


def existing_for(db: Session, record: Import) -> ExistingData:
    cohort = _cohort(db, record.cohort_id)
    if record.new_cohort:
        return load_existing(db, cohort.course, find_past_cohort(db, cohort.course_id, record.new_cohort))
    return load_existing(db, cohort.course, cohort)


@collector_paused()
def start(
    site: Site, cohort_id: int, kind: ImportKind, files: Sequence[tuple[str, bytes]], past_term: str | None
) -> Import:
    """Keep the files as a draft, once they have proved readable."""
    files = [(clean_path(name).rpartition("/")[2][-200:], data) for name, data in files]
    if not files or (len(files) > 1 and kind is not ImportKind.ARCHIVES):
        raise UserError("Choose a file to import.")
    with site.database.read() as db:
        cohort = _cohort(db, cohort_id)
        record = new_import(db, cohort, kind, ", ".join(name for name, _ in files), past_term)
        known = existing_for(db, record)
    upload = ImportUpload(kind, files, known, ImportOptions(), site.settings.legacy_encoding)
    upload.check()
    record.options = upload.options.model_dump(mode="json")
    if kind in (ImportKind.MARKS, ImportKind.SECTIONS) and isinstance(upload.table, Workbook):
        files.append((CELLS, upload.table.json))
    record.files = [ImportFile(name=name, data=data) for name, data in files]
    with site.database.write(cohort.course_id) as db:
        record.cohort = _cohort(db, record.cohort_id)
        db.add(record)
    return record


def get(db: Session, course: Course, import_id: int) -> Import:
    record = db.scalar(
        select(Import).join(Cohort).where(Import.id == import_id, Cohort.course_id == course.id)
    )
    if record is None:
        raise NotFound(
            "This course has no such import. An upload that is not confirmed is dropped after two days."
        )
    return record


def upload_of(db: Session, record: Import, legacy_encoding: str) -> ImportUpload:
    files = [(file.name, file.data) for file in record.files]
    if not files:
        raise UserError("This import is already done.")
    options, known = ImportOptions.model_validate(record.options or {}), existing_for(db, record)
    # A row that was given to a student who has since gone is asked about again.
    options.choices = {
        key: choice
        for key, choice in options.choices.items()
        if isinstance(choice, str) or known.members.keys() >= set(choice)
    }
    return ImportUpload(record.kind, files, known, options, legacy_encoding)


def is_open(db: Session, record: Import) -> bool:
    """Whether it can still be changed: it is a draft, or its job has failed."""
    job = outbox.status(db, IMPORT, record.id)
    return record.state == ImportState.DRAFT or (
        record.state == ImportState.CONFIRMED and bool(job and job.failed)
    )


def save_options(db: Session, record: Import, options: ImportOptions) -> None:
    if not is_open(db, record):
        raise UserError("This import was already confirmed.")
    record.options, record.state = options.model_dump(mode="json"), ImportState.DRAFT


def confirm(db: Session, record: Import, options: ImportOptions, actor: Member | None) -> None:
    save_options(db, record, options)
    record.state = ImportState.CONFIRMED
    audit.record(db, record.cohort.course_id, actor, msg("Confirmed: %(what)s", what=describe(record)))
    outbox.owe(db, IMPORT, record.id, priority=1)


def discard(db: Session, record: Import) -> None:
    if not is_open(db, record):
        raise UserError("This import was already confirmed.")
    db.delete(record)


@collector_paused()
def run_import(site: Site, import_id: int, progress: Progress) -> None:
    """Write a confirmed import.

    It reads everything first, so the transaction is short and a failure leaves nothing.
    """
    with site.database.read() as db:
        if (record := db.get(Import, import_id)) is None or record.state != ImportState.CONFIRMED:
            return
        upload = upload_of(db, record, site.settings.legacy_encoding)
    incoming = upload.incoming(progress)
    work = incoming.read_work(progress)
    with site.database.write() as db:
        if (record := db.get(Import, import_id)) and record.state == ImportState.CONFIRMED:
            write_import(db, record, incoming, work, upload.options)


@collector_paused()
def import_now(
    site: Site, record: Import, incoming: Incoming, options: ImportOptions, progress: Progress = _silent
) -> Import:
    """Write an unsaved import at once, for commands, which need no draft."""
    work = incoming.read_work(progress)
    with site.database.read() as db:
        course_id = _cohort(db, record.cohort_id).course_id
    with site.database.write(course_id) as db:
        record.cohort = _cohort(db, record.cohort_id)
        db.add(record)
        db.flush()
        write_import(db, record, incoming, work, options)
        audit.record(db, record.cohort.course_id, None, msg("Confirmed: %(what)s", what=describe(record)))
    return record


def import_course(
    site: Site, cohort_id: int, contents: CourseContents, past_term: str | None = None
) -> Import:
    """Bring in a whole course with no questions: unknown students are added, and likely scales taken."""
    with site.database.read() as db:
        title = contents.plan.title if contents.plan else ""
        record = new_import(db, db.get_one(Cohort, cohort_id), ImportKind.COURSE, title, past_term)
        languages = existing_for(db, record).languages
    return import_now(site, record, incoming_course(contents, languages), ImportOptions(add_unmatched=True))


def drop_old_drafts(site: Site, _: int, progress: Progress) -> None:
    """Delete abandoned uploads, which hold students' names and work."""
    unfinished = Import.state.in_([ImportState.DRAFT, ImportState.CONFIRMED])
    with site.database.write() as db:
        old = db.scalars(select(Import).where(unfinished, Import.created_at < now() - DRAFTS_LAST)).all()
        db.execute(delete(Import).where(Import.id.in_([record.id for record in old if is_open(db, record)])))
