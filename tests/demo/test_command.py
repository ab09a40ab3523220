"""``lti-grader demo`` as a newcomer runs it: a real command, in an empty folder."""

import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from lti_grader.cli import cli
from lti_grader.db.base import now
from lti_grader.demo.sample import cohorts
from lti_grader.demo.sample.labs import labs
from lti_grader.formats.course_folder import Student, write_course_folder
from lti_grader.marking.sandbox import Sandbox
from tests.support.web import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def scratch(tmp_path):
    """The demo's working folder and its temporary folder at once."""
    (folder := tmp_path / "scratch").mkdir()
    return folder


@pytest.fixture
def start_demo(scratch):
    started = []

    def start(*arguments):
        # A demo that used this database would leave it in the folder.
        elsewhere = {"TMPDIR": str(scratch), "LTI_GRADER_DATABASE_URL": f"sqlite:///{scratch}/real.sqlite"}
        command = [sys.executable, "-m", "lti_grader", "demo", *map(str, arguments)]
        options = {"cwd": scratch, "env": os.environ | elsewhere, "start_new_session": True}
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for demo in started:
        demo.terminate()
        demo.communicate()


def leaves_nothing(demo, scratch):
    """Every process of the demo holds its standard output, so that closes only when the last has gone."""
    demo.communicate(timeout=120)
    return wait_until(lambda: not list(scratch.iterdir()))


@pytest.mark.browser
@pytest.mark.sandbox
def test_a_students_upload_and_the_released_estimates_reach_the_gradebook(
    start_demo, scratch, settings, new_page
):
    from playwright.sync_api import expect

    if problem := Sandbox.from_settings(settings).problem():
        pytest.skip(str(problem))
    demo = start_demo()
    url = demo.stdout.readline().strip()

    def open_as(person, activity):
        page = new_page()
        page.goto(url)
        page.get_by_role("link", name=person).click()
        page.get_by_role("link", name=activity).click()
        return page, page.frame_locator("iframe")

    def gradebook_cell(page, student, column):
        heading = page.get_by_role("columnheader", name=column)
        position = heading.evaluate("heading => heading.cellIndex")
        return page.get_by_role("row", name=student).locator("th, td").nth(position)

    teacher, tool = open_as("Sample teacher", "Course dashboard")
    tool.get_by_text("Insights").click()
    tool.get_by_role("link", name="Release", exact=True).click()
    tool.get_by_role("button", name="Create the column").click()
    tool.get_by_label("I have set the column's weight").check()
    tool.get_by_role("button", name="Confirm the weight").click()
    tool.get_by_role("button", name=re.compile(r"Release \d+ grades")).click()
    expect(tool.get_by_text(re.compile(r"Released \d+ grades"))).to_be_visible()
    teacher.get_by_role("link", name="Gradebook", exact=True).click()
    expect(gradebook_cell(teacher, "Sample student 01", "Continuous assessment")).to_have_text(
        re.compile(r"\d\.\d\d")
    )
    expect(gradebook_cell(teacher, "(no work)", "Continuous assessment")).to_have_text("-")
    expect(gradebook_cell(teacher, "Sample student 01", "Lab 1")).to_have_text(re.compile(r"\d+\.\d\d"))

    student, tool = open_as("(no work)", "Lab 5")
    program = {
        "name": "prime.py",
        "mimeType": "text/plain",
        "buffer": labs()[4].exercises[0].reference.encode(),
    }
    tool.locator("input[name=files]").set_input_files(program)
    tool.get_by_role("button", name="Hand in").click()
    expect(tool.get_by_text("this work is stored")).to_be_visible()

    # The browser really does block third-party cookies here, and the tool's own is partitioned.
    frame = student.frame("tool")
    assert frame.url.startswith("http://localhost:")
    assert frame.evaluate("document.cookie = 'probe=1; SameSite=None; Secure'; document.cookie") == ""

    student.get_by_role("link", name="Gradebook", exact=True).click()
    expect(gradebook_cell(student, "(no work)", "Lab 5")).to_have_text("50.00")

    candidate, tool = open_as("Sample student 02", "Midterm exam")
    tool.get_by_label("Access code").fill("demo")
    tool.get_by_role("button", name="Start the exam").click()
    expect(tool.get_by_role("timer")).to_be_visible()
    expect(tool.get_by_role("navigation", name="Exercises").get_by_role("link")).to_have_count(2)

    candidate.close()
    student.close()
    teacher.close()
    os.killpg(demo.pid, signal.SIGINT)
    assert leaves_nothing(demo, scratch)
    assert demo.returncode == 0


def test_a_course_folder_is_played_to_the_gradebook_on_its_own_scale(start_demo, scratch, tmp_path):
    course = cohorts.last_year(now())
    roster = course.roster[:40]
    marks = {student.id: 10 * course.marks[cohorts.EXAM][student.id] for student in roster}
    work = [line for line in course.submissions if line.student in marks]
    # The upload form takes none of these three, so they go in by import.
    work[:3] = (
        work[0]._replace(source=None),
        work[1]._replace(submitted_at=None),
        work[2]._replace(source=" "),
    )
    folder = replace(
        course, roster=[*roster, Student("idle")], submissions=work, marks={"exam": marks}, plan=None
    )
    write_course_folder(tmp_path / "course", folder)

    demo = start_demo("--check", "--course", tmp_path / "course", "--target", "exam", "--lms", "canvas")
    grades = json.loads(demo.stdout.readline())["continuous_assessment"]
    assert leaves_nothing(demo, scratch)
    assert demo.returncode == 0
    assert grades.pop("idle") is None
    assert grades.keys() == marks.keys()
    errors = [grade - marks[student] for student, grade in grades.items() if grade is not None]
    assert len(errors) >= 35
    assert np.sqrt(np.mean(np.square(errors))) < 0.8 * np.std(list(marks.values()))


def test_a_demo_that_is_killed_outright_leaves_nothing_behind(start_demo, scratch):
    demo = start_demo()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\n", demo.stdout.readline())
    demo.kill()
    assert leaves_nothing(demo, scratch)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "exam"], "--course"),
        (["--course", "missing", "--target", "exam"], "is not a folder"),
        (["--course", "course", "--target", "other"], "other"),
        (["--course", "course"], "--target"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_course_folder(tmp_path / "course", replace(cohorts.last_year(now()), submissions=[], plan=None))
    result = CliRunner().invoke(cli, ["demo", *arguments])
    assert result.exit_code != 0
    (line,) = result.stderr.splitlines()
    assert cause in line
