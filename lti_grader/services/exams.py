"""A cohort's exams: their scales, their dates, and whether students have seen the marks."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Row, and_, func, select
from sqlalchemy.orm import Session

from lti_grader.db.database import lock
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.errors import NotFound, UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes, courses
from lti_grader.services.importing.known import load_known


class Listed(NamedTuple):
    exam: Exam
    cohort: Cohort
    marks: int
    mean: float | None


def listing(db: Session, course: Course) -> list[Listed]:
    """This term's first."""
    query = select(Exam, Cohort, func.count(ExamMark.member_id), func.avg((ExamMark.low + ExamMark.high) / 2))
    query = query.select_from(Exam).join(Cohort).outerjoin(ExamMark).where(Cohort.course_id == course.id)
    order = (Cohort.archived_at.is_not(None), Cohort.id.desc(), Exam.held_at.nulls_last(), Exam.id)
    return [Listed(*row) for row in db.execute(query.group_by(Exam.id, Cohort.id).order_by(*order))]


def get(db: Session, course: Course, exam_id: int) -> Exam:
    """An exam of any of the course's terms."""
    exam = db.scalar(select(Exam).join(Cohort).where(Exam.id == exam_id, Cohort.course_id == course.id))
    if exam is None:
        raise NotFound("This course has no such exam.")
    return exam


def marks_of(db: Session, exam: Exam) -> Sequence[Row[Member, ExamMark]]:
    """Every student, with no mark for those who were absent."""
    own = and_(ExamMark.member_id == Member.id, ExamMark.exam_id == exam.id)
    return db.execute(
        select(Member, ExamMark).outerjoin(ExamMark, own).where(Member.studies_in(exam.cohort_id))
    ).all()


def sections_of(db: Session, cohort_id: int) -> list[str]:
    query = select(Member.section).where(Member.studies_in(cohort_id)).distinct()
    return sorted(filter(None, db.scalars(query)))


def add(db: Session, cohort: Cohort, actor: Member, title: str) -> Exam:
    """An exam that has no marks yet. With an earlier term's name, it is this term's sitting of that exam."""
    lock(db, cohort.course)
    exam = Exam(
        cohort_id=cohort.id,
        key=load_known(db, cohort.course, cohort).exam_key(title),
        title=title,
        maximum=10.0,
    )
    if db.scalar(select(Exam.id).filter_by(cohort_id=cohort.id, key=exam.key)):
        raise UserError("This term already has an exam called “%(title)s”.", title=title)
    db.add(exam)
    db.flush()
    audit.record(db, cohort.course_id, actor, msg("Added the exam %(title)s", title=title))
    changes.marks_changed(db, cohort)
    return exam


def change(
    db: Session, exam: Exam, actor: Member, by_section: Mapping[str, datetime], **columns: Any
) -> None:
    """The marks stay as they are, so a new scale must hold them."""
    ends = select(func.min(ExamMark.low), func.max(ExamMark.high)).filter_by(exam_id=exam.id)
    lowest, highest = db.execute(ends).one()
    if lowest is not None and (lowest < columns["minimum"] or highest > columns["maximum"]):
        raise UserError(
            "The marks run from %(lowest)s to %(highest)s, so the scale must cover that.",
            lowest=lowest,
            highest=highest,
        )
    columns["held_at_by_section"] = {
        section: at.astimezone(UTC).isoformat() for section, at in by_section.items()
    }
    changed = {name: value for name, value in columns.items() if getattr(exam, name) != value}
    if not changed:
        return
    detail: dict[str, Any] = {name: [str(getattr(exam, name)), str(value)] for name, value in changed.items()}
    for name, value in changed.items():
        setattr(exam, name, value)
    cohort = db.get_one(Cohort, exam.cohort_id)
    audit.record(db, cohort.course_id, actor, msg("Changed the exam %(title)s", title=exam.title), **detail)
    changes.marks_changed(db, cohort)


def remove(db: Session, exam: Exam, actor: Member) -> None:
    cohort = db.get_one(Cohort, exam.cohort_id)
    audit.record(db, cohort.course_id, actor, msg("Deleted the exam %(title)s", title=exam.title))
    db.delete(exam)
    drop_lost_targets(db, cohort.course, actor)
    changes.marks_changed(db, cohort)


def drop_lost_targets(db: Session, course: Course, actor: Member | None) -> None:
    """An exam that no term has any longer cannot be estimated."""
    keys = set(db.scalars(select(Exam.key).join(Cohort).filter_by(course_id=course.id)))
    if course.settings.target.keys() - keys:
        target = {key: weight for key, weight in course.settings.target.items() if key in keys}
        courses.configure(db, course, actor, target=target)
