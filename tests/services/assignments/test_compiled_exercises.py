"""A C exercise, from the teacher's pages to the student's mark."""

import pytest

from lti_grader.languages import language_named
from lti_grader.marking.criteria import Case, Criteria, Limits
from tests.support.marking import text_of, upload

C = language_named("c")
MARKING = {"tests": 1, "structure": 0, "rubric": 0, "manual": 0, "construct_percent": 50, **dict(Limits())}

pytestmark = [pytest.mark.sandbox, pytest.mark.skipif(not C.is_installed, reason="GCC is not installed.")]


def test_the_flags_on_the_marking_page_decide_what_compiles(new_lab):
    lab = new_lab(Criteria(language="c", cases=[Case(name="double", stdin="4", stdout="8")]))
    page = f"{lab.exercise_url}/marking"
    assert "gnu17" in lab.teacher.get(page).text
    refused = lab.teacher.post(page, data={**MARKING, "flags": "-fplugin=x.so"}, follow_redirects=True)
    assert "cannot be given -fplugin" in text_of(refused)
    lab.as_teacher(page, **MARKING, standard="c99", flags="-Wall -Werror")

    def hand_in(source):
        sent = lab.student.post(f"{lab.exercise_url}/attempts", data={"files": upload(source, "lab 1.c")})
        lab.work()
        return text_of(lab.student.get(sent.location))

    assert "never used" in hand_in(C.example.replace("int number;", "int number, spare;"))
    assert lab.owed() == 0
    hand_in(C.example)
    assert lab.owed() == 100
