import html
import re

import pytest

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Result
from lti_grader.db.tables.regrades import Reappraisal
from lti_grader.marking.criteria import Case, Weights
from lti_grader.marking.results import Evaluation
from lti_grader.marking.structure import structure_mark
from tests.support.programs import PROGRAMS, SUM_OF_EVENS
from tests.support.site import on_each_database

pytestmark = [pytest.mark.sandbox, pytest.mark.usefixtures("sandbox")]

CASE = Case(name="four", stdin="4", stdout="Total: 6\n")
HALVES = Weights(tests=1, structure=1)


@pytest.fixture
def work(lab):
    return lab(cases=[CASE], references=[SUM_OF_EVENS])


def hidden(page, name):
    return {name: html.unescape(re.search(rf'name="{name}" value="(.*?)"', page.text)[1])}


def previewed(teacher, work):
    teacher.post(f"{work.url}/regrade/preview")
    work.work()
    return teacher.get(f"{work.url}/regrade")


@on_each_database
def test_a_regrade_does_what_its_preview_showed_and_keeps_overrides(classroom, work, visit):
    ana, bo, cy = map(classroom.member, ("Ana", "Bo", "Cy"))
    teacher = visit(classroom.teacher)
    work.hand_in(ana, tests=0)
    work.hand_in(bo, "# nothing", tests=1)
    teacher.post(work.hand_in(cy, tests=0), data={"override": "3"})
    work.edit(weights=HALVES)
    assert "Changed: weights." in teacher.get(f"{work.url}/regrade").text

    page = previewed(teacher, work)

    sheet = teacher.get(f"{work.url}/regrade?export=changes").text
    rows = [line.split(",") for line in sheet.splitlines()[1:]]
    assert [(row[0], *map(float, row[1:])) for row in rows] == [
        ("Bo", 10, 5, -5),
        ("Ana", 0, 5, 5),
        ("Cy", 3, 3, 0),
    ]
    assert [work.grade(one) for one in (ana, bo, cy)] == [0, 10, 3]
    teacher.post(f"{work.url}/regrade/apply", data=hidden(page, "digest"))
    assert [work.grade(one) for one in (ana, bo, cy)] == [5, 5, 3]
    assert classroom.rows(Reappraisal) == []


def test_a_changed_test_is_run_again_for_the_preview(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    work.hand_in(ana, "print('Total: 6')", tests=None)
    work.edit(cases=[CASE, Case(name="two", stdin="2")])
    assert work.grade(ana) == 10
    teacher.post(f"{work.url}/regrade/apply", data=hidden(previewed(teacher, work), "digest"))
    assert work.grade(ana) == 5


def test_a_preview_of_other_criteria_cannot_be_applied(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    work.hand_in(ana, tests=0)
    work.edit(weights=HALVES)
    page = previewed(teacher, work)
    work.edit(weights=Weights(tests=0, structure=1))

    assert (
        "Preview the regrade again"
        in teacher.post(f"{work.url}/regrade/apply", data=hidden(page, "digest")).text
    )

    assert "Nothing to regrade" in teacher.post(f"{work.url}/regrade/discard", follow_redirects=True).text
    assert work.grade(ana) == 0


def test_work_that_arrives_after_the_preview_is_regraded_too(classroom, work, visit):
    ana, bo, teacher = classroom.member(), classroom.member(), visit(classroom.teacher)
    work.hand_in(ana, tests=0)
    work.edit(weights=HALVES)
    page = previewed(teacher, work)
    work.hand_in(bo, tests=0)
    assert "1 attempt came in after this preview" in teacher.get(f"{work.url}/regrade").text
    teacher.post(f"{work.url}/regrade/apply", data=hidden(page, "digest"))
    assert work.grade(ana) == work.grade(bo) == 5


@on_each_database
def test_weights_are_fitted_to_the_teachers_marks_and_wait_for_a_regrade(classroom, work, visit):
    teacher = visit(classroom.teacher)
    assert "at least 8 students" in teacher.get(f"{work.url}/weights").text
    for number in range(9):
        source, tests = PROGRAMS[number % 4], number % 3 / 2
        mark = 70 * tests + 30 * structure_mark(source, [SUM_OF_EVENS])
        teacher.post(work.hand_in(classroom.member(), source, tests), data={"points_0": mark})

    page = teacher.get(f"{work.url}/weights")

    assert teacher.post(f"{work.url}/weights", data={"seen": "others"}).status_code == 400
    assert teacher.post(f"{work.url}/weights", data=hidden(page, "seen")).location == f"{work.url}/regrade"
    with work.site.database.read() as db:
        exercise = db.get_one(Exercise, work.exercise.id)
        assert exercise.draft["weights"] == {"tests": 70, "structure": 30, "rubric": 0, "manual": 0}
        assert exercise.criteria["weights"]["structure"] == 0


def test_a_broken_rule_costs_its_penalty_and_is_explained(classroom, lab):
    ana, work = classroom.member(), lab(cases=[CASE], required=["for_loop"])
    work.hand_in(ana)
    assert work.grade(ana) == 5
    with work.site.database.read() as db:
        (rule,) = Evaluation.model_validate(db.query(Result).one().report).broken_rules
    assert "asks you to use a for loop" in str(rule)
