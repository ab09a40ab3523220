"""An exam in the tool, from its rules to the course's record of its marks."""

import hashlib
from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.db.tables.courses import Cohort, Role
from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.db.tables.gradebook import Grade
from lti_grader.db.tables.launches import ActivityLaunch
from lti_grader.db.tables.operations import Job
from lti_grader.db.tables.timers import Timer
from lti_grader.exercises.reading import read_assignments
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.services import changes
from lti_grader.services.cohorts.cloning import clone_plan
from lti_grader.services.exercises import downloading, updating
from lti_grader.services.forecasting.cohort_records import CohortRecords
from lti_grader.services.imports.exporting import course_contents
from lti_grader.services.workspace import trials
from tests.services.cohorts.test_past_terms import start_new_term
from tests.support.classroom import Classroom
from tests.support.exams import ANSWER, ExamRoom, let_pass
from tests.support.forms import form_in, post_and_confirm
from tests.support.marking import DOUBLE, DOUBLING, text_of, upload
from tests.web.test_every_route import Furnished, requests_to

KEY = "ab" * 32


@pytest.fixture
def exam(new_exam):
    return new_exam()


def page(client, url):
    return text_of(client.get(url, follow_redirects=True))


def posted(exam):
    return [grade.score for grade in exam.classroom.rows(Grade) if grade.score is not None]


def recorded(exam):
    return {mark.member_id: mark.low for mark in exam.classroom.rows(ExamMark)}


def give(exam, minutes, member=None):
    whom = f"/students/{member.id}" if member else ""
    assert post_and_confirm(exam.teacher, f"{exam.url}/exam{whom}/time", minutes=minutes).status_code == 303


def test_a_teacher_makes_an_assignment_an_exam_and_an_ordinary_one_again(classroom, visit):
    assignment, teacher = classroom.assignment(exercises=[{}, {}]), visit(classroom.teacher)
    url = f"{classroom.url}/assignments/{assignment.id}/exam"
    typed = {"opens_at": "2099-01-01T09:00", "closes_at": "2099-01-01T11:00", "minutes": 90}
    form = form_in(teacher, f"{url}/rules", "Save the exam")
    for wrong, complaint in [
        ({"networks": "the lab"}, "is not an address"),
        ({"browser_keys": "abc"}, "A key is 64"),
        ({"pools-0-pool": "a"}, "Pool A needs more"),
        ({"closes_at": "2098-01-01T11:00"}, "must close after"),
    ]:
        assert complaint in text_of(form.send(**typed | wrong))
    typed |= {"networks": "192.0.2.7/24", "pools-0-pool": "a", "pools-1-pool": "A "}
    assert form.send(**typed).status_code == 303
    run_owed(classroom.site, changes.RECORD_EXAM)
    (stored,), (exam,) = classroom.rows(Assignment), classroom.rows(Exam)
    assert stored.exam_rules["networks"] == ["192.0.2.0/24"]
    assert list(stored.exam_rules["pools"].values()) == ["A", "A"]
    assert (exam.held_at, exam.shown) == (stored.opens_at, False)
    assert "follow its assignment" in page(teacher, f"{classroom.url}/exams/{exam.id}")
    assert teacher.post(f"{classroom.url}/exams/{exam.id}/delete").status_code == 400
    teacher.post(f"{url}/rules/delete")
    run_owed(classroom.site, changes.RECORD_EXAM)
    assert classroom.rows(Exam) == []


def test_the_task_shows_only_from_the_start_and_again_once_marks_are_out(exam):
    assert "Question" not in page(exam.student, exam.url)
    assert exam.save().status_code == 403
    exam.start()
    assert "Question 1." in page(exam.student, exam.url)
    exam.finish(code=ANSWER)
    assert "Question" not in page(exam.student, exam.url)
    assert exam.save().status_code == 403
    exam.wait(125)
    assert "Question 1." in page(exam.student, exam.url)
    assert "Your mark 10 / 10" in page(exam.student, f"{exam.url}/exam")
    assert "Question" not in page(exam.visit(exam.classroom.member()), exam.url)


@pytest.mark.parametrize(("minutes", "refusal"), [(-70, "not open yet"), (120, "has closed")])
def test_nobody_starts_outside_the_window(exam, minutes, refusal):
    exam.wait(minutes)
    assert refusal in text_of(exam.start())
    assert exam.classroom.rows(Timer) == []


def test_starting_again_resets_nothing_and_the_window_cuts_a_late_starter_short(exam):
    late = exam.visit(exam.classroom.member())
    exam.start()
    exam.wait(20)
    exam.start()
    assert exam.minutes_left() == 40
    exam.wait(70)
    exam.start(late)
    assert exam.minutes_left(late) == 30


