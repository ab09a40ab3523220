"""A student's side: upload, receipt, results and mark."""

from datetime import timedelta
from io import BytesIO

import pytest
from sqlalchemy import event, select
from sqlalchemy.exc import OperationalError

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, GroupMembership
from lti_grader.db.tables.attempts import Attempt, File, Result
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.db.tables.operations import Job
from lti_grader.marking.criteria import Case
from lti_grader.services.assignments import marks
from lti_grader.services.assignments.measurements import measurement_of
from tests.support.classroom import Classroom
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING, text_of, upload
from tests.support.sandbox import PROGRAMS
from tests.support.site import on_each_database

DAY = timedelta(days=1)
runs_programs = [pytest.mark.sandbox, pytest.mark.usefixtures("sandbox")]


def test_with_no_criteria_work_is_collected_and_measured_but_not_marked(new_lab, classroom):
    lab = new_lab(None)
    receipt = lab.hand_in("import os\nprint('<b>hi</b>')\n")
    assert "this work is stored" in receipt
    assert "Lines of code 2" in receipt
    assert "<b>hi</b>" in receipt
    assert "no automatic mark" in receipt
    assert classroom.rows(GradeColumn) == classroom.rows(Result) == []


def test_a_c_program_is_measured_as_c_and_gets_no_hints_about_python(new_lab, classroom):
    lab = new_lab(None)
    files = [(BytesIO(b'int main() {\n// why\nputs("hi");\n}\n'), "lab 1.c")]
    sent = lab.student.post(f"{lab.exercise_url}/attempts", data={"files": files})
    lab.work()
    receipt = text_of(lab.student.get(sent.location))
    assert "Lines of code 3" in receipt
    assert "Python" not in receipt
    assert measurement_of(classroom.rows(File)[0]).concepts == ("standard_io",)


def test_a_file_in_another_language_than_the_exercises_is_refused(new_lab, classroom):
    lab = new_lab(DOUBLING)
    response = lab.student.post(
        f"{lab.exercise_url}/attempts", data={"files": [(BytesIO(b"a"), "Main.java")]}
    )
    assert "This is not a Python file. Hand in your .py files" in text_of(response)
    assert classroom.rows(Attempt) == []


def test_pasted_code_is_stored_and_offered_again(new_lab, classroom):
    lab = new_lab(None)
    receipt = lab.student.post(f"{lab.exercise_url}/attempts", data={"code": "x = 'ñ'\r\n"}).location
    [file] = classroom.rows(File)
    assert lab.student.get(f"{receipt}/files/{file.id}").data == "x = 'ñ'\n".encode()
    assert "x = 'ñ'" in text_of(lab.student.get(lab.url))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([], "Choose a file or write your code"),
        ([(b"%PDF-1.7", "answer.pdf")], "cannot be run"),
        ([(b" \n", "answer.py")], "is empty"),
        ([(b"print(1)", "main.py"), (b"\0\1\2\0\xff", "helper.py")], "helper.py"),
    ],
)
def test_an_unusable_upload_is_refused_with_its_cause(new_lab, classroom, files, words):
    lab = new_lab(None)
    data = {"files": [(BytesIO(content), name) for content, name in files]}
    response = lab.student.post(f"{lab.exercise_url}/attempts", data=data)
    assert response.status_code == 400
    assert words in text_of(response)
    assert classroom.rows(Attempt) == []


def test_when_the_database_fails_at_the_commit_the_student_is_told_that_nothing_is_stored(
    new_lab, classroom, site
):
    lab = new_lab(None)

    @event.listens_for(site.database.writers, "before_commit")
    def fill_the_disk(db):
        if db.identity_map and db.scalar(select(Attempt.id)):
            raise OperationalError("COMMIT", None, OSError("disk full"))

    files = [(BytesIO(b"print(1)"), "main.py"), (BytesIO(b"Hello"), "notes.md")]
    response = lab.student.post(f"{lab.exercise_url}/attempts", data={"files": files})
    assert response.status_code == 503
    assert "Nothing was stored" in text_of(response)
    assert "Only Python files are kept" not in text_of(response)
    assert classroom.rows(Attempt) == []


