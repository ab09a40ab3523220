"""A teacher sets an exercise and a student solves it, inside the LMS's frame."""

import pytest
from playwright.sync_api import expect

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Member
from tests.support.browser import PHONE, accessibility_faults, retype
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING
from tests.support.web import wait_until

pytestmark = [pytest.mark.browser, pytest.mark.sandbox, pytest.mark.usefixtures("sandbox", "working")]


def open_activity(page, connection, user):
    lms, course = connection.lms, connection.course
    page.goto(f"{lms.url}/courses/{course.id}/as/{user.id}/activity?link={connection.link.id}")
    tool = page.frame_locator("iframe[name=tool]")
    expect(tool.get_by_role("heading", level=1)).to_have_text("Loops")
    return tool


@pytest.mark.slow
def test_a_teacher_sets_an_exercise_of_five_tests_in_five_clicks(page, in_moodle):
    page.add_init_script("addEventListener('click', (event) => event.isTrusted && console.info('click'))")
    clicks = []
    page.on("console", lambda message: message.text == "click" and clicks.append(message))
    tool = open_activity(page, in_moodle, in_moodle.teacher)
    tool.get_by_role("link", name="Add tests").click()
    typed = {"Statement": "Double it.", "Your solution": DOUBLE, "Inputs of new tests": "1\n21\n0\n-4\n500"}
    for label, text in typed.items():
        tool.get_by_label(label).click()
        page.keyboard.insert_text(text)
    tool.get_by_role("button", name="Save the exercise").click()

    expect(tool.get_by_text("The reference passes every test.")).to_be_visible()
    expect(tool.locator("tbody td:nth-of-type(2)")).to_have_text(["2", "42", "0", "-8", "1000"])
    assert len(clicks) == 5
    assert accessibility_faults(page.frame("tool")) == []


def test_a_student_sees_results_arrive_and_mends_their_program(new_page, in_moodle, site):
    in_moodle.launch(in_moodle.teacher)
    [exercise] = in_moodle.rows(Exercise)
    with site.database.write() as db:
        db.get_one(Exercise, exercise.id).criteria = DOUBLING.model_dump(mode="json")
    page = new_page(viewport=PHONE)
    tool = open_activity(page, in_moodle, in_moodle.student)

    file = {"name": "Lab 1.py", "mimeType": "text/x-python", "buffer": ADD_TWO.encode()}
    tool.get_by_label("Choose your program").set_input_files(file)
    tool.get_by_role("button", name="Hand in").click()
    expect(tool.get_by_text("this work is stored")).to_be_visible()
    expect(tool.get_by_text("1 of 2", exact=True)).to_be_visible()
    assert accessibility_faults(page.frame("tool")) == []

    tool.get_by_role("link", name="Back to the exercise").click()
    expect(tool.get_by_label("Code of Lab 1.py")).to_have_text(ADD_TWO)
    retype(tool.get_by_label("Code of Lab 1.py"), DOUBLE)
    tool.get_by_role("button", name="Hand in").click()
    expect(tool.get_by_text("2 of 2", exact=True)).to_be_visible()
    wait_until(lambda: in_moodle.link.columns[0].grade(in_moodle.student) == 10)


def test_a_teacher_sees_who_an_edit_changes_and_can_go_back_to_it(page, in_moodle, site):
    in_moodle.launch(in_moodle.student)
    [exercise], [student] = in_moodle.rows(Exercise), in_moodle.rows(Member)
    with site.database.write() as db:
        db.get_one(Exercise, exercise.id).criteria = DOUBLING.model_dump(mode="json")
    in_moodle.classroom().hand_in(student, exercise, known_score=1)
    grade = in_moodle.link.columns[0].grade
    wait_until(lambda: grade(in_moodle.student) == 10)

    tool = open_activity(page, in_moodle, in_moodle.teacher)
    tool.get_by_role("link", name="Dates and rules").click()
    tool.get_by_label("Introduction").fill('Two "lines"\nof <text>')
    tool.get_by_label("Due", exact=True).fill("2020-01-01T12:00")
    tool.get_by_label("Penalty for each day late").fill("10")
    tool.get_by_label("Largest penalty").fill("30")
    tool.get_by_role("button", name="Save the assignment").click()
    expect(tool.get_by_role("cell", name="7 / 10")).to_be_visible()
    assert accessibility_faults(page.frame("tool")) == []

    tool.get_by_role("button", name="Go back").click()
    tool.get_by_label("Largest penalty").fill("20")
    tool.get_by_role("button", name="Save the assignment").click()
    expect(tool.get_by_role("cell", name="8 / 10")).to_be_visible()
    tool.get_by_role("button", name="Save the assignment").click()
    expect(tool.get_by_text("1 mark changed.")).to_be_visible()
    assert in_moodle.rows(Assignment)[0].statement == 'Two "lines"\nof <text>'
    wait_until(lambda: grade(in_moodle.student) == 8)
