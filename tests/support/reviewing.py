"""An exercise with marked work, for the pages on which staff review it."""

import pytest

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.gradebook import Grade
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Criteria
from lti_grader.services.assignments import authoring, evaluating, marks
from lti_grader.services.assignments.reviewing import regrades
from tests.support.programs import SUM_OF_EVENS


class Lab:
    """One exercise out of 10. Its work comes with test scores, so no program has to run."""

    def __init__(self, classroom, *, assignment=None, **criteria):
        self.classroom, self.site = classroom, classroom.site
        stated = Criteria(**criteria).model_dump(mode="json")
        self.assignment = classroom.assignment(
            exercises=[{"criteria": stated}], maximum=10, **assignment or {}
        )
        self.exercise = self.assignment.exercises[0]
        self.url = f"{classroom.url}/marking/exercises/{self.exercise.id}"
        self.zeros_url = f"{classroom.url}/marking/assignments/{self.assignment.id}/zeros"

    def hand_in(self, member, source=SUM_OF_EVENS, tests=1.0, **options):
        """Returns the address at which staff mark the attempt."""
        attempt = self.classroom.hand_in(member, self.exercise, source, known_score=tests, **options)
        with self.site.database.write() as db:
            evaluating.owe_marking(db, db.get_one(Attempt, attempt.id))
        self.work()
        return f"{self.classroom.url}/marking/attempts/{attempt.id}"

    def edit(self, **changed):
        with self.site.database.write() as db:
            authoring.edit(db, db.get_one(Exercise, self.exercise.id), self.classroom.teacher, **changed)
        self.work()

    def work(self):
        run_owed(self.site, *evaluating.KINDS, authoring.CHECK, marks.REFRESH, regrades.PREVIEW)

    def grade(self, member):
        """What the gradebook is owed."""
        self.work()
        return next((grade.score for grade in self.classroom.rows(Grade, member_id=member.id)), None)


@pytest.fixture
def lab(classroom):
    return lambda **options: Lab(classroom, **options)
