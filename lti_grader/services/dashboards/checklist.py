"""How far a course has come, from empty to a released assessment."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.estimates import StoredAssessment
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.releases import Release
from lti_grader.services.forecasting.scales import NEWEST_TERM_FIRST


class Checklist(NamedTuple):
    assignment: bool
    work: bool
    marks: bool
    estimates: bool
    released: bool


def checklist(db: Session, cohort: Cohort) -> Checklist:
    assignments = select(Assignment.id).filter_by(cohort_id=cohort.id)
    steps = (
        assignments,
        select(Attempt.id).join(Exercise).where(Exercise.assignment_id.in_(assignments)),
        select(ExamMark.exam_id).join(Exam).join(Cohort).where(Cohort.course_id == cohort.course_id),
        select(StoredAssessment.member_id)
        .join(Member)
        .where(Member.cohort_id == cohort.id, StoredAssessment.grade.is_not(None)),
        select(Release.id).filter_by(cohort_id=cohort.id),
    )
    done = Checklist._make(map(bool, db.execute(select(*(step.exists() for step in steps))).one()))
    # A copied course has estimates from the original's model, and needs no marks of its own.
    return done._replace(marks=done.marks or done.estimates)


def past_term_without_marks(db: Session, course: Course) -> Cohort | None:
    """The latest past term that has work but no exam marks, so that no model can be trained on it yet."""
    work = select(Attempt.id).join(Exercise).join(Assignment).where(Assignment.cohort_id == Cohort.id)
    marks = select(ExamMark.exam_id).join(Exam).where(Exam.cohort_id == Cohort.id)
    past = select(Cohort).where(Cohort.course_id == course.id, Cohort.archived_at.is_not(None))
    return db.scalar(past.where(work.exists(), ~marks.exists()).order_by(*NEWEST_TERM_FIRST).limit(1))
