"""An assignment with tests, and the people who use its pages."""

import html
import re
from io import BytesIO

import pytest

from lti_grader.db.tables.gradebook import Grade
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Case, Criteria, Limits
from lti_grader.services.assignments import authoring, evaluating, marks
from tests.support.forms import post_and_confirm

DOUBLE = "print(int(input('Number? ')) * 2)\n"
ADD_TWO = "print(int(input()) + 2)\n"
DOUBLING = Criteria(
    references=[DOUBLE],
    cases=[
        Case(name="two", stdin="2", stdout="4"),
        Case(name="secret name", stdin="4321", stdout="8642", hidden=True, weight=3),
    ],
    limits=Limits(cpu_seconds=0.3),
)


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def upload(source, name="answer.py"):
    return BytesIO(source.encode()), name


class Lab:
    """One assignment with one exercise, a student and the teacher."""

    def __init__(self, classroom, visit, criteria=DOUBLING, **columns):
        self.classroom, self.visit = classroom, visit
        stored = criteria and criteria.model_dump(mode="json")
        self.assignment = classroom.assignment(exercises=[{"criteria": stored}], **columns)
        self.exercise = self.assignment.exercises[0]
        self.member = classroom.member()
        self.student, self.teacher = visit(self.member), visit(classroom.teacher)
        self.url = f"{classroom.url}/assignments/{self.assignment.id}"
        self.exercise_url = f"{classroom.url}/exercises/{self.exercise.id}"
        self.student_url = f"{self.url}/students/{self.member.id}"

    def work(self):
        run_owed(self.classroom.site, *evaluating.KINDS, authoring.CHECK, marks.REFRESH, "measure")

    def send(self, source, client=None):
        return (client or self.student).post(f"{self.exercise_url}/attempts", data={"files": upload(source)})

    def hand_in(self, source, client=None):
        """Upload, have it marked, and return the text of the receipt."""
        sent = self.send(source, client)
        assert sent.status_code == 303, text_of(sent)
        self.work()
        return text_of((client or self.student).get(sent.location))

    def as_teacher(self, url, **data):
        response = post_and_confirm(self.teacher, url, **data)
        assert response.status_code == 303, text_of(response)
        self.work()
        return response

    def owed(self, member=None):
        """The points that the gradebook is owed."""
        grades = self.classroom.rows(Grade, member_id=(member or self.member).id)
        return grades[0].score if grades else None


@pytest.fixture
def new_lab(classroom, visit):
    return lambda criteria=DOUBLING, **columns: Lab(classroom, visit, criteria, **columns)
