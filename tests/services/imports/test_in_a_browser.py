import random

import pytest
from playwright.sync_api import expect

from lti_grader.db.tables.estimates import TrainedModel
from lti_grader.db.tables.exams import ExamMark
from tests.support.browser import accessibility_faults
from tests.support.uploads import zip_of

pytestmark = pytest.mark.browser

NAMES = [
    f"{given} {family}"
    for given in ("Inés", "Bo", "Cy", "Zoë", "Omar", "Li")
    for family in ("Peña", "Lund", "Wu", "Ray", "Díaz", "Novak")
]


def last_year():
    """Six of Moodle's downloads, and a sheet in which those who did more did better."""
    dice = random.Random(1)
    labs_done = {name: 1 + index % 6 for index, name in enumerate(NAMES)}
    archives = []
    for lab in range(1, 7):
        times = {
            f"{name}_{100 * lab + index}_assignsubmission_file/lab.py": (
                2025,
                lab,
                3 + index % 9,
                10,
                index,
                0,
            )
            for index, name in enumerate(NAMES)
            if lab <= labs_done[name]
        }
        files = {path: f"for n in range({dice.randrange(99)}):\n    print(n * {lab})\n" for path in times}
        archives.append(
            {
                "name": f"CS1-Lab {lab}-{lab}.zip",
                "mimeType": "application/zip",
                "buffer": zip_of(files, times),
            }
        )
    rows = [f"{name};{1.4 * done + dice.random():.1f}".replace(".", ",") for name, done in labs_done.items()]
    sheet = "\n".join(["Notas de junio", "Alumno;Final", *rows]).replace("Bo Lund", "Bo Lund Berg")
    return archives, {"name": "notas.csv", "mimeType": "text/csv", "buffer": sheet.encode("cp1252")}


def test_an_empty_course_gets_a_tested_model_from_last_years_files(page, in_moodle, working):
    archives, sheet = last_year()
    lms, link = in_moodle.lms, in_moodle.link
    page.goto(f"{lms.url}/courses/{in_moodle.course.id}/as/{in_moodle.teacher.id}/activity?link={link.id}")
    tool = page.frame_locator("iframe[name=tool]")

    def press(name):
        assert accessibility_faults(page.frame("tool")) == []
        tool.get_by_role("button", name=name, exact=True).click()

    tool.get_by_text("More", exact=True).click()
    tool.get_by_role("link", name="Import and export").click()
    tool.get_by_role("link", name="Import students' work").click()
    tool.get_by_label("Archives").set_input_files(archives)
    tool.get_by_label("A past term").check()
    tool.get_by_label("Name of that term").fill("2025")
    press("Continue")
    expect(tool.get_by_label("Assignment", exact=True).first).to_have_value("Lab 1")
    press("Preview")
    expect(tool.get_by_label("Add them as new students")).to_be_checked()
    press("Import")

    tool.get_by_role("link", name="Next: import their exam marks").click()
    tool.get_by_label("Gradebook").set_input_files(sheet)
    press("Continue")
    tool.get_by_label("Full marks").fill("10")
    tool.get_by_label("Date").fill("2025-06-25")
    press("Preview")
    tool.get_by_label("Who is Bo Lund Berg?").select_option(label="Bo Lund")
    press("Import")

    tool.get_by_role("link", name="See the model").click()
    tool.get_by_role("button", name="Run a back-test").click(timeout=240_000)
    expect(tool.get_by_role("link", name="Report of")).to_be_visible(timeout=240_000)
    assert len(in_moodle.rows(ExamMark)) == len(NAMES)
    assert in_moodle.rows(TrainedModel)[-1].exam_title == "Final"
