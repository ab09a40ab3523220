"""Finding faults in the exams that a model learns from."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.messages import Message, msg


class ExamProblem(NamedTuple):
    exam_id: int
    sentence: Message


def marks_off_the_scale(db: Session, course: Course) -> list[ExamProblem]:
    """The exams, of any term, that have marks outside their stated scale."""
    lowest, highest = func.min(ExamMark.low), func.max(ExamMark.high)
    query = select(Exam, lowest, highest).join(ExamMark).join(Cohort).where(Cohort.course_id == course.id)
    query = query.group_by(Exam.id).having((lowest < Exam.minimum) | (highest > Exam.maximum))
    return [
        ExamProblem(
            exam.id,
            msg(
                "The marks of %(exam)s run from %(lowest)s to %(highest)s, but its scale is %(bottom)s to "
                "%(top)s. Until that is corrected, estimates and their ranges may be wrong.",
                exam=exam.title,
                lowest=low,
                highest=high,
                bottom=exam.minimum,
                top=exam.maximum,
            ),
        )
        for exam, low, high in db.execute(query.order_by(Exam.id))
    ]


def marks_not_entered(db: Session, cohort: Cohort, keys: Collection[str]) -> list[ExamProblem]:
    """Those of these exams that have been sat this term, and leave some students unaccounted for."""
    marks = select(ExamMark).where(ExamMark.exam_id == Exam.id)
    absences = select(ExamAbsence).where(ExamAbsence.exam_id == Exam.id, ExamAbsence.member_id == Member.id)
    query = (
        select(Exam.id, Exam.title, func.count())
        .join(Member, Member.studies_in(cohort.id))
        .where(Exam.cohort_id == cohort.id, Exam.key.in_(keys), marks.exists())
        .where(~marks.where(ExamMark.member_id == Member.id).exists(), ~absences.exists())
    )
    return [
        ExamProblem(
            exam_id,
            msg(
                "Students with no mark in %(exam)s: %(count)d. Record who was absent, so that the model "
                "learns who may not sit an exam.",
                exam=title,
                count=count,
            ),
        )
        for exam_id, title, count in db.execute(query.group_by(Exam.id).order_by(Exam.id))
    ]
