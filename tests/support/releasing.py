"""A trained term, and the steps from there to a release."""

import pytest
from sqlalchemy import delete, select

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, TrainedModel
from lti_grader.db.tables.gradebook import Grade
from lti_grader.db.tables.operations import Job
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.forecasting import releases
from lti_grader.services.forecasting.release_preview import preview
from tests.support.term import Term


def catch_up(classroom):
    run_owed(classroom.site, changes.MEASURE, changes.TRAIN, changes.ASSESS_CLASS, changes.ASSESS_STUDENTS)


def estimates(classroom, purpose=Purpose.RELEASABLE):
    return {row.member_id: row.grade for row in classroom.rows(StoredAssessment, purpose=purpose)}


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


@pytest.fixture(scope="session")
def shared_model():
    """The columns of the default model that ``term`` teaches, once a test has trained it."""
    return {}


@pytest.fixture
def term(classroom, shared_model):
    """Trained under the default settings. The term is the same each time, so only the first test trains."""
    term = Term(classroom)
    term.exam()
    if shared_model:
        with classroom.site.database.write() as db:
            db.execute(delete(Job).filter_by(kind=changes.TRAIN))
            db.add(TrainedModel(**shared_model, created_at=now()))
            changes.class_changed(db, classroom.cohort)
    catch_up(classroom)
    if not shared_model:
        with classroom.site.database.read() as db:
            shared_model.update(db.execute(select(TrainedModel.__table__)).mappings().one())
        del shared_model["id"], shared_model["created_at"]
    return term
