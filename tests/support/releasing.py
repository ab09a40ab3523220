"""A trained term, and the steps from there to a release."""

import pytest

from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.estimates import Purpose, Standing
from lti_grader.db.tables.gradebook import Grade
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes, releases
from lti_grader.services.release_preview import preview
from tests.support.term import Term


def catch_up(classroom):
    run_owed(classroom.site, changes.MEASURE, changes.TRAIN, changes.ASSESS_CLASS, changes.ASSESS_STUDENTS)


def estimates(classroom, purpose=Purpose.RELEASABLE):
    return {row.member_id: row.grade for row in classroom.rows(Standing, purpose=purpose)}


def owed(classroom):
    return {row.member_id: row.score for row in classroom.rows(Grade)}


def act(classroom, service, *arguments):
    with classroom.site.database.write() as db:
        return service(db, db.get_one(Cohort, classroom.cohort.id), *arguments)


def confirm_column(classroom):
    with classroom.site.database.write() as db:
        releases.create_column(
            db, db.get_one(Cohort, classroom.cohort.id), 10
        ).url = "http://127.0.0.1:9/item"
    act(classroom, releases.confirm_weight, classroom.teacher)


def release(classroom):
    act(classroom, releases.release, classroom.teacher, act(classroom, preview).token)


@pytest.fixture
def term(classroom):
    """Trained, under the default settings."""
    term = Term(classroom)
    term.exam()
    catch_up(classroom)
    return term
