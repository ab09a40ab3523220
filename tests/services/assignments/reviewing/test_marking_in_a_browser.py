import pytest
from playwright.sync_api import expect

from lti_grader.marking.criteria import RubricItem, Weights
from tests.support.browser import accessibility_faults

pytestmark = pytest.mark.browser


def test_a_teacher_marks_by_keyboard_and_the_student_reads_the_comment(classroom, lab, visit, tool_url, page):
    ana, bo = classroom.member("Ana"), classroom.member("Bo")
    rubric = [RubricItem(title="Names", points=2), RubricItem(title="Logic", points=8)]
    work = lab(weights=Weights(tests=0, manual=1), manual_rubric=rubric)
    attempt_id = work.hand_in(ana).rpartition("/")[2]
    work.hand_in(bo)
    cookie = visit(classroom.teacher).get_cookie("lti-grader")
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": tool_url}])

    page.goto(tool_url + work.url)
    page.get_by_role("link", name="Mark the next one").click()
    expect(page.get_by_label("Names")).to_be_focused()
    page.keyboard.type("1,5")
    page.keyboard.press("Tab")
    page.keyboard.type("7")
    page.locator(".line").nth(3).click()
    page.keyboard.type("Nice, and properly bounded")
    assert accessibility_faults(page) == []
    page.keyboard.press("Control+Enter")

    expect(page.get_by_role("heading", level=1)).to_have_text("Bo")
    expect(page.get_by_label("Names")).to_be_focused()
    page.keyboard.type("2p")
    expect(page.get_by_label("Comment on line 4")).to_have_value("Nice, and properly bounded")
    expect(page.get_by_label("Names")).to_be_focused()
    page.keyboard.press("n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Bo")
    expect(page.get_by_label("Names")).to_have_value("2")
    assert (work.grade(ana), work.grade(bo)) == (8.5, None)
    assert "Nice, and properly bounded" in visit(ana).get(f"{classroom.url}/attempts/{attempt_id}").text
