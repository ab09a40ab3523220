"""What the import pages list: past imports, their progress and what they left out."""

from collections.abc import Sequence

from sqlalchemy import Row, select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db import outbox
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.imports import Import, ImportNote, ImportState
from lti_grader.db.tables.operations import Job
from lti_grader.errors import NotFound
from lti_grader.formats.marks import MarkInterval
from lti_grader.services import changes
from lti_grader.services.imports.drafts import IMPORT


def all_courses(db: Session) -> Sequence[Course]:
    return db.scalars(select(Course).order_by(Course.id)).all()


def imports_of(db: Session, course: Course) -> Sequence[Import]:
    query = select(Import).join(Cohort).filter_by(course_id=course.id).options(joinedload(Import.cohort))
    return db.scalars(query.order_by(Import.id.desc())).all()


def past_cohorts(db: Session, course: Course) -> Sequence[Cohort]:
    query = select(Cohort).filter_by(course_id=course.id).where(Cohort.archived_at.is_not(None))
    return db.scalars(query.order_by(Cohort.id.desc())).all()


def cohort_of(db: Session, course: Course, cohort_id: int | None) -> Cohort:
    """One of the course's own cohorts; by default, this term's."""
    if cohort_id is None:
        return course.cohort
    for cohort in (course.cohort, *past_cohorts(db, course)):
        if cohort.id == cohort_id:
            return cohort
    raise NotFound("This course has no such term.")


def running_job(db: Session, record: Import) -> Job | None:
    """The import's own job, and then the one that measures its files."""
    if record.state == ImportState.DONE and record.counts.get("files"):
        return outbox.status(db, changes.MEASURE, record.cohort_id)
    return outbox.status(db, IMPORT, record.id) if record.state == ImportState.CONFIRMED else None


def notes_of(db: Session, record: Import) -> Sequence[Row[ImportNote, Member]]:
    query = select(ImportNote, Member).outerjoin(Member, Member.id == ImportNote.member_id)
    return db.execute(query.where(ImportNote.import_id == record.id).order_by(ImportNote.id)).all()


def stored_marks(db: Session, cohort_id: int | None, exam_key: str) -> dict[int, MarkInterval]:
    """An exam's stored marks, by member id."""
    query = select(ExamMark.member_id, ExamMark.low, ExamMark.high).join(Exam)
    rows = db.execute(query.where(Exam.cohort_id == cohort_id, Exam.key == exam_key))
    return {member: MarkInterval(low, high) for member, low, high in rows}
