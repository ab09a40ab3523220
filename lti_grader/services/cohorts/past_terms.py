"""Reading a term that has been archived."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.similarity import SimilarPair
from lti_grader.errors import NotFound
from lti_grader.services.assignments.grading import marks_of

TermTable = type[Member | Assignment | Exercise | Attempt | SimilarPair]
_COHORT_IDS = {
    Member: select(Member.cohort_id),
    Assignment: select(Assignment.cohort_id),
    Exercise: select(Assignment.cohort_id).join(Exercise),
    Attempt: select(Assignment.cohort_id).join(Exercise).join(Attempt),
    SimilarPair: select(Assignment.cohort_id).join(Exercise).join(SimilarPair),
}


class MarkSheet(NamedTuple):
    """A term's marks, in each assignment's or exam's own points, by its id and then by the student's."""

    students: Sequence[Member]
    assignments: Sequence[Assignment]
    exams: Sequence[Exam]
    assignment_marks: dict[int, dict[int, float]]
    exam_marks: dict[int, dict[int, float | str]]


def get(db: Session, course: Course, cohort_id: int) -> Cohort:
    cohort = db.scalar(select(Cohort).filter_by(id=cohort_id, course_id=course.id))
    if cohort is None or cohort.archived_at is None:
        raise NotFound("This course has no such earlier term. It may have been erased.")
    return cohort


def holding(db: Session, course: Course, table: TermTable, row_id: int) -> Cohort | None:
    """The course's archived term that has this row, if any."""
    archived = select(Cohort).filter_by(course_id=course.id).where(Cohort.archived_at.is_not(None))
    return db.scalar(archived.where(Cohort.id.in_(_COHORT_IDS[table].where(table.id == row_id))))


def mark_sheet(db: Session, cohort: Cohort) -> MarkSheet:
    """Every student, with those who left, against every assignment and exam."""
    students = db.scalars(select(Member).filter_by(cohort_id=cohort.id, role=Role.STUDENT)).all()
    in_order = select(Assignment).filter_by(cohort_id=cohort.id).order_by(Assignment.position, Assignment.id)
    assignments = db.scalars(in_order).all()
    exams = db.scalars(select(Exam).filter_by(cohort_id=cohort.id).order_by(Exam.id)).all()
    student_ids = [student.id for student in students]
    assignment_marks = {
        assignment.id: {
            member_id: mark.score * assignment.maximum
            for member_id, mark in marks_of(db, assignment, student_ids).items()
            if mark.score is not None
        }
        for assignment in assignments
    }
    exam_marks: dict[int, dict[int, float | str]] = {exam.id: {} for exam in exams}
    for mark in db.scalars(select(ExamMark).where(ExamMark.exam_id.in_(exam_marks))):
        is_range = mark.low != mark.high
        exam_marks[mark.exam_id][mark.member_id] = f"{mark.low:g} – {mark.high:g}" if is_range else mark.low
    return MarkSheet(students, assignments, exams, assignment_marks, exam_marks)
