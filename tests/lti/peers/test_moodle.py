"""A term in a real Moodle that is already running, in a browser that blocks third-party cookies.

It adds a tool, users and courses to that site, so never point it at one in use. See docs/moodle.md.
"""

import os
import re
import secrets
import time

import pytest
import requests
from playwright.sync_api import expect
from sqlalchemy import select

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.services.platforms import registrations
from tests.support.marking import DOUBLE, DOUBLING
from tests.support.web import wait_until

URL, ADMIN_PASSWORD, TOKEN = (os.environ.get(f"MOODLE_{name}") for name in ("URL", "ADMIN_PASSWORD", "TOKEN"))
pytestmark = [
    pytest.mark.peer,
    pytest.mark.skipif(
        not (URL and ADMIN_PASSWORD and TOKEN),
        reason="MOODLE_URL, MOODLE_ADMIN_PASSWORD or MOODLE_TOKEN is not set",
    ),
]
ROLE_IDS = {"teacher": 3, "assistant": 4, "student": 5, "absent": 5}
PASSWORD = f"Aa1-{secrets.token_hex(8)}"


def call(function, **arguments):
    """A web-service function. A list of records goes in PHP's notation."""
    form = {"wstoken": TOKEN, "wsfunction": function, "moodlewsrestformat": "json"}
    for name, value in arguments.items():
        if isinstance(value, list):
            form |= {
                f"{name}[{n}][{key}]": one for n, record in enumerate(value) for key, one in record.items()
            }
        else:
            form[name] = value
    reply = requests.post(f"{URL}/webservice/rest/server.php", data=form, timeout=300).json()
    assert not (isinstance(reply, dict) and "exception" in reply), reply
    return reply


class Moodle:
    def __init__(self, new_page):
        self.new_page, self.run = new_page, secrets.token_hex(3)
        course = {
            "fullname": "Sample course",
            "shortname": self.run,
            "categoryid": 1,
            "startdate": int(time.time()),
        }
        self.course = call("core_course_create_courses", courses=[course])[0]["id"]
        accounts = [
            {
                "username": f"{name}{self.run}",
                "password": PASSWORD,
                "firstname": "Sample",
                "lastname": name,
                "email": f"{name}{self.run}@example.com",
            }
            for name in ROLE_IDS
        ]
        self.users = {
            name: user["id"]
            for name, user in zip(ROLE_IDS, call("core_user_create_users", users=accounts), strict=True)
        }
        self.enrol(self.course, *ROLE_IDS)

    def enrol(self, course, *names, suspend=0):
        places = [
            {"roleid": ROLE_IDS[name], "userid": self.users[name], "courseid": course, "suspend": suspend}
            for name in names
        ]
        call("enrol_manual_enrol_users", enrolments=places)

    def sign_in(self, name, page=None):
        page = page or self.new_page()
        page.goto(f"{URL}/login/index.php", wait_until="networkidle")
        page.fill("#username", name if name == "admin" else f"{name}{self.run}")
        page.fill("#password", ADMIN_PASSWORD if name == "admin" else PASSWORD)
        page.click("#loginbtn")
        page.wait_for_url(lambda url: "/login/" not in url)
        return page

    def activities(self, course):
        sections = call("core_course_get_contents", courseid=course)
        return {
            one["name"]: one for section in sections for one in section["modules"] if one["modname"] == "lti"
        }

    def open(self, page, course, title):
        page.goto(self.activities(course)[title]["url"])
        return page.frame_locator("#contentframe")

    def grade(self, course, title):
        (report,) = call("gradereport_user_get_grade_items", courseid=course, userid=self.users["student"])[
            "usergrades"
        ]
        return next(item["graderaw"] for item in report["gradeitems"] if item["itemname"] == title)


def register(moodle, site):
    """What docs/moodle.md tells an administrator to do. Returns the tool's id in Moodle."""
    with site.database.write() as db:
        invitation = registrations.invite(db, site)
    page = moodle.sign_in("admin")
    page.goto(f"{URL}/mod/lti/toolconfigure.php", wait_until="networkidle")
    page.fill("#tool-url", invitation)
    page.get_by_role("button", name="Add LTI Advantage").click()
    frame = page.frame_locator("#external-registration-template-container iframe")
    frame.get_by_role("button", name="Continue").click()
    with site.database.read() as db:
        tool_id = registrations.with_course_counts(db)[0][0].deployments[0].deployment_id
    card = page.locator(f'.tool-card[data-type-id="{tool_id}"]')
    card.get_by_role("link", name="Activate").click()
    expect(card.get_by_role("link", name="Activate")).to_have_count(0)
    card.locator("a.edit").click()
    page.select_option("#id_lti_coursevisible", label="Show in activity chooser and as a preconfigured tool")
    page.click("#id_submitbutton")
    page.wait_for_url(re.compile("toolconfigure"))
    return tool_id


