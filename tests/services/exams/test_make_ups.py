"""Those who miss an exam: their make-ups hold the class's marks, and their absences follow their zeros."""

from datetime import timedelta

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.exams import Exam, ExamAbsence
from tests.services.exams.test_sitting_an_exam import page, posted, recorded
from tests.support.exams import ANSWER
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import text_of
from tests.support.site import on_each_database

DAY = 24 * 60


@pytest.fixture
def exam(new_exam):
    """Ada has finished, and Bo has not come."""
    exam = new_exam(minutes_held=30)
    exam.bo = exam.classroom.member(name="Bo")
    exam.start()
    exam.finish(code=ANSWER)
    exam.wait(1)
    return exam


def in_days(days):
    return (now() + timedelta(days)).strftime("%Y-%m-%dT%H:%M")


def change_bos(exam, what, **typed):
    reply = post_and_confirm(exam.teacher, f"{exam.url}/students/{exam.bo.id}/{what}", **typed)
    assert reply.status_code == 303


def is_out(exam):
    exam.wait(0)
    shown = "Question" in page(exam.student, exam.url)
    assert bool(posted(exam)) == exam.classroom.rows(Exam)[0].shown == shown
    return shown


@on_each_database
def test_a_make_up_holds_the_classs_marks_and_exercises_until_it_is_sat(exam):
    change_bos(exam, "terms", due_at=in_days(3))
    exam.wait(DAY)
    assert not is_out(exam)
    assert recorded(exam) == {exam.member.id: 10}, "the model need not wait"
    for url in (exam.url, f"{exam.url}/exam/watch"):
        assert "held for a make-up: Bo" in page(exam.teacher, url)
    assert "Bo Own deadline" in page(exam.teacher, f"{exam.url}/exceptions")
    bo = exam.start_make_up(exam.bo)
    exam.wait(20)
    assert not is_out(exam)
    exam.finish(client=bo, code=ANSWER)
    assert is_out(exam)
    assert posted(exam) == [10, 10]


@pytest.mark.parametrize("code", ["maple", ""])
def test_a_make_up_starts_only_with_its_students_own_code(new_exam, code):
    exam = new_exam(access_code=code)
    bo, cy = (exam.classroom.member(name=name) for name in ("Bo", "Cy"))
    extended = {"action": "extend", "due_at": in_days(3), "students": [exam.member.id, bo.id, cy.id]}
    post_and_confirm(exam.teacher, f"{exam.url}/exceptions", **extended)
    assert exam.start(data={"access_code": code}).status_code == 303, "Ada comes with the class after all"
    exam.wait(DAY)
    assert "their own access code" in page(exam.teacher, exam.url)
    at_home = exam.visit(bo)
    assert "This is a make-up" in page(at_home, exam.url)
    assert exam.make_up_code(bo) not in page(at_home, exam.url)
    for known in (code, exam.make_up_code(cy)):
        assert exam.start(at_home, data={"access_code": known}).status_code == 400
    assert exam.save(client=exam.start_make_up(bo)).status_code == 200
    assert exam.save(client=at_home).status_code == 403


@pytest.mark.parametrize("typed", [{"excused": "y"}, {"due_at": ""}, None])
def test_the_hold_ends_with_the_make_up(exam, typed):
    change_bos(exam, "terms", due_at=in_days(3))
    exam.wait(DAY)
    if typed:
        form = form_in(exam.teacher, f"{exam.url}/students/{exam.bo.id}", "Save the exceptions")
        preview = form.send(**typed)
        assert "Ada Held until" in text_of(preview)
        confirmed(exam.teacher, preview)
    else:
        exam.wait(3 * DAY)
    assert is_out(exam)


def test_extra_minutes_hold_the_marks_for_as_long_as_their_student_can_start(exam):
    form = form_in(exam.teacher, f"{exam.url}/exam/students/{exam.bo.id}", "Save the extra time")
    form.send(extra_minutes=90)
    exam.wait(170)
    assert not is_out(exam)


def test_the_teacher_lets_the_marks_out_once_only_make_ups_hold_them(exam):
    change_bos(exam, "terms", due_at=in_days(3))
    assert "Let the marks out" not in page(exam.teacher, exam.url)
    assert exam.teacher.post(f"{exam.url}/exam/release").status_code == 400
    exam.wait(DAY)
    assistant = exam.visit(exam.classroom.member(role=Role.ASSISTANT))
    assert assistant.post(f"{exam.url}/exam/release").status_code == 403
    confirmed(exam.teacher, form_in(exam.teacher, exam.url, "Let the marks out").send())
    assert is_out(exam)
    change_bos(exam, "terms", due_at=in_days(5))
    assert is_out(exam)
    assert "can read the exercises" in page(exam.teacher, exam.url)
    assert "Question" not in page(exam.visit(exam.bo), exam.url)


@pytest.fixture
def zeros(exam):
    exam.wait(DAY)
    url = f"{exam.classroom.url}/marking/assignments/{exam.assignment.id}/zeros"
    post_and_confirm(exam.teacher, url, members=str(exam.bo.id))
    assert absent(exam) == [exam.bo.id]
    return url


def absent(exam):
    exam.wait(0)
    return [one.member_id for one in exam.classroom.rows(ExamAbsence)]


@pytest.mark.parametrize("cause", ["taken back", "excusal", "make-up", "override", "postponed"])
def test_an_absence_ends_with_the_zero_that_recorded_it(exam, zeros, cause):
    if cause == "taken back":
        post_and_confirm(exam.teacher, f"{zeros}/take-back", members=str(exam.bo.id))
    elif cause == "override":
        change_bos(exam, "override", points=4)
    elif cause == "postponed":
        form = form_in(exam.teacher, f"{exam.url}/exam/rules", "Save the exam")
        confirmed(exam.teacher, form.send(closes_at=in_days(2)))
    else:
        change_bos(exam, "terms", **{"excused": "y"} if cause == "excusal" else {"due_at": in_days(2)})
    assert absent(exam) == []


def test_an_absence_is_removed_where_it_was_recorded(exam, zeros):
    cy, (record,) = exam.classroom.member(), exam.classroom.rows(Exam)
    url = f"{exam.classroom.url}/exams/{record.id}/absences"
    exam.teacher.post(url, data={"students": cy.id})
    assert "Take the zero back" in text_of(exam.teacher.post(f"{url}/{exam.bo.id}/remove"))
    post_and_confirm(exam.teacher, f"{zeros}/take-back", members=str(exam.bo.id))
    assert absent(exam) == [cy.id]
