"""Drafts, Run and Check through their routes, and where their history goes."""

import json
from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from sqlalchemy import update

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, File, Result
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.imports import Import
from lti_grader.db.tables.workspace import Draft, Run, TrialRequest
from lti_grader.jobs import lanes
from lti_grader.jobs.registry import all_tasks
from lti_grader.jobs.runner import Runner, run_owed
from lti_grader.languages import language_named
from lti_grader.marking.criteria import Case, Criteria, Limits
from lti_grader.services import changes
from lti_grader.services.assignments import evaluating
from lti_grader.services.forecasting.cohort_records import CohortRecords
from lti_grader.services.imports.undoing import undo
from lti_grader.services.privacy import erasure, export
from lti_grader.services.workspace import drafts, runs, trials
from lti_grader.web import rate_limits
from lti_grader.web.views import workspace
from tests.support.classroom import Classroom
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING, text_of, upload
from tests.support.uploads import Importer
from tests.support.web import wait_until

AS_SCRIPT = {"Accept": "application/json"}


@pytest.fixture
def lab(new_lab, monkeypatch):
    monkeypatch.setattr(workspace, "WAIT_SECONDS", 0)
    return new_lab(DOUBLING.model_copy(update={"limits": Limits()}))


def files(text, name="main.py"):
    return [{"name": name, "text": text}]


def save(lab, text, version, *after, name="main.py"):
    sent = {"files": files(text, name), "version": version, "after": after}
    return lab.student.post(f"{lab.exercise_url}/draft", json=sent, headers=AS_SCRIPT)


def press(lab, kind, text, client=None, query="", **more):
    client, sent = client or lab.student, {"kind": kind, "files": files(text), **more}
    started = client.post(f"{lab.exercise_url}/trials{query}", json=sent).json
    run_owed(lab.classroom.site, trials.TRY)
    return client.get(started["poll"]).json | {"number": started["number"]}


def test_a_save_replaces_only_a_version_that_it_knows_of(lab, classroom):
    assert save(lab, "one", "a", "").status_code == 200
    assert save(lab, "two", "b", "", "a").status_code == 200  # The first reply was lost.
    for stale in (save(lab, "elsewhere", "x", "a"), save(lab, "one", "a", "")):
        assert (stale.status_code, stale.json["files"]) == (409, files("two"))
    assert save(lab, "two", "y", "").json["version"] == "b"
    assert [draft.files for draft in classroom.rows(Draft)] == [{"main.py": "two"}]
    assert lab.visit(classroom.member()).get(f"{lab.exercise_url}/draft").json == {}


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [("x" * 200_001, "main.py", "200 KB"), ("", "../a.py", "name")],
    ids=["big", "name"],
)
def test_a_draft_past_the_limits_is_refused_with_the_cause(lab, text, name, cause):
    assert cause in save(lab, text, "a", "", name=name).json["problem"]


def test_nothing_runs_before_the_assignment_opens(new_lab):
    lab = new_lab(opens_at=now() + timedelta(1), published=True)
    assert save(lab, "x", "a", "").status_code == 404
    sent = {"kind": "check", "files": files(DOUBLE)}
    assert lab.student.post(f"{lab.exercise_url}/trials", json=sent).status_code == 404


def test_saving_too_often_is_refused_and_still_lets_the_student_hand_in(lab, monkeypatch):
    monkeypatch.setattr(rate_limits, "WORKSPACE_CHANGES", 2)
    assert [save(lab, "x", "a", "").status_code for _ in range(3)] == [200, 200, 429]
    assert lab.send(DOUBLE).status_code == 303


def test_a_refused_hand_in_leaves_its_code_as_the_draft(new_lab, classroom):
    lab = new_lab(due_at=now() - timedelta(2), closes_at=now() - timedelta(1))
    sent = json.dumps({"files": files("mine = 1"), "version": "a", "after": [""]})
    assert lab.student.post(f"{lab.exercise_url}/attempts", data={"draft": sent}).status_code == 400
    assert [draft.files for draft in classroom.rows(Draft)] == [{"main.py": "mine = 1"}]


def test_the_saved_draft_can_be_handed_in_with_the_last_attempts_report(lab, classroom, site):
    def hand_in():
        with site.database.write() as db:
            exercise, student = db.get_one(Exercise, lab.exercise.id), db.get_one(Member, lab.member.id)
            return drafts.hand_in(db, exercise, student, now())

    assert hand_in() is None
    report = (BytesIO(b"%PDF-\xff"), "report.pdf")
    lab.student.post(f"{lab.exercise_url}/attempts", data={"files": [upload(ADD_TWO), report]})
    save(lab, DOUBLE, "a", "")
    attempt = hand_in()
    assert [file.name for file in classroom.rows(File, attempt_id=attempt.id)] == ["main.py"]
    assert [one.name for one in classroom.rows(Attachment, attempt_id=attempt.id)] == ["report.pdf"]
    assert hand_in().id == attempt.id


