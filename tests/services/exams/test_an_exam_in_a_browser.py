"""A teacher sets an exam and a student sits it, inside the LMS's frame."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.exams import ExamMark
from tests.support.browser import PHONE, accessibility_faults, retype
from tests.support.exams import let_pass
from tests.support.forms import post_and_confirm
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING
from tests.support.web import wait_until

pytestmark = [pytest.mark.browser, pytest.mark.sandbox, pytest.mark.slow]


def test_an_exam_is_set_sat_cut_short_given_time_and_finished(
    safari_page, in_moodle, site, sandbox, working, new_page
):
    def launch(page, user):
        course = f"{in_moodle.lms.url}/courses/{in_moodle.course.id}"
        page.goto(f"{course}/as/{user.id}/activity?link={in_moodle.link.id}")
        return page.frame_locator("iframe[name=tool]")

    def check(page):
        assert accessibility_faults(page.frame("tool")) == []

    [exercise] = in_moodle.rows(Exercise)
    with site.database.write() as db:
        db.get_one(Exercise, exercise.id).criteria = DOUBLING.model_dump(mode="json")
    staff_page = new_page(viewport=PHONE)
    staff = launch(staff_page, in_moodle.teacher)
    staff.get_by_role("link", name="Make it an exam").click()
    for label, days in (("Opens", -1), ("Closes", 1)):
        staff.get_by_label(label).fill(f"{now() + timedelta(days):%Y-%m-%dT%H:%M}")
    staff.get_by_label("Access code").fill("maple")
    check(staff_page)
    staff.get_by_role("button", name="Save the exam").click()
    expect(staff.get_by_role("heading", name="Watch the exam")).to_be_visible()

    student = launch(safari_page, in_moodle.student)
    student.get_by_label("Access code").fill("maple")
    check(safari_page)
    student.get_by_role("button", name="Start the exam").click()
    expect(student.get_by_role("timer")).to_have_text(re.compile(r"0:5\d:\d\d"))
    retype(student.get_by_label("Code of main.py"), ADD_TWO)
    student.get_by_role("button", name="Check").click()
    expect(student.locator("[data-part=summary]")).to_have_text("1 of 1 tests passed.")
    expect(student.get_by_text("Draft saved")).to_be_visible()
    check(safari_page)
    expect(staff.get_by_role("cell", name="Working")).to_be_visible()
    check(staff_page)

    let_pass(site, exercise.assignment_id, 61)
    expect(student.get_by_role("heading", name="Your time has ended")).to_be_visible()
    expect(student.get_by_text("this work is stored")).to_be_visible()
    check(safari_page)

    staff.get_by_role("rowheader").get_by_role("link").click()
    expect(staff.get_by_role("heading", name="Give time back")).to_be_visible()
    check(staff_page)
    staff.get_by_role("button", name="Give the time").click()
    expect(staff.get_by_text("1 student has more time.")).to_be_visible()

    student.get_by_role("button", name="Go on with the exam").click()
    expect(student.get_by_label("Code of main.py")).to_contain_text("+ 2")
    retype(student.get_by_label("Code of main.py"), DOUBLE)
    student.get_by_text("Finish the exam").click()
    student.get_by_role("button", name="Yes, finish").click()
    expect(student.get_by_role("heading", name="You have finished")).to_be_visible()
    let_pass(site, exercise.assignment_id, 48 * 60)
    [assignment] = in_moodle.rows(Assignment)
    wait_until(lambda: [mark.low for mark in in_moodle.rows(ExamMark)] == [assignment.maximum])


def test_an_assistant_opens_a_make_up_by_giving_out_its_code(new_exam, new_page, tool_url, console_errors):
    def opened_by(client):
        # The plain twin, since a cookie that is planted by the usual name would hide the partitioned one.
        page, cookie = new_page(viewport=PHONE), client.get_cookie("lti-grader-plain")
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": tool_url}])
        page.goto(tool_url + exam.url)
        return page

    exam = new_exam(access_code="maple")
    post_and_confirm(exam.teacher, f"{exam.url}/students/{exam.member.id}/terms", due_at="2099-01-01T09:00")
    exam.wait(24 * 60)
    student = opened_by(exam.student)
    student.get_by_label("Access code").fill("maple")
    student.get_by_role("button", name="Start the exam").click()
    expect(student.get_by_text("That is not the access code")).to_be_visible()
    assert "400" in console_errors.pop()
    staff = opened_by(exam.visit(exam.classroom.member(role=Role.ASSISTANT)))
    staff.get_by_role("link", name="their own access code").click()
    code = staff.locator("#make-ups dd").inner_text()
    assert accessibility_faults(staff) == accessibility_faults(student) == []
    student.get_by_label("Access code").fill(code)
    student.get_by_role("button", name="Start the exam").click()
    expect(student.get_by_role("timer")).to_be_visible()