def test_nobody_else_can_see_a_students_work_or_change_an_assignment(new_lab, classroom, visit, site):
    lab = new_lab(None)
    receipt = lab.send(DOUBLE).location
    [file] = classroom.rows(File)
    classmate, elsewhere = visit(classroom.member()), Classroom(site)
    assert (
        classmate.get(receipt).status_code == classmate.get(f"{receipt}/files/{file.id}").status_code == 404
    )
    assert visit(elsewhere.teacher).get(receipt.replace(classroom.url, elsewhere.url)).status_code == 404
    for url in (lab.student_url, f"{lab.url}/edit", f"{lab.exercise_url}/task"):
        assert lab.student.get(url).status_code == 403
    assert lab.student.post(f"{lab.student_url}/override", data={"points": 100}).status_code == 403


def test_before_it_opens_nothing_of_an_assignment_shows(new_lab):
    lab = new_lab(
        DOUBLING.model_copy(update={"data_files": {"d.txt": b"1"}}), opens_at=now() + DAY, statement="Zebra"
    )
    refused = lab.send(DOUBLE)
    assert refused.status_code == 400
    assert "Zebra" not in lab.student.get(lab.url).text + refused.text
    assert lab.student.get(f"{lab.exercise_url}/files/d.txt").status_code == 404
    assert "Zebra" in lab.teacher.get(f"{lab.url}?exercise={lab.exercise.id}").text


def test_a_closed_assignment_gives_the_code_back_and_an_extension_reopens_it(new_lab):
    lab = new_lab(None, due_at=now() - 2 * DAY, closes_at=now() - DAY)
    refused = lab.student.post(f"{lab.exercise_url}/attempts", data={"code": "my_only_copy = 1"})
    assert refused.status_code == 400
    assert "my_only_copy" in refused.text
    lab.as_teacher(f"{lab.student_url}/terms", due_at=f"{now() + DAY:%Y-%m-%dT%H:%M}")
    assert "late" not in lab.hand_in(DOUBLE)


def test_attempts_are_limited_but_repeats_and_staff_uploads_use_none(new_lab, classroom):
    lab = new_lab(None, policy={"max_attempts": 2})
    assert lab.send("a = 1").location == lab.send("a = 1").location
    lab.as_teacher(f"{lab.student_url}/upload", exercise=lab.exercise.id, files=upload("b = 1"))
    assert [lab.send(source).status_code for source in ("c = 1", "d = 1")] == [303, 400]
    lab.as_teacher(f"{lab.student_url}/terms", extra_attempts=1)
    assert lab.send("d = 1").status_code == 303
    assert len(classroom.rows(Attempt)) == 4