@pytest.mark.sandbox
def test_input_is_asked_for_and_the_run_keeps_its_random_numbers(sandbox, lab, classroom):
    program = "import random\nprint(random.random())\nprint('<b>' + input('Name? '))"
    first = press(lab, "run", program)
    second = press(lab, "run", program, stdin="Ada\n", continues=first["number"])
    assert (first["wants_input"], second["wants_input"]) == (True, False)
    assert first["html"].partition("Name?")[0] == second["html"].partition("Name?")[0]
    assert "&lt;b&gt;Ada" in second["html"]
    assert (len(classroom.rows(Run)), classroom.rows(Attempt), lab.owed()) == (1, [], None)


@pytest.mark.sandbox
def test_a_turtles_drawing_is_shown(sandbox, lab):
    assert '<img src="data:image/' in press(lab, "run", "import turtle\nturtle.forward(50)")["html"]


@pytest.mark.sandbox
def test_a_student_checks_the_visible_tests_and_a_teacher_all(sandbox, lab, classroom):
    own = press(lab, "check", ADD_TWO)
    assert (own["summary"], "secret" in own["html"]) == ("1 of 1 tests passed.", False)
    attempt = classroom.hand_in(lab.member, lab.exercise, "students_own = 1")
    assert (
        "students_own" in lab.teacher.get(f"{lab.url}?exercise={lab.exercise.id}&attempt={attempt.id}").text
    )
    assert "students_own" not in (
        lab.visit(classroom.member()).get(f"{lab.url}?exercise={lab.exercise.id}&attempt={attempt.id}").text
    )
    theirs = press(lab, "check", ADD_TWO, lab.teacher, f"?attempt={attempt.id}")
    assert (theirs["summary"], "secret name" in theirs["html"]) == ("1 of 2 tests passed.", True)
    assert [run.member_id for run in classroom.rows(Run)] == [lab.member.id]


def test_without_a_sandbox_the_student_is_told_at_once(lab, site, tmp_path):
    site.settings.sandbox_python = tmp_path / "no-python"
    assert "cannot run programs just now" in press(lab, "run", DOUBLE)["summary"]


def recorded_runs(classroom):
    with classroom.site.database.write() as db:
        outbox.owe(db, runs.MEASURE, classroom.cohort.id)
    run_owed(classroom.site, runs.MEASURE)
    with classroom.site.database.read() as db:
        found = CohortRecords(db, db.get_one(Cohort, classroom.cohort.id)).course.runs
    return [run._replace(code=run.code.to_bytes()) for run in found]


@pytest.mark.sandbox
def test_runs_reach_the_model_the_teacher_and_an_export(sandbox, lab, classroom, site, visit):
    press(lab, "run", "print(1 / 0)")
    [run] = recorded_runs(classroom)
    assert run.error == "ZeroDivisionError"
    classroom.hand_in(lab.member, lab.exercise, DOUBLE, known_score=1)
    with site.database.write() as db:
        outbox.owe(db, changes.TALLY, classroom.cohort.id)
    run_owed(site, changes.TALLY)
    assert "ZeroDivisionError" in text_of(lab.teacher.get(f"{classroom.url}/reteach"))

    copy = Classroom(site)
    with lab.teacher.post(f"{classroom.url}/imports/export") as download:
        for _ in range(2):
            Importer(copy, visit(copy.teacher)).upload("course", {"course.zip": download.data}).confirm()
    assert recorded_runs(copy) == [run]
    for record, left in zip(classroom.rows(Import, cohort_id=copy.cohort.id), ([run], []), strict=True):
        with site.database.write() as db:
            undo(db, db.get_one(Import, record.id), None)
        assert recorded_runs(copy) == left


@pytest.mark.sandbox
def test_drafts_and_runs_are_exported_and_erased_and_input_is_soon_forgotten(sandbox, lab, classroom, site):
    save(lab, "in_the_draft = 1", "a", "")
    press(lab, "run", "in_the_run = input()", stdin="typed\n")
    with site.database.write() as db:
        db.execute(update(TrialRequest).values(requested_at=now() - trials.KEPT_FOR))
    trials.forget_old(site, 0, None)
    with site.database.write() as db:
        student = db.get_one(Member, lab.member.id)
        data = ZipFile(BytesIO(export.export_student(db, student.cohort.course, None, [student])))
        assert [word in data.read("data.json") for word in (b"in_the_draft", b"in_the_run", b"typed")] == [
            True,
            True,
            False,
        ]
        erasure.erase_student(db, student.cohort.course, None, [student])
    assert classroom.rows(Draft) == classroom.rows(Run) == []


