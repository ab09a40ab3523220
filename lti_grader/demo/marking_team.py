"""Marking as a team, as the demo shows it."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Cohort, Role
from lti_grader.services.assignments.reviewing import comment_bank, sharing

COMMENTS = {
    "Choose names that say what each variable holds.": -10,
    "This repeats itself. A loop or a function would say it once.": -15,
    "Clear and easy to follow.": 0,
}


def share_latest_lab(db: Session, cohort: Cohort) -> None:
    """Share the last lab that has work between the teacher and the assistant, with a bank of comments."""
    with_work = select(Assignment).filter_by(cohort_id=cohort.id).join(Exercise).join(Attempt)
    lab = db.scalars(with_work.order_by(Assignment.position.desc()).limit(1)).one()
    staff = sharing.markers(db, cohort)
    sharing.share(db, lab, next(one for one in staff if one.role == Role.TEACHER), staff)
    for exercise in lab.exercises:
        for text, points in COMMENTS.items():
            comment_bank.add(db, exercise, text, points)
