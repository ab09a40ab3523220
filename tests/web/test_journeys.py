"""Teachers and students at work in Chromium, inside the LMS's frame."""

import re

import pytest
from playwright.sync_api import expect

from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.estimates import TrainedModel
from lti_grader.db.tables.releases import ReleasedGrade
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.forecasting import models
from lti_grader.services.gradebook import postings
from tests.support.browser import PHONE, accessibility_faults

pytestmark = pytest.mark.browser


def open_tool(page, connection, user):
    lms, course = connection.lms, connection.course
    page.goto(f"{lms.url}/courses/{course.id}/as/{user.id}/activity?link={connection.link.id}")
    return page.frame_locator("iframe[name=tool]")


def go_to(tool, name):
    menu = tool.get_by_role("navigation", name="Course")
    if name in ("Who needs help", "What to reteach", "Can I trust it", "Release"):
        menu.get_by_text("Insights").click()
    menu.get_by_role("link", name=name).click()
    expect(tool.get_by_role("heading", level=1)).to_have_text(name)


@pytest.fixture
def tool(page, framed):
    return open_tool(page, framed, framed.teacher)


def release(tool, site):
    go_to(tool, "Release")
    tool.get_by_role("button", name="Create the column").click()
    expect(tool.get_by_role("progressbar")).to_be_visible()
    run_owed(site, postings.DELIVER)
    tool.get_by_label("I have set the column's weight").check()
    tool.get_by_role("button", name="Confirm the weight").click()
    tool.get_by_role("button", name="Release 30 grades").click()
    expect(tool.get_by_text("Released 30 grades.")).to_be_visible()
    run_owed(site, postings.DELIVER)


def test_a_new_course_opens_on_a_checklist_that_leads_on(page, in_moodle):
    in_moodle.link = in_moodle.lms.add_link(in_moodle.course, "Dashboard", None, {"page": "dashboard"})
    tool = open_tool(page, in_moodle, in_moodle.teacher)
    expect(tool.get_by_text("0 of 5 steps done")).to_be_visible()
    in_moodle.classroom().assignment()
    tool.get_by_role("link", name="Go to assignments").click()
    expect(tool.get_by_role("heading", level=1)).to_have_text("Assignments")
    tool.get_by_role("link", name="Home").click()
    expect(tool.locator("[aria-current=step]")).to_contain_text("Collect some work")


def test_a_teacher_follows_up_a_student_by_keyboard_alone(page, tool):
    tool.get_by_text("Insights").press("Enter")
    tool.get_by_role("link", name="Who needs help", exact=True).press("Enter")
    tool.get_by_role("button", name="Follow up").first.press("Enter")
    assert accessibility_faults(page.frame("tool")) == []
    for _ in range(2):
        page.keyboard.press("Tab")
    page.keyboard.type("Meeting on Friday")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    tool.get_by_role("link", name="Contacted (1)").press("Enter")
    expect(tool.get_by_role("table")).to_contain_text("Meeting on Friday")


def test_a_teacher_sorts_searches_and_exports_the_class(page, tool):
    go_to(tool, "Students")
    tool.get_by_role("link", name="Forecast").click()
    expect(tool.locator("[aria-sort=ascending]")).to_contain_text("Forecast")
    tool.get_by_role("searchbox").fill("0-IDLE")
    tool.get_by_role("searchbox").press("Enter")
    expect(tool.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        tool.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text(encoding="utf-8-sig").splitlines()) == 2


def test_a_teacher_goes_from_the_class_map_to_a_diff_of_two_attempts(tool, term, framed):
    go_to(tool, "What to reteach")
    expect(tool.get_by_role("table", name="Commonest errors")).to_contain_text("NameError")
    tool.get_by_role("table", name="Class map").locator(f"a[href$='/{term.weakest.id}']").click()
    expect(tool.get_by_role("heading", name="Why this forecast")).to_be_visible()
    tool.locator(f"a[href$='/work/{term.attempts[1].id}']").click()
    expect(tool.locator("ins")).to_have_text(re.compile(r"'\)$"))
    expect(tool.locator("del")).to_have_text(re.compile(r"'$"))
    expect(tool.locator("#planted")).to_have_count(0)


