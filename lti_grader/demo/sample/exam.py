"""The sample course's midterm, which is open for a visitor to sit and to watch."""

from datetime import timedelta

from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort
from lti_grader.demo.sample.labs import labs
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.services.assignments import editing, exam_setting

ACCESS_CODE = "demo"


def add_midterm(db: Session, cohort: Cohort) -> Assignment:
    """Each student gets one exercise of the second lab's, and one of the third's."""
    title = f"Midterm exam (access code: {ACCESS_CODE})"
    closes_at = now() + timedelta(days=1)
    assignment = editing.create(db, cohort, title, due_at=closes_at, maximum=10)
    assignment.opens_at, assignment.closes_at = now() - timedelta(minutes=5), closes_at
    pools = {"A": labs()[1].exercises, "B": labs()[2].exercises}
    samples = [sample for pool in pools.values() for sample in pool]
    assignment.exercises = [
        Exercise(
            key=sample.key,
            title=sample.title,
            position=position,
            statement=sample.statement,
            criteria=sample.criteria.model_dump(mode="json"),
        )
        for position, sample in enumerate(samples)
    ]
    db.flush()
    names = {sample.key: name for name, pool in pools.items() for sample in pool}
    exam_setting.set_rules(db, assignment, None, ExamRules(minutes=20, access_code=ACCESS_CODE, pools=names))
    return assignment
