"""The tool inside the LMS's frame, in a browser that lets it keep no cookie."""

import re

import pytest
from playwright.sync_api import expect

from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.grants import Grant
from lti_grader.demo.browser import Browser, Page
from tests.services.launching.test_in_a_browser import open_activity
from tests.services.launching.test_sessions import end_sessions
from tests.support.lms import click

PROGRAM = {"name": "a.py", "mimeType": "text/plain", "buffer": b"print('mine')\n"}
FROM_OUR_PAGE = {"Sec-Fetch-Site": "same-origin"}


def hand_in(tool):
    tool.locator("input[name=files]").set_input_files(PROGRAM)
    tool.get_by_role("button", name="Hand in").first.click()


@pytest.mark.browser
def test_a_student_hands_in_and_downloads_with_no_secret_in_any_address(connected, strict_page, working):
    connected.open_untested()
    page, addresses = strict_page, []
    page.on("request", lambda request: addresses.append(request.url))
    tool = open_activity(page, connected, connected.student, connected.link)
    hand_in(tool)
    expect(tool.get_by_text("this work is stored")).to_be_visible()
    with page.expect_download() as download:
        tool.locator("a[href*='/files/']").first.click()
    assert download.value.path().read_bytes() == PROGRAM["buffer"]
    tool.get_by_role("link", name="Assignments").first.click()
    expect(tool.get_by_role("link", name="Loops")).to_be_visible()

    inside = [url.removeprefix(connected.url("")) for url in addresses if url.startswith(connected.url(""))]
    assert [path for path in inside if not re.fullmatch(r"[a-z0-9/]+", path)] == []
    assert (page.context.cookies(), len(page.context.pages)) == ([], 2)
    page.goto(connected.url(inside[0]))
    expect(page.get_by_role("heading", name="Your session has ended")).to_be_visible()


@pytest.mark.browser
def test_a_teacher_selects_content_in_moodle(in_moodle, strict_page):
    tool = open_activity(strict_page, in_moodle, in_moodle.teacher)
    tool.get_by_label("New assignments").fill("Lists")
    with strict_page.expect_response(lambda response: "content-items" in response.url) as answer:
        tool.get_by_role("button", name="Add to the course").click()
    assert answer.value.request.post_data_json.keys() == {"JWT"}
    assert [link.title for link in in_moodle.course.links.values()] == ["Loops", "Lists"]


@pytest.mark.browser
def test_canvas_keeps_the_logins_secret_and_an_ended_session_keeps_the_upload(in_canvas, strict_page, site):
    in_canvas.open_untested()
    tool = open_activity(strict_page, in_canvas, in_canvas.student, in_canvas.link)
    expect(tool.get_by_role("heading", name="Loops")).to_be_visible()
    assert strict_page.frame("post_message_forwarding").evaluate("stored.size") == 1
    end_sessions(site)
    hand_in(tool)
    expect(tool.get_by_text("is kept")).to_be_visible()
    tool = open_activity(strict_page, in_canvas, in_canvas.student, in_canvas.link)
    tool.get_by_role("button", name="Send it now").click()
    expect(tool.get_by_text("this work is stored")).to_be_visible()


@pytest.mark.browser
def test_back_works_and_the_next_person_signs_the_last_one_out(in_moodle, safari_page):
    first = open_activity(safari_page, in_moodle, in_moodle.student, in_moodle.link)
    first.get_by_role("link", name="My progress").click()
    expect(first.get_by_role("heading", name="My progress")).to_be_visible()
    assert safari_page.frame("tool").evaluate("localStorage.length") == 1
    safari_page.evaluate("history.back()")
    expect(first.get_by_role("heading", name="Loops")).to_be_visible()

    second = open_activity(safari_page.context.new_page(), in_moodle, in_moodle.enrol(), in_moodle.link)
    expect(second.get_by_role("heading", name="Loops")).to_be_visible()
    hand_in(first)
    expect(first.get_by_text("was not stored")).to_be_visible()
    assert in_moodle.rows(Attempt) == []


def begin(connection):
    """A login from a frame. Returns the page's secret, and the form that the LMS then sends."""
    login, browser = (
        connection.lms.begin(click(connection.lms, connection.student, connection.link)),
        Browser(),
    )
    page = browser.get(
        login.action, params={"cookie_sent": 1, **login.fields}, headers={"Sec-Fetch-Dest": "iframe"}
    )
    secret, onward = re.search(r'data-secret="(.*?)" data-destination="(.*?)"', page.text).groups()
    return secret, Page(browser.get(onward.replace("&amp;", "&"))).form("state")


@pytest.mark.parametrize(
    ("knows_secret", "sent_from", "admitted"),
    [(True, "same-origin", True), (False, "same-origin", False), (True, "cross-site", False)],
)
def test_a_launch_needs_its_logins_secret_from_our_own_page(in_moodle, knows_secret, sent_from, admitted):
    secret, launch = begin(in_moodle)
    fields = {"frame_send": "", "proof": secret if knows_secret else "guess", **launch.fields}
    Browser().post(launch.action, data=fields, headers={"Sec-Fetch-Site": sent_from})
    assert bool(in_moodle.rows(Grant)) == admitted


def test_a_frames_name_counts_only_when_the_lms_sent_the_launch(in_moodle):
    _, launch = begin(in_moodle)
    pages = [Browser().submit(launch, headers={"Origin": one}) for one in (in_moodle.lms.url, "null")]
    assert ["data-sent-by-platform" in page.text for page in pages] == [True, False]


def test_another_site_cannot_open_a_page_in_a_session_that_it_holds(in_moodle):
    secret, launch = begin(in_moodle)
    page = Browser().post(
        launch.action, data={"frame_send": "", "proof": secret, **launch.fields}, headers=FROM_OUR_PAGE
    )
    session = {"frame_open": re.search(r'name="frame-session" content="(.*?)"', page.text)[1]}
    url = in_moodle.url("/assignments")
    assert "Loops" in Browser().post(url, data=session, headers=FROM_OUR_PAGE).text
    assert "Loops" not in Browser().post(url, data=session, headers={"Sec-Fetch-Site": "cross-site"}).text
