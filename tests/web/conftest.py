"""One trained course, built once and copied for each test. Every name and title in it holds markup."""

import copy

import pytest
from sqlalchemy import select, update

from lti_grader.config import Settings
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Result
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.results import CaseResult, DiffLine, Evaluation, Problem
from lti_grader.messages import msg
from lti_grader.services import changes
from lti_grader.services.site import open_site
from tests.support.classroom import Classroom
from tests.support.connection import Connection
from tests.support.crawling import MARKUP
from tests.support.marking import DOUBLING
from tests.support.term import Term

CONCEPTS = ["standard_io", "conditionals", "while_loops", "lists", MARKUP]


@pytest.fixture(scope="session")
def trained_term(tmp_path_factory):
    site = open_site(Settings(data=tmp_path_factory.mktemp("trained"), database_url=None))
    term = Term(Classroom(site, title=f"Programming {MARKUP}"))
    term.exam(title=f"Final {MARKUP}")
    term.weakest = term.students[0]
    term.attempts = [
        term.classroom.hand_in(
            term.weakest, term.exercises[0], source, name=f"{MARKUP}.py", submitted_at=term.day(6 + late)
        )
        for late, source in enumerate([f"print('{MARKUP}'\n", f"print('{MARKUP}')\n"])
    ]
    with site.database.write() as db:
        for member in db.scalars(select(Member)):
            member.name, member.section = f"{member.key} {MARKUP}", ("A", MARKUP)[member.id % 2]
            member.launched_at = now()
        db.execute(update(Assignment).values(title=Assignment.key + f" {MARKUP}", statement=MARKUP))
        for index, exercise in enumerate(db.scalars(select(Exercise).order_by(Exercise.id))):
            exercise.concepts = [CONCEPTS[index // 2]]
        _mark_by_hand(db, term.attempts[1])
        changes.class_changed(db, term.classroom.cohort)
    run_owed(
        site, changes.MEASURE, changes.TRAIN, changes.ASSESS_CLASS, changes.ASSESS_STUDENTS, changes.TALLY
    )
    site.database.engine.dispose()
    return term


def _mark_by_hand(db, attempt):
    """What the sandbox would find, so that these tests need none."""
    problem = Problem(message=msg("Your program stopped with an error."), error="NameError", detail=MARKUP)
    case = CaseResult(
        name=MARKUP, verdict="error", score=0, problem=problem, diff=[DiffLine(kind="actual", text=MARKUP)]
    )
    report = Evaluation(cases=[case], parts={"tests": 0}).model_dump(mode="json")
    db.merge(Result(attempt_id=attempt.id, test_score=0, score=0, report=report))
    db.get_one(Exercise, attempt.exercise_id).criteria = DOUBLING.model_dump(mode="json")


@pytest.fixture
def migrated_folder(request, migrated_folder):
    if "term" in request.fixturenames:
        return request.getfixturevalue("trained_term").classroom.site.settings.data
    return migrated_folder


@pytest.fixture
def term(trained_term, site):
    """The trained course, in this test's own copy of the database."""
    term = copy.copy(trained_term)
    term.classroom = copy.copy(trained_term.classroom)
    term.classroom.site, term.url = site, term.classroom.url
    return term


@pytest.fixture
def teacher(term, visit):
    return visit(term.classroom.teacher)


@pytest.fixture
def framed(term, site, tool_url, lms):
    """The trained course inside a practice Moodle, whose one student is the term's weakest."""
    connection = Connection(site, lms)
    connection.link = lms.add_link(connection.course, "Dashboard", None, {"page": "dashboard"})
    with site.database.write() as db:
        course = db.get_one(Cohort, term.cohort_id).course
        db.execute(
            update(Course)
            .filter_by(id=course.id)
            .values(platform_id=connection.platform.id, context_id=connection.course.id)
        )
        db.execute(update(Member).values(user_id=None))
        db.execute(update(Member).filter_by(id=term.weakest.id).values(user_id=connection.student.id))
    return connection
