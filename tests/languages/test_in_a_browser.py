"""A teacher sets an exercise in a compiled language, and a student does it, inside the LMS's frame."""

import pytest
from playwright.sync_api import expect

from lti_grader.languages import language_named
from tests.support.uploads import zip_of

pytestmark = [pytest.mark.browser, pytest.mark.sandbox, pytest.mark.slow]

C = """#include <stdio.h>
int twice(int n) { return 2 * n; }
int main(void) {
    int n;
    printf("Number: ");
    scanf("%d", &n);
    printf("%d\\n", twice(n));
}
"""
JAVA = """import java.util.Scanner;
public class Doubler {
    static int twice(int n) { return 2 * n; }
    public static void main(String[] args) {
        System.out.print("Number: ");
        int n = new Scanner(System.in).nextInt();
        System.out.println(twice(n));
    }
}
"""
CRASHES = {"c": C.replace("&n", "n"), "java": JAVA.replace("nextInt()", "nextInt() / 0")}
PROJECTS = {
    "c": {"Lab 1/lab one.c": C, "Lab 1/lab.cbp": "<project/>", "Lab 1/obj/Debug/lab.o": b"\x7fELF"},
    "java": {
        "Lab/src/edu/lab/Doubler.java": f"package edu.lab;\n{JAVA}",
        "Lab/src/module-info.java": "module lab {}",
        "Lab/bin/edu/lab/Doubler.class": b"\xca\xfe",
        "Lab/.classpath": "<classpath/>",
    },
}


@pytest.mark.parametrize(("key", "solution"), [("c", C), ("java", JAVA)], ids=["c", "java"])
def test_an_exercise_is_set_tried_and_handed_in(key, solution, in_moodle, sandbox, working, new_page):
    language = language_named(key)
    if not language.is_installed:
        pytest.skip(f"{language.name}'s compiler is not on PATH")

    def launch(person):
        page, lms, course = new_page(), in_moodle.lms, in_moodle.course
        page.goto(f"{lms.url}/courses/{course.id}/as/{person.id}/activity?link={in_moodle.link.id}")
        return page, page.frame_locator("iframe[name=tool]")

    page, tool = launch(in_moodle.teacher)
    tool.locator("a[href*='/task']").first.click()
    tool.get_by_label("Language").select_option(key)
    tool.get_by_label("Your solution", exact=True).fill(solution)
    tool.get_by_label("Inputs of new tests").fill("4\ntwice(5)")
    tool.get_by_role("button", name="Save the exercise").click()
    expect(tool.get_by_text("In effect")).to_be_visible()

    page, tool = launch(in_moodle.student)
    code, summary = tool.get_by_label(f"Code of {language.filename}"), tool.locator("[data-part=summary]")

    def run(source, typed=None):
        code.press("Control+A")
        page.keyboard.insert_text(source)
        tool.get_by_role("button", name="Run", exact=True).click()
        if typed:
            expect(tool.get_by_label("Input for the program")).to_be_focused()
            page.keyboard.type(typed)

    run(solution.replace("2 * n;", "2 * n"))
    expect(summary).to_have_text("The program does not compile.")
    expect(tool.locator(".line-error")).to_contain_text("2 * n")
    expect(tool.get_by_text("A semicolon is missing").first).to_be_visible()
    expect(code.locator("span").get_by_text("return", exact=True)).to_have_css("font-weight", "600")
    run(CRASHES[key], "21\n")
    expect(summary).to_have_text("The program stopped at line 6.")
    run(solution, "21\n")
    expect(tool.get_by_role("region", name="Output")).to_contain_text("Number: 21\n42")
    tool.get_by_role("button", name="Check").click()
    expect(summary).to_have_text("2 of 2 tests passed.")

    project = {"name": "Lab.zip", "mimeType": "application/zip", "buffer": zip_of(PROJECTS[key])}
    tool.get_by_label("Choose your program").set_input_files(project)
    tool.get_by_role("button", name="Hand in").click()
    expect(tool.get_by_text("2 of 2", exact=True)).to_be_visible()