def test_extra_time_and_the_standing_allowance_run_past_the_window_and_hold_everyones_marks(exam):
    form = form_in(exam.teacher, f"{exam.url}/exam/students/{exam.member.id}", "Save the extra time")
    assert form.send(extra_minutes=5, extra_time_percent=50).status_code == 303
    exam.wait(60)
    other = exam.visit(exam.classroom.member())
    for client in (exam.student, other):
        exam.start(client)
        exam.save(client=client)
    assert exam.minutes_left() == 95
    exam.wait(1)
    exam.wait(80)
    assert (exam.minutes_left(), posted(exam), recorded(exam)) == (14, [], {})
    exam.wait(20)
    assert posted(exam) == list(recorded(exam).values()) == [10, 10]


def test_each_browser_needs_the_access_code(new_exam):
    exam = new_exam(access_code="Maple")
    assert "not the access code" in text_of(exam.start(data={"access_code": "ñ"}))
    assert exam.start(data={"access_code": " maple"}).status_code == 303
    elsewhere = exam.visit(exam.member)
    assert "Question" not in page(elsewhere, exam.url)
    assert (exam.save(client=elsewhere).status_code, exam.save().status_code) == (403, 200)
    exam.start(elsewhere, data={"access_code": "MAPLE"})
    assert exam.save(client=elsewhere).status_code == 200


def test_every_request_must_come_from_the_labs_network(new_exam):
    exam = new_exam(networks=["192.0.2.0/24"])
    assert "limited to the lab" in text_of(exam.start(headers={"X-Forwarded-For": "192.0.2.9"}))
    assert exam.start(environ_base={"REMOTE_ADDR": "192.0.2.9"}).status_code == 303
    assert exam.save(environ_base={"REMOTE_ADDR": "::ffff:192.0.2.9"}).status_code == 200
    assert exam.save().status_code == 403
    assert "Question" not in page(exam.student, exam.url)


@pytest.mark.parametrize("header", ["X-SafeExamBrowser-ConfigKeyHash", "X-SafeExamBrowser-RequestHash"])
def test_safe_exam_browser_proves_its_key_for_each_address(new_exam, site, header):
    def signed(path):
        return {header: hashlib.sha256(f"{site.settings.url}{path}{KEY}".encode()).hexdigest()}

    exam = new_exam(browser_keys=[KEY])
    assert "needs Safe Exam Browser" in text_of(exam.start())
    assert exam.start(headers=signed(f"{exam.url}/exam")).status_code == 303
    task = f"{exam.url}?exercise={exam.exercises[0].id}"
    assert exam.student.get(task, headers=signed(task)).status_code == 200
    assert exam.student.get(task, headers=signed(exam.url)).status_code == 302


def test_earlier_work_is_closed_on_every_route_of_every_course_until_the_finish(app, site, visit):
    room = Furnished(site, "privateword")
    exam, student = ExamRoom(room, visit), visit(room.student)
    other_course = Classroom(site, platform_id=room.course.platform_id)
    elsewhere = visit(other_course.member(user_id=room.student.user_id))
    exam.start(student)
    for method, url in requests_to(app, room.arguments):
        reply = student.open(url, method=method)
        assert reply.status_code in (403, 404) or reply.location == f"{exam.url}/exam", (method, url)
    assert elsewhere.get(f"{other_course.url}/assignments").status_code == 403
    exam.finish(client=student)
    assert "privateword" in student.get(f"{room.url}/attempts/{room.arguments['attempt_id']}").text


@pytest.mark.slow
@pytest.mark.sandbox
def test_students_run_and_check_while_results_are_held(new_exam, site, sandbox):
    exam = new_exam(criteria=DOUBLING)
    exam.start()
    press = {"files": [{"name": "main.py", "text": DOUBLE}], "kind": "check"}
    poll = exam.student.post(f"{exam.exercise_url()}/trials", json=press).json["poll"]
    run_owed(site, trials.TRY)
    assert exam.student.get(poll).json["summary"] == "1 of 1 tests passed."
    receipt = exam.student.post(f"{exam.exercise_url()}/attempts", data={"code": DOUBLE}).location
    exam.wait(1)
    assert "Results are shown after the exam." in page(exam.student, receipt)
    assert posted(exam) == []


