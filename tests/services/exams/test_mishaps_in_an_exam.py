"""Outages, old pages and slips during an exam cost nobody their work, and show nobody a result early."""

import json

import pytest

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.gradebook import Grade
from lti_grader.db.tables.workspace import Draft
from tests.services.exams.test_make_ups import DAY, in_days
from tests.services.exams.test_sitting_an_exam import page
from tests.support.exams import ANSWER, let_pass
from tests.support.forms import form_in, post_and_confirm
from tests.support.marking import DOUBLING, text_of, upload


@pytest.fixture
def exam(new_exam):
    return new_exam(exercises=2, minutes_held=30)


def posted(exam):
    return [grade.score for grade in exam.classroom.rows(Grade) if grade.score is not None]


def test_time_for_everyone_leaves_an_earlier_sitting_closed(exam):
    cut_short = exam.classroom.member()
    exam.start()
    exam.wait(45)
    exam.start(exam.visit(cut_short))
    exam.wait(65)
    post_and_confirm(exam.teacher, f"{exam.url}/exam/time", minutes=10, minutes_ago=15)
    assert exam.timer().ran_out
    assert exam.timer(cut_short).stopped_at is None


def test_time_can_be_given_back_after_the_end_before_any_result_is_out(exam):
    exam.wait(70)
    exam.start()
    exam.save()
    exam.wait(75)
    assert "Held" in text_of(exam.student.get(exam.url, follow_redirects=True))
    post_and_confirm(exam.teacher, f"{exam.url}/exam/time", minutes=10)
    exam.wait(0)
    exam.save(exercise=exam.exercises[1])
    exam.wait(35)
    assert posted(exam) == []
    exam.wait(10)
    assert posted(exam) == [10]


def test_a_draft_with_no_program_stops_the_finish_and_is_flagged_at_the_end(exam):
    exam.start()
    draft = {"files": [{"name": "answer.txt", "text": ANSWER}], "version": "a", "after": []}
    exam.student.post(f"{exam.exercise_url(exam.exercises[1])}/draft", json=draft)
    assert "answer.txt: This is not a Python file" in text_of(exam.finish())
    assert exam.timer().stopped_at is None
    exam.wait(61)
    assert "A draft was not handed in" in text_of(exam.teacher.get(f"{exam.url}/exam/watch"))


def test_finishing_after_the_end_hands_in_nothing_new_while_the_workers_lag(exam, classroom):
    exam.start()
    let_pass(classroom.site, exam.assignment.id, 61)
    assert exam.finish(code=ANSWER).status_code == 403
    exam.wait(0)
    assert exam.timer().ran_out
    assert classroom.rows(Attempt) == []


def test_finishing_from_an_old_page_does_not_hand_in_its_code_again(exam):
    exam.start()
    for code in ("first = 1\n", ANSWER):
        exam.student.post(f"{exam.exercise_url()}/attempts", data={"files": upload(code)})
    untyped = {"files": [{"name": "main.py", "text": "first = 1\n"}], "version": "", "after": []}
    assert exam.finish(draft=json.dumps(untyped)).status_code == 303
    assert len(exam.classroom.rows(Attempt)) == 2


def test_what_students_are_answering_cannot_be_deleted(exam):
    exam.start()
    exam.save()
    for url in (exam.url, exam.exercise_url()):
        assert "are writing their answers" in text_of(post_and_confirm(exam.teacher, f"{url}/delete"))
    assert len(exam.classroom.rows(Draft)) == 1


def test_an_exams_dates_keep_a_closing_and_offer_no_rule_that_it_ignores(exam):
    assert "Late work" not in text_of(exam.teacher.get(f"{exam.url}/edit"))
    form = form_in(exam.teacher, f"{exam.url}/edit", "Save the assignment")
    assert "needs a closing date" in text_of(form.send(closes_at=""))
    assert form.send(title="Final").status_code == 303
    assert exam.classroom.rows(Assignment)[0].title == "Final"


def test_time_for_someone_who_missed_the_exam_does_not_lengthen_their_make_up(exam):
    exam.wait(24 * 60)
    post_and_confirm(exam.teacher, f"{exam.url}/exam/students/{exam.member.id}/time", minutes=60)
    post_and_confirm(exam.teacher, f"{exam.url}/students/{exam.member.id}/terms", due_at="2099-01-01T09:00")
    exam.start_make_up(exam.member, exam.student)
    assert exam.minutes_left() == 60


def test_staff_see_a_students_own_end_and_number_of_exercises(new_exam):
    exam = new_exam(exercises=3, pools={"2": "A", "3": "A"})
    exam.start()
    exam.finish(code=ANSWER)
    assert "1 / 2" in text_of(exam.teacher.get(exam.url))
    assert "No deadline" not in text_of(exam.teacher.get(f"{exam.url}/students/{exam.member.id}"))


@pytest.fixture
def cut_short(exam):
    """Ada hands in a first try in her make-up, and saves the answer. Then her extension is taken away."""
    with exam.classroom.site.database.write() as db:
        db.get_one(Assignment, exam.assignment.id).policy = {"counted": "latest"}
    terms = f"{exam.url}/students/{exam.member.id}/terms"
    post_and_confirm(exam.teacher, terms, due_at=in_days(3))
    exam.wait(DAY)
    exam.start_make_up(exam.member, exam.student)
    exam.student.post(f"{exam.exercise_url()}/attempts", data={"code": "first = 1\n"})
    exam.wait(40)
    exam.save()
    post_and_confirm(exam.teacher, terms, due_at="")
    exam.wait(0)
    assert exam.timer().ran_out
    return exam


def test_the_last_draft_is_the_latest_attempt_when_the_end_moves_into_the_past(cut_short):
    cut_short.wait(35)
    assert posted(cut_short) == [5], "one of two exercises is right"


def test_marks_are_held_from_when_a_sitting_was_cut_short(cut_short):
    cut_short.wait(25)
    assert posted(cut_short) == []
    assert "Your mark Held" in page(cut_short.student, cut_short.url)


def test_an_exam_that_is_under_way_admits_latecomers_while_its_tests_change(new_exam):
    exam = new_exam(criteria=DOUBLING)
    exam.start()
    assert exam.teacher.post(f"{exam.exercise_url()}/remove", data={"name": "two"}).status_code == 303
    assert exam.start(exam.visit(exam.classroom.member())).status_code == 303
