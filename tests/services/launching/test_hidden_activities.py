"""What a student finds of an assignment that the LMS, or the teacher, has not shown them."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.launches import ActivityLaunch
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.demo.browser import Page
from lti_grader.jobs.runner import run_owed
from lti_grader.services.forecasting.cohort_records import CohortRecords
from tests.support.connection import words
from tests.support.marking import DOUBLING, text_of
from tests.web.test_every_route import Furnished, everything, requests_to

PROGRAM = {"files": ("answer.py", b"print(4)\n")}


def set_exam(connection):
    """An activity with a statement and tests. Returns it, and its assignment's address."""
    link = connection.lms.add_link(connection.course, "Surprise exam", maximum=10)
    url = connection.launch(connection.teacher, link).page.url
    with connection.site.database.write() as db:
        task = {"statement": "Reverse the list", "criteria": DOUBLING.model_dump(mode="json")}
        db.execute(update(Exercise).values(**task, starter="# Reverse the list"))
    return link, url


def let_launches_age(site):
    with site.database.write() as db:
        db.execute(update(ActivityLaunch).values(open_until=now() - timedelta(minutes=1)))


def test_a_hidden_exam_leaves_no_trace_until_its_own_activity_is_launched(connected):
    exam, url = set_exam(connected)
    exam.hidden = True
    browser = connected.launch(connected.student)
    listed = words(browser.get(connected.url("/assignments")))
    assert ("Loops" in listed, "Surprise" in listed, browser.get(url).status_code) == (True, False, 404)

    exam.hidden = False
    assert "Reverse the list" in words(connected.launch(connected.student, exam, browser).page)
    assert browser.submit("files", files=PROGRAM).status_code == 200
    assert "Surprise" in words(browser.get(connected.url("/assignments")))


@pytest.mark.slow
@pytest.mark.parametrize("has_activity", [True, False])
def test_no_route_names_or_takes_work_for_an_assignment_that_was_never_shown(app, site, visit, has_activity):
    course = Furnished(site, "classmate")
    with site.database.write() as db:
        db.execute(update(Assignment).values(title="privateword", published=has_activity))
        db.execute(update(Exercise).values(title="privateword", statement="privateword"))
    if has_activity:
        course.add(
            ResourceLink(
                course_id=course.course.id, link_id="1", assignment_id=course.arguments["assignment_id"]
            )
        )
    client, before = visit(course.member()), everything(site)["attempts"]
    for method, url in requests_to(app, course.arguments):
        for query in ("", "?export=assignments", "?assignments-q=private"):
            reply = client.open(url + query, method=method, data={"code": "print(1)"})
            assert (reply.status_code < 500, b"privateword" in reply.data) == (True, False), (method, url)
            assert reply.data != b"given"
    assert everything(site)["attempts"] == before


def test_progress_suggests_only_what_the_student_has_been_shown(classroom, visit):
    student, due = classroom.member(), {"due_at": now() - timedelta(days=1)}
    done, _, exam = (classroom.assignment(title=title, **due) for title in ("Done", "Lists", "Surprise"))
    classroom.add(ResourceLink(course_id=classroom.course.id, link_id="1", assignment_id=exam.id))
    classroom.hand_in(student, done.exercises[0], known_score=1)
    run_owed(classroom.site)
    page = visit(student).get(f"{classroom.url}/progress").text
    assert ("Lists" in page, "Surprise" in page) == (True, False)


def test_an_old_launch_shows_own_work_but_not_the_task(in_moodle, site):
    exam, url = set_exam(in_moodle)
    browser = in_moodle.launch(in_moodle.student, exam)
    starter = next(link for link in Page(browser.page).links if "/files/" in link)
    receipt = browser.submit("files", files=PROGRAM).url
    let_launches_age(site)

    page = browser.get(url)
    assert ("Reverse the list" in page.text, receipt in Page(page).links) == (False, True)
    assert [browser.get(one).status_code for one in (receipt, starter)] == [200, 404]


def test_work_sent_after_an_old_launch_is_kept_until_that_activity_is_launched_again(in_moodle, site):
    exam, _ = set_exam(in_moodle)
    browser = in_moodle.launch(in_moodle.student, exam)
    let_launches_age(site)
    assert "is kept" in words(browser.submit("files", files=PROGRAM))
    assert in_moodle.launch(in_moodle.student, browser=browser).submit("interruption").status_code == 401
    assert in_moodle.rows(Attempt) == []
    assert in_moodle.launch(in_moodle.student, exam, browser).submit("interruption").status_code == 200
    assert len(in_moodle.rows(Attempt)) == 1


def test_restricting_an_activity_again_shuts_it_when_its_roster_is_next_read(in_moodle):
    exam, url = set_exam(in_moodle)
    browser = in_moodle.launch(in_moodle.student, exam)
    exam.assigned_to = []
    in_moodle.sync_roster()
    assert "Reverse the list" not in browser.get(url).text


def test_an_activity_with_no_tests_is_shut_until_the_teacher_says_to_collect_work(in_moodle):
    assert "not open yet" in words(in_moodle.launch(in_moodle.student).page)
    in_moodle.open_untested()
    assert in_moodle.launch(in_moodle.student).submit("files", files=PROGRAM).status_code == 200


def test_an_assignment_with_no_activity_opens_when_it_is_published(new_lab):
    lab = new_lab(published=False, opens_untested=False)
    assert lab.student.get(lab.url).status_code == lab.send("print(4)").status_code == 404
    assert "Students do not see this" in text_of(lab.teacher.get(lab.url))
    lab.as_teacher(f"{lab.url}/publish")
    receipt = lab.send("print(4)").location

    lab.as_teacher(f"{lab.url}/unpublish")
    assert (lab.send("print(5)").status_code, lab.student.get(receipt).status_code) == (400, 200)
    assert lab.visit(lab.classroom.member()).get(lab.url).status_code == 404


def test_publishing_does_not_open_an_assignment_with_no_tests(new_lab):
    lab = new_lab(None, opens_untested=False, statement="Reverse the list")
    assert ("Reverse" in lab.student.get(lab.url).text, lab.send("print(4)").status_code) == (False, 400)


def test_giving_a_published_assignment_an_activity_hides_it_at_once(in_moodle):
    in_moodle.launch(in_moodle.teacher)
    quiz = in_moodle.classroom().assignment(title="Surprise quiz")
    browser = in_moodle.launch(in_moodle.student)
    assert "Surprise" in browser.get(in_moodle.url("/assignments")).text
    in_moodle.choose(choice=quiz.id)
    assert "Surprise" not in browser.get(in_moodle.url("/assignments")).text


def test_nobody_is_missing_an_assignment_that_was_never_open(classroom):
    classroom.member()
    classroom.assignment("draft", published=False, due_at=now() - timedelta(days=1))
    classroom.assignment("set", due_at=now() - timedelta(days=1))
    with classroom.site.database.read() as db:
        assert CohortRecords(db, classroom.cohort).course.students[0].excused == {"draft"}