class TestWithTests:
    pytestmark = runs_programs

    @on_each_database
    def test_the_best_attempt_is_owed_to_the_gradebook_with_feedback(self, new_lab, classroom):
        lab = new_lab(maximum=20)
        assert "Score 25%" in lab.hand_in(ADD_TWO)
        assert lab.owed() == 5
        lab.hand_in(DOUBLE)
        lab.hand_in("print(0)")
        [grade] = classroom.rows(Grade)
        assert (grade.score, "2 of 2 tests passed." in grade.comment) == (20, True)
        assert sorted(result.test_score for result in classroom.rows(Result)) == [0, 0.25, 1]
        assert "20 / 20" in text_of(lab.student.get(lab.url))
        assert "20 / 20" in text_of(lab.student.get(f"{classroom.url}/assignments"))
        assert "20 / 20" in text_of(lab.teacher.get(f"{classroom.url}/assignments"))
        assert "Handed in 3" in text_of(lab.teacher.get(lab.url))

    def test_the_page_gives_each_kind_of_program_the_commands_verdict(self, new_lab, classroom, site):
        lab = new_lab(DOUBLING.model_copy(update={"cases": [Case(name="one", stdin="21", stdout="42")]}))
        for source, verdict in PROGRAMS.values():
            assert f"Tests passed {int(verdict == 'passed')} of 1" in lab.hand_in(source)
            with site.database.read() as db:
                report = db.get_one(Result, classroom.rows(Attempt)[-1].id).report
            assert report["cases"][0]["verdict"] == verdict

    def test_only_staff_see_a_hidden_case_or_the_reference(self, new_lab):
        lab = new_lab()
        receipt = lab.send("raise ValueError(input())").location
        lab.work()
        seen = text_of(lab.student.get(receipt)) + text_of(lab.student.get(lab.url))
        assert "ValueError: 2" in seen
        assert not [secret for secret in ("4321", "8642", "secret name", "Number?") if secret in seen]
        assert "ValueError: 4321" in text_of(lab.teacher.get(receipt))

    def test_held_marks_reach_nobody_until_their_date(self, new_lab, classroom, site):
        lab = new_lab(marks_held_until=now() + DAY)
        pages = [lab.url, f"{classroom.url}/assignments"]
        seen = lab.hand_in(ADD_TWO) + "".join(text_of(lab.student.get(url)) for url in pages)
        assert not [sign for sign in ("25%", "25 /", "1 of 2", "Failed") if sign in seen]
        assert lab.owed() is None
        [job] = classroom.rows(Job, kind=marks.REFRESH)
        assert abs(job.due_at - lab.assignment.marks_held_until) < timedelta(seconds=30)

        with site.database.write() as db:
            db.get_one(Assignment, lab.assignment.id).marks_held_until = db.get_one(Job, job.id).due_at = (
                now()
            )
        lab.work()
        assert lab.owed() == 25

    def test_an_extension_lifts_a_penalty_and_an_excusal_clears_the_mark(self, new_lab):
        lab = new_lab(due_at=now() - 1.5 * DAY, policy={"penalty_per_day": 10})
        assert "2 days late" in lab.hand_in(DOUBLE)
        assert lab.owed() == 80
        lab.as_teacher(f"{lab.student_url}/terms", due_at=f"{now() + DAY:%Y-%m-%dT%H:%M}")
        assert lab.owed() == 100
        lab.as_teacher(f"{lab.student_url}/terms", excused="y")
        assert lab.owed() is None

    def test_an_override_outlasts_new_attempts_until_it_is_removed(self, new_lab):
        lab = new_lab()
        lab.as_teacher(f"{lab.student_url}/override", points="55", reason="Oral exam")
        lab.hand_in(DOUBLE)
        assert lab.owed() == 55
        assert "Oral exam" in text_of(lab.student.get(lab.url))
        assert lab.teacher.post(f"{lab.student_url}/override", data={"points": "101"}).status_code == 400
        lab.as_teacher(f"{lab.student_url}/override", points="")
        assert lab.owed() == 100

    def test_a_pair_shares_its_attempts_and_cannot_then_split(self, new_lab, classroom, visit):
        lab = new_lab(policy={"group_size": 2})
        partner, third = classroom.member(), classroom.member()
        lab.student.post(f"{lab.url}/group/start")
        [place] = classroom.rows(GroupMembership)
        assert place.code in lab.student.get(lab.url).text
        joins = [
            visit(who).post(f"{lab.url}/group/join", data={"code": place.code.lower()})
            for who in (partner, third)
        ]
        assert [join.status_code for join in joins] == [303, 400]
        lab.hand_in(DOUBLE, visit(partner))
        assert [lab.owed(who) for who in (lab.member, partner, third)] == [100, 100, None]
        assert lab.student.post(f"{lab.url}/group/leave").status_code == 400

        lab.as_teacher(f"{lab.student_url}/group", partner=third.id)
        lab.hand_in(ADD_TWO)
        assert [lab.owed(who) for who in (lab.member, partner, third)] == [100, 100, 25]
        assert third.name in text_of(lab.teacher.get(lab.student_url))