@pytest.mark.sandbox
@pytest.mark.slow
def test_sleeping_programs_keep_nobody_waiting(sandbox, new_lab, classroom, site, monkeypatch):
    monkeypatch.setattr(evaluating, "TURN_SECONDS", float("inf"))
    cases = [Case(name=str(number), stdout="1") for number in range(100)]
    lab, elsewhere = new_lab(Criteria(cases=cases, limits=Limits(cpu_seconds=0.3))), Classroom(site)
    for _ in range(lanes.CORES):
        classroom.hand_in(classroom.member(), lab.exercise, "import time\nwhile True: time.sleep(1)")
    [exercise] = elsewhere.assignment(exercises=[{"criteria": DOUBLING.model_dump(mode="json")}]).exercises
    right = elsewhere.hand_in(elsewhere.member(), exercise, DOUBLE)
    marking = lanes.Lanes(Runner(site, all_tasks()))
    wait_until(lambda: marking.step() or classroom.rows(Result))
    assert [result.attempt_id for result in classroom.rows(Result)] == [right.id]

    # With someone waiting and their turn over, the sleepers end.
    monkeypatch.setattr(evaluating, "TURN_SECONDS", 0)
    elsewhere.hand_in(elsewhere.member(), exercise, DOUBLE)
    marking.finish(60)


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("starter", "main", "summary", "note"),
    [
        ("", "", "1 of 1", False),
        ("def mine(n): pass", "def mine(n): pass", "1 of 1", False),
        ("import mine\nprint(0)", "import mine\nprint(0)", "0 of 1", False),
        ("", "print(0)", "0 of 1", True),
    ],
    ids=["empty", "starter code", "a driver", "their own"],
)
def test_a_program_opened_beside_an_untouched_main_file_is_the_one_that_counts(
    lab, classroom, site, sandbox, starter, main, summary, note
):
    with site.database.write() as db:
        db.get_one(Exercise, lab.exercise.id).starter = starter
    both = files(main) + files(DOUBLE, "mine.py")
    checked = press(lab, "check", "", files=both)
    assert checked["summary"].startswith(summary)
    assert ("main.py, which does not use mine.py" in checked["html"]) == note
    draft = json.dumps({"files": both, "version": "a", "after": [""]})
    lab.student.post(f"{lab.exercise_url}/attempts", data={"draft": draft})
    lab.work()
    assert (classroom.rows(Result)[0].score == 1) == (summary == "1 of 1")


@pytest.mark.sandbox
@pytest.mark.skipif(not language_named("c").is_installed, reason="GCC is not installed.")
def test_run_does_not_ask_for_a_main_function_that_the_exercise_does_not_need(new_lab, sandbox, monkeypatch):
    monkeypatch.setattr(workspace, "WAIT_SECONDS", 0)
    lab = new_lab(Criteria(language="c", cases=[Case(name="a", kind="call", code="sqr(2)", returns="4")]))
    ran = press(lab, "run", "", files=files("int sqr(int n) { return n * n; }", "main.c"))
    assert "needs no main function" in ran["summary"]


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("starter", "data_files", "own"),
    [
        (
            {"main.py": "import given"},
            {"given.py": b"import mine\nmine.run()"},
            f"def run(): exec({DOUBLE!r})",
        ),
        ({"main.py": "", "tools.py": "n = 1"}, {}, DOUBLE),
    ],
    ids=["driven through a data file", "beside more starter files"],
)
def test_the_rest_of_the_teachers_code_does_not_hide_the_program(
    new_lab, monkeypatch, site, sandbox, starter, data_files, own
):
    monkeypatch.setattr(workspace, "WAIT_SECONDS", 0)
    lab = new_lab(DOUBLING.model_copy(update={"data_files": data_files}))
    with site.database.write() as db:
        exercise = db.get_one(Exercise, lab.exercise.id)
        exercise.starter = starter["main.py"]
        exercise.other_starter_files = {name: starter[name] for name in starter.keys() - {"main.py"}}
    written = [file for name, text in (starter | {"mine.py": own}).items() for file in files(text, name)]
    assert press(lab, "check", "", files=written)["summary"].startswith("1 of 1")