def test_the_server_hands_in_the_saved_draft_once_when_time_ends(exam):
    exam.start()
    exam.save("unfinished = (\n")
    exam.wait(60 + 5 / 60)
    assert exam.save().status_code == 200, "the last keystrokes are still on their way"
    let_pass(exam.classroom.site, exam.assignment.id, 1)
    assert exam.save("too = 'late'\n").status_code == 403
    assert "being handed in" in page(exam.student, exam.url)
    exam.wait(0)
    exam.wait(1)
    assert [file.name for file in exam.classroom.rows(File)] == ["main.py"]
    assert exam.timer().ran_out
    exam.wait(70)
    assert posted(exam) == [10]


def test_an_older_draft_does_not_displace_a_file_that_was_handed_in(exam):
    exam.start()
    exam.save("older = 1\n")
    exam.student.post(f"{exam.exercise_url()}/attempts", data={"files": upload(ANSWER)})
    exam.wait(61)
    assert len(exam.classroom.rows(Attempt)) == 1


def test_time_given_back_reopens_the_exam_of_those_who_did_not_choose_to_finish(exam):
    done = exam.classroom.member()
    exam.start()
    exam.save("first = 1\n")
    exam.start(exam.visit(done))
    exam.finish(client=exam.visit(done))
    exam.wait(80)
    give(exam, 10)
    assert exam.timer(done).stopped_at
    assert exam.minutes_left() in (10, 11)
    assert "first = 1" in exam.student.get(exam.url).text
    exam.save()
    exam.wait(60)
    assert posted(exam) == [10]


def test_a_later_sitting_shows_its_student_no_results_and_leaves_the_classs_marks_out(exam):
    exam.start()
    exam.finish(code=ANSWER)
    exam.wait(200)
    member = exam.classroom.member()
    give(exam, 30, member)
    late = exam.start_make_up(member)
    late.post(f"{exam.exercise_url()}/attempts", data={"code": ANSWER})
    exam.wait(1)
    assert "Held" in page(late, exam.url)
    assert (posted(exam), list(recorded(exam))) == ([10], [exam.member.id])
    exam.wait(31)
    assert posted(exam) == [10, 10]


def test_a_mark_counts_the_students_own_draw_and_the_rest_of_the_pool_stays_closed(new_exam):
    exam = new_exam(exercises=4, pools={"2": "A", "3": "A", "4": "A"})
    exam.start()
    own = [one for one in exam.exercises if one.key in exam.timer().drawn]
    assert (len(own), own[0].key) == (2, "1")
    for other in set(exam.exercises) - set(own):
        assert exam.save(exercise=other).status_code == 404
        for path in ("", "/group/start"):
            assert exam.student.get(f"{exam.url}{path}?exercise={other.id}").status_code == 404
    exam.save(exercise=own[1])
    exam.wait(125)
    assert posted(exam) == [5]
    form = form_in(exam.teacher, f"{exam.url}/exam/rules", "Save the exam")
    assert "pools cannot change" in text_of(form.send(drawn_from_each=2))
    assert exam.teacher.post(f"{exam.url}/exam/rules/delete").status_code == 400


def test_a_draw_takes_from_each_pool_and_replaces_a_deleted_exercise():
    rules = ExamRules(pools={"a": "1", "b": "1", "c": "2", "d": "2"})
    assert rules.draw(list("abcde"), "db") == list("bde")
    assert rules.draw(list("acde"), "bde") == list("ade")


def test_staff_see_who_has_started_finished_or_gone_quiet(exam):
    members = {name: exam.classroom.member(name=name) for name in ("Bo", "Cy", "Di")}
    clients = {name: exam.visit(member) for name, member in members.items()}
    for client in clients.values():
        exam.start(client)
    exam.finish(client=clients["Di"])
    exam.wait(2)
    exam.minutes_left(clients["Cy"])
    assistant = exam.visit(exam.classroom.member(role=Role.ASSISTANT))
    for staff in (exam.teacher, assistant):
        text = page(staff, f"{exam.url}/exam/watch")
        assert all(row in text for row in ("Ada Not started", "Bo Gone quiet", "Cy Working", "Di Finished"))


