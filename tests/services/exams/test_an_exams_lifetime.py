"""An exam through backups, regrades, erasure and copies: no code is lost, and nothing held gets out."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.attempts import Attempt, Mark
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.gradebook import Grade
from lti_grader.db.tables.timers import Timer
from lti_grader.db.tables.workspace import Draft
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments import authoring
from lti_grader.services.assignments.reviewing import regrades
from lti_grader.services.gradebook import postings
from lti_grader.services.privacy.erasure import enforce_retention
from tests.services.cohorts.test_copies_and_terms import link_in
from tests.services.cohorts.test_past_terms import start_new_term
from tests.services.exams.test_make_ups import DAY, in_days, is_out
from tests.services.exams.test_sitting_an_exam import give, page, posted, recorded
from tests.services.operating.test_backups import command
from tests.support.connection import words
from tests.support.exams import ANSWER, EXAM_JOBS, ExamRoom
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import ADD_TWO, DOUBLING


@pytest.fixture
def back_up(site, tmp_path):
    """Takes a backup, and returns the way to restore it."""

    def run(*arguments):
        result = command(site.settings, *arguments, tmp_path / "backup.sqlite")
        assert result.exit_code == 0, result.output

    def take():
        run("backup")
        return lambda: run("restore", "--replace")

    return take


@pytest.mark.slow
def test_a_sitting_goes_on_from_a_backup_and_the_browsers_newer_code_is_kept(new_exam, back_up):
    exam = new_exam(access_code="maple", minutes_held=30)

    def save(text, version, after):
        draft = {"files": [{"name": "main.py", "text": text}], "version": version, "after": [after]}
        return exam.student.post(f"{exam.exercise_url()}/draft", json=draft)

    exam.start(data={"access_code": "maple"})
    save("first = 1\n", "one", "")
    give(exam, 5, exam.member)
    exam.wait(20)
    restore = back_up()
    save("second = 2\n", "two", "one")
    restore()
    assert exam.minutes_left() == 45
    conflict = save(ANSWER, "three", "two")
    assert (conflict.status_code, "first = 1" in conflict.text) == (409, True)
    assert save(ANSWER, "three", "one").status_code == 200
    exam.wait(110)
    assert not is_out(exam)
    exam.wait(30)
    assert (posted(exam), recorded(exam)) == ([10], {exam.member.id: 10})


@pytest.mark.slow
def test_marks_that_a_backup_holds_come_out_in_their_time(new_exam, back_up):
    exam = new_exam(minutes_held=30)
    exam.start()
    exam.save()
    exam.wait(125)
    restore = back_up()
    exam.wait(30)
    restore()
    assert not is_out(exam)
    exam.wait(30)
    assert is_out(exam)
    assert (posted(exam), recorded(exam)) == ([10], {exam.member.id: 10})


@pytest.mark.slow
def test_a_backups_older_draft_does_not_lower_a_mark_that_the_gradebook_has(connected, visit, back_up):
    def let_the_exam_end():
        exam.wait(DAY)
        run_owed(connected.site, postings.DELIVER)
        return link.columns[0].grade(connected.student)

    connected.launch(connected.teacher, connected.course)
    exam = ExamRoom(connected.classroom(), visit)
    (link,) = connected.choose(choice=exam.assignment.id)
    connected.launch(connected.student, link)
    exam.start(student := visit(connected.member(connected.student)))
    exam.save("first = 1\n", client=student)
    restore = back_up()
    exam.save(client=student)
    assert let_the_exam_end() == 10
    restore()
    assert let_the_exam_end() == 10
    assert [(grade.state, grade.score) for grade in connected.rows(Grade)] == [("kept", 0)]


@pytest.mark.slow
@pytest.mark.sandbox
@pytest.mark.parametrize("minutes", [5, 125, 160], ids=["sitting", "held", "out"])
def test_a_regrade_reaches_the_gradebook_the_student_and_the_courses_exam(new_exam, site, sandbox, minutes):
    exam = new_exam(criteria=DOUBLING, minutes_held=30)
    exam.start()
    receipt = exam.student.post(f"{exam.exercise_url()}/attempts", data={"code": ADD_TWO}).location
    exam.wait(minutes)
    exam.teacher.post(f"{exam.exercise_url()}/remove", data={"name": "secret name"})
    regrade = f"{exam.classroom.url}/marking/exercises/{exam.exercises[0].id}/regrade"
    run_owed(site, authoring.CHECK)
    exam.teacher.post(f"{regrade}/preview")
    run_owed(site, regrades.PREVIEW)
    assert posted(exam) == ([2.5] if minutes == 160 else [])
    confirmed(exam.teacher, form_in(exam.teacher, regrade, "Apply the regrade").send())
    exam.wait(0)
    if minutes < 160:
        assert posted(exam) == []
        for url in (receipt, exam.url, f"{exam.url}/exam", f"{exam.classroom.url}/assignments"):
            assert "10 / 10" not in page(exam.student, url)
        assert "Score 100%" not in page(exam.student, receipt)
        exam.wait(160 - minutes)
    assert (posted(exam), recorded(exam)) == ([10], {exam.member.id: 10})
    assert "Your mark 10 / 10" in page(exam.student, exam.url)
    assert "Score 100%" in page(exam.student, receipt)


@pytest.mark.parametrize("minutes", [0, 30], ids=["sitting", "sat"])
def test_erasing_a_student_takes_their_sitting_and_leaves_the_classs_marks(new_exam, minutes):
    exam = new_exam()
    bo = exam.classroom.member(extra_time_percent=50)
    exam.wait(70)
    for client in (exam.student, browser := exam.visit(bo)):
        exam.start(client)
        exam.save(client=client)
    exam.wait(1)
    exam.wait(55 + minutes)
    assert posted(exam) == ([10, 10] if minutes else [])
    exam.teacher.post(f"{exam.classroom.url}/privacy/students/{bo.id}/erase")
    assert exam.save(client=browser).status_code == 401
    exam.wait(0)
    assert (posted(exam), recorded(exam)) == ([10], {exam.member.id: 10})
    assert [len(exam.classroom.rows(table)) for table in (Timer, Draft, Attempt)] == [1, 1, 1]


def test_retention_takes_a_terms_sittings_and_leaves_the_next_terms_exam(new_exam, site):
    exam = new_exam()
    room = exam.classroom
    exam.start()
    exam.save()
    exam.wait(DAY)
    start_new_term(room, exam.teacher, "Spring")
    run_owed(site, *EXAM_JOBS)
    room.configure(retention_days=30)
    with site.database.write() as db:
        db.execute(update(Cohort).filter_by(id=room.cohort.id).values(archived_at=now() - timedelta(40)))
    enforce_retention(site, 0, lambda done, total: None)
    exam_of_the_course, copy = *room.rows(Exam), *room.rows(Assignment)
    assert exam_of_the_course.assignment_id == copy.id
    assert not any(map(room.rows, (Timer, Draft, Attempt, Mark, ExamMark)))
    assert exam.teacher.get(f"{room.url}/assignments/{copy.id}/exam/watch").status_code == 200


@pytest.mark.slow
def test_a_copied_exam_has_nothing_of_its_sittings_and_waits_for_its_day(connected, visit):
    connected.tool.custom |= {"course_start": f"{in_days(-90)}:00+00:00"}
    connected.launch(connected.teacher, connected.course)
    exam = ExamRoom(connected.classroom(), visit, access_code="maple", minutes_held=30)
    (link,) = connected.choose(choice=exam.assignment.id)
    connected.launch(connected.student, link)
    member, absent = connected.member(connected.student), exam.member
    exam.start(student := visit(member), data={"access_code": "maple"})
    exam.finish(client=student, code=ANSWER)
    post_and_confirm(exam.teacher, f"{exam.url}/exam/students/{member.id}", extra_time_percent=50)
    post_and_confirm(exam.teacher, f"{exam.url}/students/{absent.id}/terms", due_at=in_days(200))
    exam.wait(DAY)
    assert recorded(exam) == {member.id: 10}

    course = connected.lms.copy_course(connected.course)
    connected.tool.custom |= {"course_start": f"{in_days(0)}:00+00:00"}
    connected.lms.enrol(course, connected.student, Role.STUDENT)
    connected.launch(connected.teacher, link := link_in(course, link.title))
    entrance = words(connected.launch(connected.student, link).page)
    run_owed(connected.site, *EXAM_JOBS)
    assert "This exam is not open yet." in entrance
    assert "extra minutes" not in entrance
    (copy,) = connected.rows(Assignment, cohort_id=connected.cohort(course).id)
    assert (copy.timers_end_at, copy.make_ups_end_at) == (None, None)
    assert copy.exam_rules["access_code"] != "maple"
    assert not any(connected.rows(table, assignment_id=copy.id) for table in (Timer, Accommodation, Mark))
    (record,) = connected.rows(Exam, cohort_id=copy.cohort_id)
    assert (record.assignment_id, record.shown) == (copy.id, False)
    assert connected.rows(ExamMark, exam_id=record.id) == []
