"""A student works in the editor, inside the LMS's frame."""

import json

import pytest
from playwright.sync_api import expect

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.db.tables.workspace import Draft, Run
from tests.support.browser import accessibility_faults, retype
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING
from tests.support.web import wait_until

pytestmark = [pytest.mark.browser, pytest.mark.sandbox, pytest.mark.slow]
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True}


@pytest.fixture
def open_workspace(in_moodle, site, sandbox, working, new_page):
    in_moodle.launch(in_moodle.teacher)
    [exercise] = in_moodle.rows(Exercise)
    with site.database.write() as db:
        stored = db.get_one(Exercise, exercise.id)
        stored.criteria = DOUBLING.model_dump(mode="json")
        stored.statement = r"Read a number $n$ and print $2n$, which is $\frac{4}{2} \cdot n$."

    def open_page(page=None, **options):
        page, lms, course = page or new_page(**options), in_moodle.lms, in_moodle.course
        page.goto(
            f"{lms.url}/courses/{course.id}/as/{in_moodle.student.id}/activity?link={in_moodle.link.id}"
        )
        tool = page.frame_locator("iframe[name=tool]")
        expect(tool.get_by_label("Code of main.py")).to_be_visible()
        return page, tool, tool.get_by_label("Code of main.py")

    return open_page


def test_a_student_writes_runs_checks_and_hands_in_by_keyboard(open_workspace, in_moodle):
    page, tool, code = open_workspace(viewport={"width": 1366, "height": 900})
    summary, output = tool.locator("[data-part=summary]"), tool.get_by_role("region", name="Output")
    code.click()
    page.keyboard.type("def double(n):\nreturn n * 2\n")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("print(double(int(input('Number? '))))\nprint(totl)")
    page.keyboard.press("Control+Enter")
    expect(tool.get_by_label("Input for the program")).to_be_focused()
    assert accessibility_faults(page.frame("tool")) == []
    page.keyboard.type("21\n")
    expect(summary).to_have_text("The program stopped at line 4.")
    expect(tool.locator("math mfrac")).to_be_visible()
    expect(output).to_contain_text("Number? 21\n42")
    expect(tool.locator(".line-error")).to_have_text("print(totl)")
    assert accessibility_faults(page.frame("tool")) == []

    tool.get_by_role("button", name="main.py, line 4").first.press("Enter")
    page.keyboard.press("Shift+Home")
    page.keyboard.press("Backspace")
    expect(tool.locator(".line-error")).to_have_count(0)
    page.keyboard.press("Control+Shift+Enter")
    expect(summary).to_have_text("1 of 1 tests passed.")
    assert in_moodle.rows(Attempt) == []
    assert [run.error for run in in_moodle.rows(Run)] == ["NameError", None]

    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(tool.get_by_role("button", name="Run")).to_be_focused()
    tool.get_by_role("button", name="Hand in").press("Enter")
    expect(tool.get_by_text("2 of 2", exact=True)).to_be_visible()


def test_several_files_are_run_and_handed_in_from_a_tablet(open_workspace, in_moodle):
    page, tool, code = open_workspace(**TABLET)
    retype(code, "import os\nfrom tools import twice\nprint(twice(int(input())))\n")
    expect(tool.locator(".note-hint")).to_contain_text("os")
    tool.get_by_role("button", name="Add a file").tap()
    tool.get_by_label("File name").fill("tools")
    page.keyboard.press("Enter")
    retype(tool.get_by_label("Code of tools.py"), "def twice(n):\n    return n * two\n")
    tool.get_by_role("button", name="main.py", exact=True).tap()
    tool.get_by_role("button", name="Check").tap()
    expect(tool.get_by_label("Code of tools.py").locator(".line-error")).to_contain_text("n * two")
    assert accessibility_faults(page.frame("tool")) == []
    tool.get_by_role("button", name="Hand in").tap()
    expect(tool.get_by_text("this work is stored")).to_be_visible()
    assert [file.name for file in in_moodle.rows(File)] == ["main.py", "tools.py"]


def test_a_draft_survives_a_lost_connection_a_reload_and_another_computer(
    safari_page, open_workspace, in_moodle, console_errors
):
    """At home the frame has storage and no cookie. In the lab it has a cookie and no storage."""

    def saved():
        return [draft.files["main.py"] for draft in in_moodle.rows(Draft)]

    home, at_home, home_code = open_workspace(safari_page)
    home.context.set_offline(True)
    retype(home_code, ADD_TWO)
    expect(at_home.get_by_text("your code is kept on this computer")).to_be_visible()
    activity = home.url
    # The save that a closing page sends can outlive the emulated outage.
    home.frame("tool").evaluate("() => { window.fetch = () => Promise.reject(new TypeError()); }")
    home.goto("about:blank")

    lab, in_lab, lab_code = open_workspace()
    assert saved() == []
    lab.context.set_offline(True)
    retype(lab_code, DOUBLE)
    expect(in_lab.get_by_text("Keep this page open")).to_be_visible()
    lab.context.set_offline(False)
    expect(in_lab.get_by_text("Draft saved")).to_be_visible()
    home.context.set_offline(False)
    home.goto(activity)
    expect(home_code).to_have_text(ADD_TWO)
    at_home.get_by_text("The other version (").click()
    expect(at_home.locator("[data-part=other-code]")).to_contain_text(DOUBLE)
    assert saved() == [DOUBLE]
    assert accessibility_faults(home.frame("tool")) == []
    at_home.get_by_role("button", name="Keep what is in the editor").click()
    wait_until(lambda: saved() == [ADD_TWO])
    expect(at_home.get_by_text("Draft saved")).to_be_visible()
    assert (
        home.frame("tool").evaluate("Object.keys(localStorage).filter(key => key.startsWith('draft'))") == []
    )

    lab_code.evaluate("() => dispatchEvent(new Event('focus'))")
    expect(lab_code).to_have_text(ADD_TWO)
    home.reload()
    expect(home_code).to_have_text(ADD_TWO)
    assert [error for error in console_errors if "/draft" not in error] == []
    console_errors.clear()


def test_a_student_with_a_notebook_is_told_how_to_hand_it_in(open_workspace):
    _, tool, _ = open_workspace()
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": 1, "source": DOUBLE}
    content = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]})
    notebook = {"name": "lab.ipynb", "mimeType": "application/json", "buffer": content.encode()}
    tool.locator("[data-part=chooser]").set_input_files(notebook)
    expect(tool.get_by_role("alert").filter(has_text="no notebooks")).to_contain_text("“Choose your program”")
    tool.get_by_label("Choose your program").set_input_files(notebook)
    tool.get_by_role("button", name="Hand in").click()
    expect(tool.get_by_text("2 of 2", exact=True)).to_be_visible()