def test_an_override_shows_in_the_preview(tool):
    go_to(tool, "Students")
    tool.get_by_role("link", name="0-1 <").click()
    tool.get_by_text("Override the estimate").click()
    tool.get_by_label("Grade, from 0 to 10").fill("8.5")
    tool.get_by_label("Reason").fill("Oral exam")
    tool.get_by_role("button", name="Save the override").click()
    expect(tool.get_by_text("8.5, your override")).to_be_visible()
    go_to(tool, "Release")
    tool.get_by_role("searchbox").fill("0-1")
    tool.get_by_role("searchbox").press("Enter")
    expect(tool.get_by_role("row").filter(has_text="Your override")).to_contain_text("8.5")


def test_a_release_reaches_the_gradebook_and_a_withdrawal_clears_it(tool, framed, term, site):
    release(tool, site)
    [column] = [one for one in framed.course.columns.values() if one.label == "Continuous assessment"]
    [released] = framed.rows(ReleasedGrade, member_id=term.weakest.id)
    assert column.grade(framed.student) == pytest.approx(released.grade)
    expect(tool.locator("#delivery .stat-value").first).to_have_text("1")

    tool.get_by_text("Withdraw the estimates").click()
    tool.get_by_role("button", name="Yes, withdraw them").click()
    expect(tool.get_by_text("Students no longer see their estimates")).to_be_visible()
    run_owed(site, postings.DELIVER)
    assert column.grade(framed.student) is None


def test_a_student_on_a_phone_reads_their_estimate_and_asks_for_a_review(tool, framed, site, new_page):
    release(tool, site)
    own = open_tool(new_page(viewport=PHONE), framed, framed.student)
    expect(own.get_by_role("heading", name="Your estimate for Final")).to_be_visible()
    own.get_by_text("Ask a person to review it").click()
    own.get_by_label("What should your teacher know?").fill("I was ill in March")
    own.get_by_role("button", name="Ask for a review").click()
    expect(own.get_by_text("You asked for a review")).to_be_visible()

    go_to(tool, "Who needs help")
    expect(tool.locator("tbody tr").first).to_contain_text("I was ill in March")


def test_going_back_to_a_model_shows_progress_until_the_class_is_reassessed(tool, term, site):
    go_to(tool, "Can I trust it")
    [first] = term.classroom.rows(TrainedModel)
    with site.database.write() as db:
        course = db.get_one(Course, first.course_id)
        models.reuse(db, course, course, None)
    run_owed(site, changes.ASSESS_CLASS)
    go_to(tool, "Can I trust it")
    tool.get_by_role("button", name="Use this one").click()
    expect(tool.get_by_role("progressbar", name="Assessing the class")).to_be_visible()
    run_owed(site, changes.ASSESS_CLASS)
    expect(tool.get_by_role("progressbar")).to_have_count(0)
    assert max(term.classroom.rows(TrainedModel), key=lambda model: model.chosen_at).id == first.id


def test_the_menu_opens_by_keyboard_and_a_setting_turns_the_course_spanish(page, tool):
    more, settings = (
        tool.locator("[data-menu] summary", has_text="More"),
        tool.get_by_role("link", name="Settings", exact=True),
    )
    more.press("Enter")
    expect(settings).to_be_visible()
    page.keyboard.press("Escape")
    expect(settings).to_be_hidden()
    more.click()
    settings.click()
    tool.get_by_label("Language").select_option("es")
    tool.get_by_role("button", name="Save the settings").click()
    expect(tool.get_by_role("link", name="Estudiantes", exact=True)).to_be_visible()


def test_a_student_drops_a_file_and_gets_a_receipt(page, in_moodle):
    in_moodle.open_untested()
    tool = open_tool(page, in_moodle, in_moodle.student)
    expect(tool.locator("[data-drop-zone]")).to_be_visible()
    page.frame("tool").wait_for_load_state()
    tool.locator("[data-drop-zone]").evaluate(
        """zone => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["print(1)"], "dropped.py"));
            zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }"""
    )
    expect(tool.locator("[data-chosen]")).to_have_text("dropped.py")
    tool.get_by_role("button", name="Hand in").click()
    expect(tool.get_by_text("this work is stored")).to_be_visible()
