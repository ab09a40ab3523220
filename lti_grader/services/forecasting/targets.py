"""The exams that a course's estimate can aim at."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.db.tables.exams import Exam


def exam_titles(db: Session, course: Course) -> dict[str, str]:
    """The titles of every term's exams, by key. This term's title wins."""
    query = select(Exam.key, Exam.title).join(Cohort).where(Cohort.course_id == course.id)
    return dict(db.execute(query.order_by(Cohort.archived_at.is_(None), Exam.id)).all())
