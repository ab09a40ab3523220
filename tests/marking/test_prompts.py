"""Expected output as teachers save it: with their prompts, and with what they typed."""

import pytest

from lti_grader.marking.criteria import Case, Comparison, Criteria
from lti_grader.marking.prompts import without_evident_prompts
from lti_grader.marking.reference import complete

AREA = "width, height = int(input('{}')), int(input('{}'))\nprint('Area:', width * height)"


def freed(*pairs):
    cases = [Case(name=stdin, stdin=stdin, stdout=stdout) for stdin, stdout in pairs]
    return [case.stdout for case in without_evident_prompts(cases)]


@pytest.mark.parametrize(
    ("stdin", "saved", "answer"),
    [
        ("21", "Enter a number: 42\n", "42\n"),
        ("21", "Welcome\nPlease enter a number:\nDouble: 42", "Welcome\nDouble: 42"),
        ("Ana", "What is your name? Hello, Ana", "Hello, Ana"),
        ("3\n4", "Introduce la base: ¿Y la altura? Área: 12", "Área: 12"),
        ("3\n4", "Enter 2 numbers: Sum: 7", "Sum: 7"),
        ("3\n4", "First number: Second number: Sum: 7", "Sum: 7"),
        ("3\n4", "Enter a: 3\nEnter b: 4\n7", "7"),
        ("3", "Enter a side: 3\nArea: 9", "Area: 9"),
        ("3", "Enter a number: 3\n2\n1", "3\n2\n1"),
        ("1", "Enter a number: 1", "1"),
    ],
)
def test_evident_prompts_are_taken_out(stdin, saved, answer):
    assert freed((stdin, saved)) == [answer]


@pytest.mark.parametrize(
    ("stdin", "saved"),
    [
        ("21", "Double: 42"),
        ("7", "Prime? yes"),
        ("3\n4\n5", "Type of triangle: scalene"),
        ("3\n4", "Sum: 7\nProduct: 12"),
        ("3\n4", "Min: 3 Max: 4"),
        ("Ana\n20", "Name: Ana Age: 20"),
        ("7\n2", "Result: odd Rest: 1"),
        ("3\n4", "Width: 3\nHeight: 4\nArea: 12"),
        ("", "Enter at your own risk: 1"),
    ],
)
def test_what_may_be_part_of_the_answer_stays(stdin, saved):
    assert freed((stdin, saved)) == [saved]


def test_captions_that_change_with_the_input_are_answers():
    pairs = [("1\n2", "Error: Small: 1"), ("8\n9", "Error: Large: 9")]
    assert freed(*pairs) == [stdout for _, stdout in pairs]


@pytest.mark.sandbox
@pytest.mark.parametrize("saved", ["W: H: Area: 12", "W: 3\nH: 4\nArea: 12"])
def test_a_reference_shows_where_its_prompts_are(sandbox, try_case, saved):
    stated = {"references": [AREA.format("W: ", "H: ")]}
    criteria, failures = complete(
        sandbox, Criteria(cases=[Case(name="a", stdin="3\n4", stdout=saved)], **stated)
    )
    [case] = criteria.cases
    assert (failures, case.stdout) == ([], "Area: 12\n")
    assert try_case(AREA.format("base", ""), case, **stated).passed
    assert try_case(f"print({saved!r})", case, **stated).passed
    assert not try_case("print(12)", case, **stated).passed
    assert not try_case(AREA.format("", ""), case, comparison=Comparison(check_prompts=True)).passed


@pytest.mark.sandbox
def test_with_no_reference_a_program_that_looks_the_same_in_a_terminal_passes(try_case):
    case = Case(name="area", stdin="3\n4", stdout="W: 3\nH: 4\nArea: 12")
    assert try_case(AREA.format("W: ", "H: "), case).passed
    assert not try_case(AREA.format("W: ", "H: "), case, references=["prints both sides"]).passed
    assert not try_case("input('Name: ')", Case(name="echo", stdin="Ana", stdout="Name: Ana")).passed
