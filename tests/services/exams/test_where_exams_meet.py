"""An exam beside the rest of the course: uploads, imports, publishing, privacy and the next term."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.exams import Exam
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments.rules import exam_rules_of
from tests.services.cohorts.test_past_terms import start_new_term
from tests.services.exams.test_make_ups import DAY, in_days, is_out
from tests.services.exams.test_sitting_an_exam import page, posted, recorded
from tests.services.exercises.test_moving import apply, upload
from tests.support.exams import ANSWER, EXAM_JOBS
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import DOUBLE, text_of
from tests.support.uploads import zip_of


@pytest.fixture
def sat(new_exam):
    """Ada has finished with full marks, which are held."""
    exam = new_exam(minutes_held=30)
    exam.start()
    exam.finish(code=ANSWER)
    exam.wait(1)
    return exam


def rules_of(exam):
    return exam_rules_of(exam.classroom.rows(Assignment)[0])


def folder(exam, exercise, rules=""):
    key = exam.assignment.key
    return zip_of(
        {
            f"{key}/assignment.toml": f'title = "Final"\n{rules}',
            f"{key}/{exercise}/exercise.toml": 'title = "Doubling"',
            f"{key}/{exercise}/solutions/solution.py": DOUBLE,
            f"{key}/{exercise}/tests/1.in": "21",
        }
    )


def test_unpublishing_keeps_newcomers_out_and_lets_those_who_started_go_on(new_exam):
    exam = new_exam()
    exam.start()
    form_in(exam.teacher, exam.url, "Unpublish").send()
    assert "Question" in page(exam.student, exam.url)
    assert exam.save().status_code == 200
    assert exam.start(exam.visit(exam.classroom.member())).status_code == 404
    exam.wait(DAY)
    assert posted(exam) == [10]


def test_no_exercise_joins_an_exam_that_students_have_started(sat):
    library = {"exercise": sat.exercises[0].id, "into": sat.assignment.id}
    for reply in (
        upload(sat.teacher, sat.classroom, folder(sat, "extra")),
        sat.teacher.post(f"{sat.classroom.url}/exercises/library", data=library),
        sat.teacher.post(f"{sat.url}/exercises"),
    ):
        assert "no exercise can be added" in text_of(reply)
    assert "Add an exercise" not in page(sat.teacher, sat.url)
    assert len(sat.classroom.rows(Exercise)) == 1


def test_an_upload_keeps_the_exam_rules_that_it_does_not_state(new_exam):
    limits = {"access_code": "maple", "networks": ["127.0.0.0/8"], "pools": {"1": "A", "2": "A"}}
    exam = new_exam(exercises=2, **limits)
    before = rules_of(exam)
    exam.start(data={"access_code": "maple"})
    apply(exam.teacher, upload(exam.teacher, exam.classroom, folder(exam, "1", "[exam]\nminutes = 90")))
    assert rules_of(exam) == before.model_copy(update={"minutes": 90})


@pytest.mark.parametrize(("size", "left"), [(2, {}), (3, {"1": "A", "2": "A"})])
def test_a_deleted_exercise_leaves_its_pool_and_the_rules_can_still_change(new_exam, size, left):
    exam = new_exam(exercises=size, pools={str(key + 1): "A" for key in range(size)})
    exam.start()
    post_and_confirm(exam.teacher, f"{exam.exercise_url(exam.exercises[-1])}/delete")
    form = form_in(exam.teacher, f"{exam.url}/exam/rules", "Save the exam")
    assert confirmed(exam.teacher, form.send(access_code="birch")).status_code == 303
    assert rules_of(exam).pools == left


@pytest.mark.parametrize("action", ["delete", "exam/rules/delete"])
def test_the_courses_exam_goes_with_the_exam_that_it_followed(new_exam, action):
    exam = new_exam()
    post_and_confirm(exam.teacher, f"{exam.url}/students/{exam.member.id}/override", points=4)
    exam.wait(DAY)
    assert recorded(exam) == {exam.member.id: 4}
    assert post_and_confirm(exam.teacher, f"{exam.url}/{action}").status_code == 303
    if action != "delete":
        exam.wait(0)
    assert exam.classroom.rows(Exam) == []


def test_an_import_neither_changes_an_exam_that_is_sat_here_nor_lets_its_marks_out(sat, importer):
    sat.classroom.member(name="Bo")
    sat.wait(130)
    sheet = f"Name,{sat.assignment.title}\nAda,30\nBo,70\n"
    importer.upload("marks", {"marks.csv": sheet})
    importer.details({"exams-0-use": "y", "exams-0-maximum": "100", "exams-0-shown": "y"})
    assert "takes no imported marks" in text_of(importer.page)
    importer.confirm()
    assert [(one.maximum, one.shown) for one in sat.classroom.rows(Exam)] == [(10, False)]
    assert recorded(sat) == {sat.member.id: 10}


def test_erasing_the_student_of_a_make_up_ends_its_hold(sat):
    bo = sat.classroom.member()
    post_and_confirm(sat.teacher, f"{sat.url}/students/{bo.id}/terms", due_at=in_days(9))
    sat.wait(DAY)
    sat.wait(0)
    sat.teacher.post(f"{sat.classroom.url}/privacy/students/{bo.id}/erase")
    run_owed(sat.classroom.site, *EXAM_JOBS)
    assert posted(sat) == [10]


def test_a_students_export_waits_for_their_exam_mark_and_names_only_what_they_met(sat):
    sat.classroom.assignment(title="Surprise quiz", published=False)
    url = f"{sat.classroom.url}/privacy/students/{sat.member.id}/export"
    assert "is still held" in text_of(sat.teacher.post(url))
    sat.wait(DAY)
    data = json.loads(ZipFile(BytesIO(sat.teacher.post(url).data)).read("data.json"))
    assert list(data["assignment_titles"].values()) == [sat.assignment.title]
    assert list(data["exercise_titles"]) == [str(sat.exercises[0].id)]


def test_a_term_does_not_end_while_its_marks_are_held(sat):
    assert "are still held" in text_of(start_new_term(sat.classroom, sat.teacher, "2026"))
    sat.wait(DAY)
    assert is_out(sat)
    start_new_term(sat.classroom, sat.teacher, "2026")
    assert len(sat.classroom.rows(Cohort)) == 2


@pytest.mark.parametrize("button", ["Archive this class", "Move the dates"])
def test_a_term_neither_ends_nor_moves_under_a_student_who_is_sitting(new_exam, button):
    exam = new_exam()
    exam.start()
    exam.save("first = 1\n")
    form = form_in(exam.teacher, f"{exam.classroom.url}/term", button)
    assert "Students are sitting" in text_of(form.send(first_day=in_days(-30)[:10]))
    assert exam.save().status_code == 200
    exam.wait(DAY)
    assert posted(exam) == [10]


def test_an_extension_is_refused_to_a_student_whose_exam_is_over(sat):
    one = post_and_confirm(sat.teacher, f"{sat.url}/students/{sat.member.id}/terms", due_at=in_days(3))
    assert "give them time" in text_of(one)
    bo = sat.classroom.member(name="Bo")
    chosen = {"action": "extend", "due_at": in_days(3), "students": [sat.member.id, bo.id]}
    post_and_confirm(sat.teacher, f"{sat.url}/exceptions", **chosen)
    told = page(sat.teacher, f"{sat.url}/exceptions")
    assert "Saved for 1 student." in told
    assert "1 student has sat the exam" in told
    assert "already has that long" not in told
