"""A cohort's exams: their scales, their dates, and whether students have seen the marks."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from sqlalchemy import Row, and_, func, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.imports import ApiConnection
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.course_folder import PERSONAL_COLUMNS
from lti_grader.formats.people import title_key
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.courses.settings import configure


class ExamRow(NamedTuple):
    exam: Exam
    cohort: Cohort
    marks: int
    mean: float | None


def listing(db: Session, course: Course) -> list[ExamRow]:
    """The exams of every term of a course, this term's first."""
    query = select(Exam, Cohort, func.count(ExamMark.member_id), func.avg((ExamMark.low + ExamMark.high) / 2))
    query = query.select_from(Exam).join(Cohort).outerjoin(ExamMark).where(Cohort.course_id == course.id)
    order = (Cohort.archived_at.is_not(None), Cohort.id.desc(), Exam.held_at.nulls_last(), Exam.id)
    return [ExamRow(*row) for row in db.execute(query.group_by(Exam.id, Cohort.id).order_by(*order))]


def get(db: Session, course: Course, exam_id: int) -> Exam:
    """An exam of any of the course's terms."""
    exam = db.scalar(select(Exam).join(Cohort).where(Exam.id == exam_id, Cohort.course_id == course.id))
    if exam is None:
        raise NotFound("This course has no such exam.")
    return exam


def marks_of(db: Session, exam: Exam) -> Sequence[Row[Member, ExamMark]]:
    """Every student with their mark in an exam, or with none if they were absent."""
    own = and_(ExamMark.member_id == Member.id, ExamMark.exam_id == exam.id)
    return db.execute(
        select(Member, ExamMark).outerjoin(ExamMark, own).where(Member.studies_in(exam.cohort_id))
    ).all()


def sections_of(db: Session, cohort_id: int) -> list[str]:
    query = select(Member.section).where(Member.studies_in(cohort_id)).distinct()
    return sorted(filter(None, db.scalars(query)))


def of_every_term(db: Session, course_id: int, cohort_id: int | None) -> list[Exam]:
    """This cohort's exams, then the other terms', newest first."""
    order = ((Cohort.id == cohort_id).desc(), Cohort.archived_at.is_not(None), Cohort.id.desc(), Exam.id)
    return list(db.scalars(select(Exam).join(Cohort).filter_by(course_id=course_id).order_by(*order)))


def called(title: str, among: Sequence[Exam]) -> Exam | None:
    return next((exam for exam in among if title_key(exam.title) == title_key(title)), None)


def key_for(title: str, among: Sequence[Exam], cohort_id: int | None) -> str:
    """The key that a cohort's exam of this name has or gets. A shared key pairs exams across terms."""
    namesake = called(title, among)
    own = {exam.key for exam in among if exam.cohort_id == cohort_id}
    if namesake and (namesake.cohort_id == cohort_id or namesake.key not in own):
        return namesake.key
    # The key heads the exam's column in grades.csv.
    key = f"{title} mark" if title_key(title) in ("student", *PERSONAL_COLUMNS) else title
    taken = {title_key(exam.key) for exam in among}
    candidates = (key if number == 1 else f"{key} ({number})" for number in count(1))
    return next(each for each in candidates if title_key(each) not in taken)


def paired_terms(db: Session, exam: Exam) -> Sequence[Cohort]:
    """The other terms that have a sitting of this exam."""
    course_id = db.get_one(Cohort, exam.cohort_id).course_id
    query = select(Cohort).filter_by(course_id=course_id).join(Exam).where(Exam.key == exam.key)
    return db.scalars(query.where(Exam.id != exam.id).order_by(Cohort.id)).all()


def _free_key(db: Session, cohort: Cohort, title: str, renamed: Exam | None = None) -> str:
    others = [exam for exam in of_every_term(db, cohort.course_id, cohort.id) if exam is not renamed]
    if (namesake := called(title, others)) and namesake.cohort_id == cohort.id:
        raise UserError("This term already has an exam called “%(title)s”.", title=title)
    return key_for(title, others, cohort.id)


def _follow_name(db: Session, cohort: Cohort, exam: Exam, title: str, actor: Member) -> None:
    """Give a renamed exam its new name's key. The target and the pull follow it."""
    old, new = exam.key, _free_key(db, cohort, title, exam)
    target = dict(cohort.course.settings.target)
    # The target is this term's exam, whatever it is called, or else the last that bears the name.
    if old in target and (cohort.archived_at is None or not paired_terms(db, exam)):
        weight = target.pop(old)
        configure(db, cohort.course, actor, target=target | {new: target.get(new, 0) + weight})
    if link := db.get(ApiConnection, cohort.id):
        link.chosen = {
            item: use | {"key": new} if (use["use"], use["key"]) == ("exam", old) else use
            for item, use in link.chosen.items()
        }
    exam.key = new


def add(db: Session, cohort: Cohort, actor: Member, title: str) -> Exam:
    """Add an exam with no marks. With an earlier term's name, it is this term's sitting of that exam."""
    exam = Exam(cohort_id=cohort.id, key=_free_key(db, cohort, title), title=title, maximum=10.0)
    db.add(exam)
    db.flush()
    audit.record(db, cohort.course_id, actor, msg("Added the exam %(title)s", title=title))
    changes.marks_changed(db, cohort)
    return exam


def _require_own_terms(exam: Exam) -> None:
    if exam.assignment_id:
        raise UserError("This exam is sat in the tool, and follows its assignment. Change that instead.")


def change(
    db: Session, exam: Exam, actor: Member, by_section: Mapping[str, datetime], **columns: Any
) -> None:
    """Change an exam. The marks stay as they are, so a new scale must hold them."""
    _require_own_terms(exam)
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
    cohort = db.get_one(Cohort, exam.cohort_id)
    if title_key(title := changed.get("title", exam.title)) != title_key(exam.title):
        _follow_name(db, cohort, exam, title, actor)
    for name, value in changed.items():
        setattr(exam, name, value)
    audit.record(db, cohort.course_id, actor, msg("Changed the exam %(title)s", title=exam.title), **detail)
    changes.marks_changed(db, cohort)


def remove(db: Session, exam: Exam, actor: Member | None) -> None:
    _require_own_terms(exam)
    cohort = db.get_one(Cohort, exam.cohort_id)
    audit.record(db, cohort.course_id, actor, msg("Deleted the exam %(title)s", title=exam.title))
    db.delete(exam)
    drop_lost_targets(db, cohort.course, actor)
    changes.marks_changed(db, cohort)


def drop_lost_targets(db: Session, course: Course, actor: Member | None) -> None:
    """Stop estimating any exam that no term has any longer."""
    keys = set(db.scalars(select(Exam.key).join(Cohort).filter_by(course_id=course.id)))
    if course.settings.target.keys() - keys:
        target = {key: weight for key, weight in course.settings.target.items() if key in keys}
        configure(db, course, actor, target=target)
