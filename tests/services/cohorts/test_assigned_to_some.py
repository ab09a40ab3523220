"""An activity that the LMS assigns to only some of the class, and people who may not be students."""

from datetime import timedelta

from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Mark
from lti_grader.demo.browser import Page
from lti_grader.demo.lms import Role
from lti_grader.demo.lms.names import GRADE_SCOPES
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments import marks
from lti_grader.services.cohorts import assignees
from lti_grader.services.forecasting.cohort_records import CohortRecords
from lti_grader.services.imports import api_connections
from lti_grader.web.mark_changes import CONFIRMED
from tests.support.connection import words
from tests.support.marking import DOUBLING


def past_its_deadline(connection, *, opened=True):
    """The teacher's browser."""
    browser = connection.launch(connection.teacher)
    if opened:
        connection.launch(connection.student)
    connection.sync_roster()
    if connection.lms.rules.family == "canvas":
        # Only Canvas's own API shows that a zero would end no excusal.
        connection.site.settings.allow_lms_api = True
        api_connections.connect(connection.site, connection.cohort().id, connection.lms.api_token, None)
    with connection.site.database.write() as db:
        db.execute(update(Assignment).values(due_at=now() - timedelta(days=1)))
        db.execute(update(Exercise).values(criteria=DOUBLING.model_dump(mode="json")))
    return browser


def post_zeros(connection, browser, *students):
    (assignment,) = connection.rows(Assignment)
    url = connection.url(f"/marking/assignments/{assignment.id}/zeros")
    browser.get(connection.url("/settings"))
    fields = {"csrf_token": Page(browser.page).form("csrf_token").fields["csrf_token"]}
    reply = browser.post(
        url, data=fields | {"members": " ".join(str(connection.member(one).id) for one in students)}
    )
    return browser.submit(CONFIRMED) if CONFIRMED in reply.text else reply


def zeroed(connection):
    run_owed(connection.site, marks.REFRESH)
    return [mark.member_id for mark in connection.rows(Mark, score=0)]


def test_only_those_whom_it_is_assigned_to_are_missing_it_or_get_a_zero(connected):
    other = connected.enrol()
    teacher = past_its_deadline(connected)
    class_page = teacher.page.url
    connected.link.assigned_to = [connected.student]
    assert "does not assign it to them" in words(post_zeros(connected, teacher, connected.student, other))
    assert zeroed(connected) == [connected.member(connected.student).id]
    assert "0 of 1 1 is missing" in words(teacher.get(class_page))
    with connected.site.database.read() as db:
        students = CohortRecords(db, connected.cohort()).course.students
    assert [one.id for one in students if one.excused] == [connected.member(other).key]


def test_a_zero_goes_when_the_activity_is_taken_from_the_student(connected):
    other = connected.enrol()
    post_zeros(connected, past_its_deadline(connected), connected.student, other)
    assert len(zeroed(connected)) == 2
    connected.link.assigned_to = [connected.student]
    connected.sync_roster()
    assert zeroed(connected) == [connected.member(connected.student).id]


def test_hiding_a_moodle_exam_after_it_was_sat_excuses_nobody(in_moodle):
    absent, resitter = in_moodle.enrol(), in_moodle.enrol()
    in_moodle.link.assigned_to = [in_moodle.student, absent]
    teacher = past_its_deadline(in_moodle)
    in_moodle.link.hidden = True
    post_zeros(in_moodle, teacher, absent, resitter)
    assert zeroed(in_moodle) == [in_moodle.member(absent).id]


def test_a_restriction_that_came_after_the_teachers_launch_is_read_while_the_exam_is_open(in_moodle):
    absent, other = in_moodle.enrol(), in_moodle.enrol()
    teacher = past_its_deadline(in_moodle, opened=False)
    in_moodle.link.assigned_to = [in_moodle.student, absent]
    in_moodle.launch(in_moodle.student)
    run_owed(in_moodle.site, assignees.SYNC)
    in_moodle.link.hidden = True
    post_zeros(in_moodle, teacher, absent, other)
    assert zeroed(in_moodle) == [in_moodle.member(absent).id]


def test_nobody_is_missing_a_moodle_activity_that_was_always_hidden(in_moodle):
    in_moodle.link.hidden = True
    teacher = past_its_deadline(in_moodle, opened=False)
    assert "which may be hidden" in words(post_zeros(in_moodle, teacher, in_moodle.student))
    assert zeroed(in_moodle) == []
    with in_moodle.site.database.read() as db:
        (student,) = CohortRecords(db, in_moodle.cohort()).course.students
    assert student.excused == {in_moodle.rows(Assignment)[0].key}


def test_no_zero_is_posted_while_the_roster_is_down(in_moodle):
    teacher = past_its_deadline(in_moodle)
    in_moodle.lms.faults.error_share = 1
    assert "could not be asked" in words(post_zeros(in_moodle, teacher, in_moodle.student))
    assert zeroed(in_moodle) == []


def test_with_no_roster_service_only_those_who_opened_it_get_a_zero(in_moodle):
    in_moodle.tool.scopes, other = GRADE_SCOPES, in_moodle.enrol()
    in_moodle.launch(in_moodle.teacher, in_moodle.course)
    in_moodle.launch(in_moodle.student)
    in_moodle.launch(other, in_moodle.lms.add_link(in_moodle.course, custom={"page": "dashboard"}))
    post_zeros(in_moodle, past_its_deadline(in_moodle), in_moodle.student, other)
    assert zeroed(in_moodle) == [in_moodle.member(in_moodle.student).id]


def test_a_non_editing_teacher_who_has_yet_to_launch_is_listed_apart_until_one_click(in_moodle):
    assistant = in_moodle.enrol(Role.ASSISTANT, name="Tess Helper")
    teacher = past_its_deadline(in_moodle)
    listed, _, apart = words(teacher.get(in_moodle.url("/help"))).partition("Have not opened the tool")
    assert ("Tess Helper" in listed, "Tess Helper" in apart) == (False, True)
    assert "Not seen yet" in words(teacher.get(in_moodle.url("/students")))

    teacher.get(in_moodle.url("/people"))
    teacher.submit("/staff")
    in_moodle.sync_roster()
    assert in_moodle.member(assistant).role == "assistant"
    assert "Tess Helper" not in teacher.get(in_moodle.url("/students")).text