def test_its_marks_become_an_exam_follow_each_change_and_are_no_homework(exam, site):
    absent = exam.classroom.member()
    exam.start()
    exam.finish(code=ANSWER)
    exam.wait(1)
    assert recorded(exam) == {}
    exam.wait(125)
    assert recorded(exam) == {exam.member.id: 10}
    assert exam.classroom.rows(Exam)[0].shown
    assert exam.classroom.rows(Job, kind=changes.TRAIN)

    run_owed(site, changes.MEASURE)
    with site.database.read() as db:
        cohort = db.get_one(Cohort, exam.classroom.cohort.id)
        course, contents = CohortRecords(db, cohort).course, course_contents(db, cohort)
        assert (course.exercises, course.work, list(contents.submissions)) == ([], [], [])
        assert len(course.exams[0].marks) == 1

    post_and_confirm(exam.teacher, f"{exam.url}/students/{exam.member.id}/override", points=7)
    zeros = f"{exam.classroom.url}/marking/assignments/{exam.assignment.id}/zeros"
    post_and_confirm(exam.teacher, zeros, members=str(absent.id))
    exam.wait(0)
    assert recorded(exam) == {exam.member.id: 7}
    assert [one.member_id for one in exam.classroom.rows(ExamAbsence)] == [absent.id]
    post_and_confirm(exam.teacher, f"{exam.url}/students/{exam.member.id}/terms", excused="y")
    exam.wait(0)
    assert recorded(exam) == {}


def test_a_copy_for_another_term_is_the_same_exam_to_the_model(exam, site):
    exam.start()
    exam.finish(code=ANSWER)
    exam.wait(125)
    other = exam.classroom.add(Cohort(course_id=exam.classroom.course.id, name="Other", archived_at=now()))
    with site.database.write() as db:
        cohorts = (db.get_one(Cohort, one.id) for one in (exam.classroom.cohort, other))
        (copy,) = clone_plan(db, *cohorts, timedelta(days=364)).values()
    run_owed(site, changes.RECORD_EXAM)
    first, second = exam.classroom.rows(Exam)
    assert (second.key, second.assignment_id) == (first.key, copy.id)


@pytest.mark.parametrize("code", ["maple", ""])
def test_a_copy_gets_an_access_code_that_last_years_students_do_not_know(new_exam, code):
    exam = new_exam(access_code=code)
    start_new_term(exam.classroom, exam.teacher, "Spring")
    old, new = exam.classroom.rows(Assignment)
    fresh = new.exam_rules["access_code"]
    assert (old.exam_rules["access_code"], bool(fresh), fresh == "maple") == (code, bool(code), False)
    assert fresh in page(exam.teacher, f"{exam.classroom.url}/assignments/{new.id}/exam/watch")


def test_a_downloaded_exam_is_an_exam_where_it_is_uploaded(new_exam, site):
    exam = new_exam(exercises=2, access_code="maple", networks=["192.0.2.0/24"], pools={"1": "A", "2": "A"})
    other = Classroom(site)
    with site.database.write() as db:
        definitions = read_assignments(
            downloading.folders([db.get_one(Assignment, exam.assignment.id)]), "cs1"
        )
        cohort = db.get_one(Cohort, other.cohort.id)
        (copy,) = updating.apply(db, cohort, None, updating.plan(db, cohort, definitions))
        assert copy.exam_rules == exam.assignment.exam_rules
        assert [one.key for one in copy.exercises] == ["1", "2"]


def test_saving_outlasts_the_launch_that_the_exam_was_started_from(in_moodle, site, visit):
    in_moodle.open_untested()
    in_moodle.launch(in_moodle.student)
    [exercise], room = in_moodle.rows(Exercise), in_moodle.classroom()
    student = visit(in_moodle.member(in_moodle.student))
    with site.database.write() as db:
        db.get_one(Assignment, exercise.assignment_id).exam_rules = {"minutes": 240}
    student.post(f"{room.url}/assignments/{exercise.assignment_id}/exam")
    with site.database.write() as db:
        db.execute(update(ActivityLaunch).values(open_until=now()))
    draft = {"files": [{"name": "main.py", "text": ANSWER}], "version": "one", "after": []}
    assert student.post(f"{room.url}/exercises/{exercise.id}/draft", json=draft).status_code == 200


def test_the_allowance_is_set_before_any_exam_on_the_students_page(exam):
    form = form_in(exam.teacher, f"{exam.classroom.url}/people/{exam.member.id}", "Save")
    assert form.send(extra_time_percent=25).status_code == 303
    exam.start()
    assert exam.minutes_left() == 75


def test_staff_read_and_try_every_exercise_and_upload_only_for_a_students_draw(new_exam):
    exam = new_exam(exercises=2, pools={"1": "A", "2": "A"})
    exam.start()
    for exercise in exam.exercises:
        assert f"Question {exercise.key}." in page(exam.teacher, f"{exam.url}?exercise={exercise.id}")
        sent = {"exercise": exercise.id, "files": upload(ANSWER)}
        reply = exam.teacher.post(f"{exam.url}/students/{exam.member.id}/upload", data=sent)
        assert reply.status_code == (303 if exercise.key in exam.timer().drawn else 400)
    for path in ("", f"/students/{exam.member.id}", "/edit"):
        assert exam.teacher.get(exam.url + path).status_code == 200
