import pytest
from playwright.sync_api import expect

from lti_grader.marking.criteria import RubricItem, Weights
from tests.support.browser import PHONE, accessibility_faults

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


@pytest.mark.slow
def test_a_team_shares_the_marking_and_a_bank_comment_moves_every_mark(classroom, lab, visit, tool_url, page):
    students = [classroom.member(name, section=name[0]) for name in ("Ana", "Abe", "Bo")]
    classroom.member("Cy", email="cy@example.com")
    classroom.member("Tess", role="assistant")
    work = lab(weights=Weights(tests=0, manual=1), manual_rubric=[RubricItem(title="Logic", points=10)])
    for one in students:
        work.hand_in(one)
    cookie = visit(classroom.teacher).get_cookie("lti-grader")
    # Under its own name it would hide the partitioned cookie that carries the tool's messages.
    page.context.add_cookies([{"name": f"{cookie.key}-plain", "value": cookie.value, "url": tool_url}])

    def press(name, role="button"):
        assert accessibility_faults(page) == []
        page.get_by_role(role, name=name).click()
        page.wait_for_load_state()

    page.goto(f"{tool_url}{classroom.url}/marking")
    press("Markers", "link")
    page.get_by_role("radio", name="Evenly").check()
    for name in ("Tess", classroom.teacher.name):
        page.get_by_role("checkbox", name=name).check()
    page.get_by_label("Hide students' names").check()
    press("Save the markers")
    expect(page.get_by_text("The markers are saved.")).to_be_visible()
    page.goto(tool_url + work.url)
    press("Mark the next one", "link")
    expect(page.get_by_role("heading", level=1)).to_contain_text("#")
    page.get_by_label("Logic").fill("10")
    page.get_by_text("Add a comment to the bank").click()
    page.get_by_label("Text of the comment").fill("No docstring")
    page.get_by_label("Points that it carries").fill("-1")
    press("Save for all 3")
    page.get_by_role("button", name="Save the marks").click()
    page.get_by_role("link", name="Comment bank").click()
    page.set_viewport_size(PHONE)
    press("Change", "link")
    page.get_by_label("Points that it carries").fill("-2")
    press("Save the comment")
    expect(page.get_by_role("heading", level=1)).to_have_text("This would change 3 marks")
    page.get_by_role("button", name="Save the comment").click()
    expect(page.get_by_text("3 marks changed.")).to_be_visible()
    assert [work.grade(one) for one in students] == [8, 8, 8]

    page.goto(f"{tool_url}{classroom.url}/assignments/{work.assignment.id}/exceptions")
    page.get_by_label("Excuse them").check()
    page.get_by_label("Bo", exact=True).check()
    press("Save the exceptions")
    expect(page.get_by_role("heading", level=1)).to_have_text("This would change 1 mark")
    page.goto(f"{tool_url}{classroom.url}/help/write")
    press("Record as contacted")
    expect(page.get_by_role("link", name="Open the message to 1 student")).to_be_visible()
    assert accessibility_faults(page) == []
