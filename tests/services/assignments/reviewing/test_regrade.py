import html
import re

import pytest

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Result
from lti_grader.db.tables.regrades import RegradeResult
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Case, Weights
from lti_grader.marking.results import Evaluation
from lti_grader.marking.structure import structure_mark
from lti_grader.services.assignments.reviewing import regrades
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import text_of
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
    post_and_confirm(teacher, work.hand_in(cy, tests=0), override="3")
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
    applied = form_in(teacher, page, "Apply the regrade").send()
    # No worker has run yet.
    shown = text_of(teacher.get(applied.location))
    assert "The new criteria are in effect. 2 marks changed." in shown
    sheet = teacher.get(f"{applied.location}?export=submissions").text
    assert [float(line.rpartition(",")[2]) for line in sheet.splitlines()[1:]] == [5, 5, 3]
    assert [work.grade(one) for one in (ana, bo, cy)] == [5, 5, 3]
    assert classroom.rows(RegradeResult) == []


def test_a_changed_test_is_run_again_for_the_preview(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    work.hand_in(ana, "print('Total: 6')", tests=None)
    work.edit(cases=[CASE, Case(name="two", stdin="2")])
    assert work.grade(ana) == 10
    form_in(teacher, previewed(teacher, work), "Apply the regrade").send()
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

    drop = "Yes, go ahead"
    assert "changed after you opened the page" in form_in(teacher, page, drop).send().text
    assert (
        "Nothing to regrade"
        in teacher.get(form_in(teacher, f"{work.url}/regrade", drop).send().location).text
    )
    assert work.grade(ana) == 0


def test_work_that_arrives_after_the_preview_is_regraded_too(classroom, work, visit):
    ana, bo, teacher = classroom.member(), classroom.member(), visit(classroom.teacher)
    work.hand_in(ana, tests=0)
    work.edit(weights=HALVES)
    page = previewed(teacher, work)
    work.hand_in(bo, tests=0)
    assert "1 attempt came in after this preview" in teacher.get(f"{work.url}/regrade").text
    applied = form_in(teacher, page, "Apply the regrade").send()
    assert "1 attempt came in after the preview, and is being regraded" in teacher.get(applied.location).text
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


def test_a_new_exercise_counts_only_after_a_preview_of_the_totals(new_lab, classroom):
    lab = new_lab()
    classroom.hand_in(lab.member, lab.exercise, known_score=1)
    second = lab.as_teacher(f"{lab.url}/exercises").location.removesuffix("/task")
    lab.as_teacher(f"{second}/case/io", name="one", weight=1, stdin="1", stdout="2")
    assert lab.owed() == 100
    assert "not in effect yet" in lab.teacher.get(f"{second}/task").text

    regrade = form_in(lab.teacher, f"{second}/task", "Preview the regrade").send().location
    run_owed(classroom.site, regrades.PREVIEW)
    assert f"{lab.member.name} 100 50 −50" in text_of(lab.teacher.get(regrade))
    assert form_in(lab.teacher, regrade, "Apply the regrade").send().status_code == 302
    lab.work()
    assert lab.owed() == 50

    preview = lab.teacher.post(f"{second}/delete")
    assert "50 / 100 100 / 100" in text_of(preview)
    confirmed(lab.teacher, preview)
    lab.work()
    assert lab.owed() == 100


def test_a_regrade_is_shown_again_if_it_would_now_do_something_else(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    work.hand_in(ana, tests=0)
    work.edit(weights=HALVES)
    page = previewed(teacher, work)
    work.hand_in(ana, SUM_OF_EVENS + "# again", tests=0.25)
    again = form_in(teacher, page, "Apply the regrade").send()
    assert "The marks moved while you were looking" in again.text
    assert work.grade(ana) == 2.5
