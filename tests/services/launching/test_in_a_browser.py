"""Launches inside the LMS's frame, with third-party cookies blocked."""

import pytest
from playwright.sync_api import expect

from lti_grader.demo.lms import Role
from tests.support.browser import PHONE, accessibility_faults

pytestmark = pytest.mark.browser


def open_activity(page, connection, user, link=None):
    course = link.course if link else connection.course
    page.goto(
        f"{connection.lms.url}/courses/{course.id}/as/{user.id}/activity"
        + (f"?link={link.id}" if link else "")
    )
    return page.frame_locator("[name=tool]")


def test_two_tabs_hand_in_to_two_courses(in_moodle, page):
    other = in_moodle.lms.add_course("Statistics")
    in_moodle.lms.enrol(other, in_moodle.student, Role.STUDENT)
    links, tools = (in_moodle.link, in_moodle.lms.add_link(other, "Means")), []
    in_moodle.lms.enrol(other, in_moodle.teacher, Role.TEACHER)
    for link in links:
        in_moodle.open_untested(link)
    for tab, link in zip((page, page.context.new_page()), links, strict=True):
        tools.append(open_activity(tab, in_moodle, in_moodle.student, link))
        expect(tools[-1].get_by_role("heading", name=link.title)).to_be_visible()

    for tool, link in zip(tools, links, strict=True):
        tool.locator("input[name=files]").set_input_files(
            {"name": "a.py", "mimeType": "text/plain", "buffer": b"1"}
        )
        tool.get_by_role("button", name="Hand in").first.click()
        expect(tool.get_by_text("this work is stored")).to_be_visible()
        expect(tool.locator("header")).to_contain_text(link.course.title)


def test_where_the_frame_cannot_prove_its_login_one_click_opens_a_window(in_moodle, strict_page):
    page = strict_page
    in_moodle.lms.faults.sends_no_referrer = True
    button = open_activity(page, in_moodle, in_moodle.student, in_moodle.link).get_by_role("button")
    expect(button).to_have_text("Open in a new window")
    assert accessibility_faults(page.frame("tool")) == []
    with page.expect_popup() as window:
        button.click()
    expect(window.value.get_by_role("heading", name="Loops")).to_be_visible()


def test_the_chooser_works_on_a_phone_and_returns_by_itself(in_moodle, new_page):
    page = new_page(viewport=PHONE)
    tool = open_activity(page, in_moodle, in_moodle.teacher)
    tool.get_by_label("New assignments").fill("Lists")
    assert accessibility_faults(page.frame("tool")) == []
    with page.expect_response(lambda response: "content-items" in response.url):
        tool.get_by_role("button", name="Add to the course").click()
    assert [link.title for link in in_moodle.course.links.values()] == ["Loops", "Lists"]


def test_an_unregistered_platform_can_show_why_in_its_frame(site, tool_url, lms, page, console_errors):
    lms.add_tool(tool_url)
    course = lms.add_course()
    page.goto(f"{lms.url}/courses/{course.id}/as/{lms.add_user(course, Role.TEACHER).id}/activity")
    expect(page.frame_locator("[name=tool]").get_by_text("not registered with the tool")).to_be_visible()
    assert ["400" in error for error in console_errors] == [True]
    console_errors.clear()
