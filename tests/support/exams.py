"""An exam that is sat in the tool, and a way to let its time pass."""

import re
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.operations import Job
from lti_grader.db.tables.timers import Timer
from lti_grader.db.tables.workspace import Draft
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Criteria, Weights
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.services import changes
from lti_grader.services.assignments import evaluating, marks
from lti_grader.services.exams import taking
from tests.support.marking import text_of

ANSWER = "def double(number):\n    return number * 2\n"
# Marked by structure, so that no program has to run.
BY_STRUCTURE = Criteria(references=[ANSWER], weights=Weights(tests=0, structure=1))
EXAM_JOBS = (taking.COLLECT, marks.REFRESH, changes.RECORD_EXAM)


def exam_in(classroom, exercises=1, criteria=BY_STRUCTURE, minutes_held=0, **rules):
    """It opened an hour ago, closes in two, and lasts an hour."""
    each = {"criteria": criteria.model_dump(mode="json")}
    return classroom.assignment(
        exercises=[each | {"statement": f"Question {number}."} for number in range(1, exercises + 1)],
        exam_rules=ExamRules(minutes_held=minutes_held, **rules).model_dump(mode="json"),
        opens_at=now() - timedelta(hours=1),
        closes_at=now() + timedelta(hours=2),
        maximum=10,
    )


def let_pass(site, assignment_id, minutes):
    """Move the exam's own dates back, which is what time passing does to them. Its jobs fall due."""

    def move(row, *names):
        for name in names:
            if moment := getattr(row, name):
                setattr(row, name, moment - timedelta(minutes=minutes))

    with site.database.write() as db:
        assignment = db.get_one(Assignment, assignment_id)
        move(assignment, "opens_at", "due_at", "closes_at", "timers_end_at", "make_ups_end_at")
        for timer in db.scalars(select(Timer).filter_by(assignment_id=assignment_id)):
            move(timer, "started_at", "seen_at", "stopped_at")
        for own in db.scalars(select(Accommodation).filter_by(assignment_id=assignment_id)):
            move(own, "due_at")
        for attempt in db.scalars(select(Attempt).where(Attempt.exercise.has(assignment_id=assignment_id))):
            move(attempt, "submitted_at", "received_at")
        for draft in db.scalars(select(Draft).join(Exercise).filter_by(assignment_id=assignment_id)):
            move(draft, "saved_at")
        db.execute(update(Job).where(Job.kind.in_(EXAM_JOBS)).values(due_at=now()))


class ExamRoom:
    def __init__(self, classroom, visit, name="Ada", **options):
        self.classroom, self.visit = classroom, visit
        self.assignment = exam_in(classroom, **options)
        self.exercises = self.assignment.exercises
        self.member = classroom.member(name=name)
        self.student, self.teacher = visit(self.member), visit(classroom.teacher)
        self.url = f"{classroom.url}/assignments/{self.assignment.id}"

    def start(self, client=None, **options):
        return (client or self.student).post(f"{self.url}/exam", **options)

    def make_up_code(self, member):
        """As staff read it while they watch the exam. Empty if the student has no make-up."""
        page = text_of(self.teacher.get(f"{self.url}/exam/watch")).partition("Access codes for make-ups")[2]
        found = re.search(rf"{re.escape(member.name)} (\w{{8}}) ", page.partition("Not started")[0])
        return found[1] if found else ""

    def start_make_up(self, member, client=None):
        client = client or self.visit(member)
        self.start(client, data={"access_code": self.make_up_code(member)})
        return client

    def exercise_url(self, exercise=None):
        return f"{self.classroom.url}/exercises/{(exercise or self.exercises[0]).id}"

    def save(self, text=ANSWER, exercise=None, client=None, **options):
        draft = {"files": [{"name": "main.py", "text": text}], "version": "same", "after": ["same"]}
        return (client or self.student).post(f"{self.exercise_url(exercise)}/draft", json=draft, **options)

    def finish(self, exercise=None, client=None, **data):
        return (client or self.student).post(f"{self.exercise_url(exercise)}/finish", data=data)

    def wait(self, minutes):
        let_pass(self.classroom.site, self.assignment.id, minutes)
        run_owed(self.classroom.site, *EXAM_JOBS, *evaluating.KINDS)

    def timer(self, member=None):
        return self.classroom.rows(Timer, member_id=(member or self.member).id)[0]

    def minutes_left(self, client=None):
        return round((client or self.student).post(f"{self.url}/exam/clock").json["seconds"] / 60)


@pytest.fixture
def new_exam(classroom, visit):
    return lambda **options: ExamRoom(classroom, visit, **options)