def deep_link(moodle, page, tool_id, titles, dashboard=False):
    page.goto(
        f"{URL}/course/modedit.php?add=lti&course={moodle.course}&section=0&typeid={tool_id}",
        wait_until="networkidle",
    )
    page.get_by_role("button", name="Select content").click()
    chooser = page.frame_locator("#contentitem-page-iframe")
    chooser.get_by_label("New assignments").fill("\n".join(titles))
    chooser.get_by_label("Course dashboard").set_checked(dashboard)
    chooser.get_by_role("button", name="Add to the course").click()
    if len(titles) + dashboard == 1:
        expect(page.locator("#id_name")).to_have_value(titles[0])
    page.get_by_role("button", name="Save and return to course").last.click()
    page.wait_for_url(re.compile("course/view.php"))


def hand_in(tool, source):
    tool.locator("input[name=files]").set_input_files(
        {"name": "main.py", "mimeType": "text/plain", "buffer": source.encode()}
    )
    tool.get_by_role("button", name="Hand in").first.click()


def test_register_link_launch_grade_roster_and_copy(
    site, tool_url, working, new_page, console_errors, strict_page
):
    moodle = Moodle(new_page)
    tool_id = register(moodle, site)
    assert [finding for finding in registrations.diagnose(site, 1) if finding.problem] == []

    teacher = moodle.sign_in("teacher")
    deep_link(moodle, teacher, tool_id, ["Doubling"])
    deep_link(moodle, teacher, tool_id, ["Lists", "Files"], dashboard=True)
    assert set(moodle.activities(moodle.course)) == {"Doubling", "Lists", "Files", "Course dashboard"}
    with site.database.write() as db:
        exercise = db.scalars(select(Exercise).join(Assignment).where(Assignment.title == "Doubling")).one()
        exercise.criteria = DOUBLING.model_dump(mode="json")

    student = moodle.sign_in("student")
    hand_in(moodle.open(student, moodle.course, "Doubling"), "print(4)\n")
    wait_until(lambda: moodle.grade(moodle.course, "Doubling") == 25)

    tool = moodle.open(moodle.sign_in("assistant"), moodle.course, "Doubling")
    expect(tool.get_by_role("heading", name="Doubling")).to_be_visible()
    expect(tool.get_by_role("link", name="Dates and rules")).to_have_count(0)

    tool = moodle.open(teacher, moodle.course, "Course dashboard")
    tool.get_by_text("More").click()
    tool.get_by_role("link", name="People").click()
    expect(tool.get_by_role("row", name="Sample assistant")).to_contain_text("Assistant")
    expect(tool.get_by_role("row", name="Sample absent")).to_contain_text("Has not opened the tool")
    moodle.enrol(moodle.course, "absent", suspend=1)
    tool.get_by_role("button", name="Read the roster now").click()
    expect(tool.get_by_role("row", name="Sample absent")).to_contain_text("Left the course")

    activity = moodle.activities(moodle.course)["Doubling"]["id"]
    teacher.goto(f"{URL}/mod/lti/view.php?id={activity}&action=gradeReport&user={moodle.users['student']}")
    expect(
        teacher.frame_locator("#contentframe").get_by_role("heading", name="Sample student")
    ).to_be_visible()

    copy = call(
        "core_course_duplicate_course",
        courseid=moodle.course,
        fullname="Sample copy",
        shortname=f"{moodle.run}b",
        categoryid=1,
        options=[{"name": "users", "value": 0}],
    )["id"]
    moodle.enrol(copy, "teacher", "student")
    expect(moodle.open(teacher, copy, "Doubling").get_by_text("none of its students' work")).to_be_visible()
    hand_in(moodle.open(student, copy, "Doubling"), DOUBLE)
    wait_until(lambda: moodle.grade(copy, "Doubling") == 100)
    assert moodle.grade(moodle.course, "Doubling") == 25

    newcomer = moodle.sign_in("student", strict_page)
    with newcomer.expect_popup() as window:
        moodle.open(newcomer, copy, "Lists").get_by_role("button", name="Open in a new window").click()
    expect(window.value.get_by_role("heading", name="Lists")).to_be_visible()

    console_errors[:] = [error for error in console_errors if tool_url in error]
