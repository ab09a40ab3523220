"""Setting an exercise from its page, as a browser sends it."""

import pytest

from lti_grader.db.tables.assignments import Exercise
from lti_grader.marking.criteria import Answer, Case, Comparison, Criteria, Generator, Solution
from lti_grader.marking.pairs import cases_from_lines
from lti_grader.services.assignments.rules import draft_of, starter_files
from tests.support.forms import confirmed, form_in
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING, text_of

PAGES = {"task": "Save the exercise", "marking": "Save the marking", "case?name=two": "Save the test"}


def save(lab, page="task", **typed):
    reply = confirmed(
        lab.teacher, form_in(lab.teacher, f"{lab.exercise_url}/{page}", PAGES[page]).send(**typed)
    )
    lab.work()
    return lab.teacher.get(reply.location) if reply.status_code == 303 else reply


def stored(lab, read=draft_of):
    with lab.classroom.site.database.read() as db:
        return read(db.get_one(Exercise, lab.exercise.id))


@pytest.mark.parametrize(
    "solution",
    [
        "def area(a, b): ...",
        "double area(int a, int b)\n{ return sqrt(a); }",
        "double\narea (int a, int b) { if (sqrt(a)) {} }",
        "class A { static int area(int a, int b) throws IOException {} }",
    ],
)
def test_a_line_is_a_call_only_of_what_the_solution_defines_and_is_added_once(solution):
    existing = [Case(name="#1", stdin="1\n")]
    cases = cases_from_lines("3 | 4\n\n1\narea(1 | 2, 3)\nsqrt(4)\n3|4", existing, solution, hidden=False)
    assert [(one.name, one.kind, one.stdin or one.code) for one in cases] == [
        ("#2", "io", "3\n4\n"),
        ("#3", "call", "area(1 | 2, 3)"),
        ("#4", "io", "sqrt(4)\n"),
    ]


@pytest.mark.parametrize(
    ("page", "typed", "words"),
    [
        ("task", {"references-0-source": "def f(): 1", "inputs": "f(1"}, "not valid Python"),
        ("task", {"references-0-other_files-0-source": "x = 1"}, "a plain name"),
        ("task", {"other_starter_files-0-filename": "main.py"}, "in the first box"),
        ("task", {"filename": "main.txt"}, "such as main.py"),
        ("marking", {"match": "checker", "checker": "x = 1"}, "must define check"),
        ("case?name=two", {"match": "pattern", "stdout": "(?=4)"}, "pattern cannot be used"),
    ],
)
def test_a_slip_is_named_and_what_was_typed_stays(new_lab, page, typed, words):
    lab = new_lab()
    refused = save(lab, page, **typed)
    assert (refused.status_code, words in text_of(refused), stored(lab)) == (400, True, DOUBLING)
    shown = form_in(lab.teacher, refused, PAGES[page]).fields
    assert {name: shown[name] for name in typed} == typed


def test_an_edit_keeps_all_else_that_the_criteria_state(new_lab):
    own = Comparison(match="words", at_end=True, relative_tolerance=1e-4, exact_integers=True, plots="labels")
    case = Case(
        name="two",
        stdin="2",
        stdout="4",
        comparison=own,
        hint="Twice",
        seed=0,
        plots="[]",
        alternatives=[Answer(stdout="^4$", comparison=Comparison(match="pattern"))],
    )
    project = Solution(name="Mine", source=DOUBLE, other_files={"lib/__init__.py": ""})
    criteria = Criteria(
        references=[project],
        wrong_answers=[project],
        cases=[case],
        comparison=own,
        seed=0,
        packages=["gone"],
        scoring="deductions",
        generator=Generator(source="print(1)", kind="call", hidden=False),
    )
    lab = new_lab(criteria)
    for page, typed in (
        ("task", {"title": "New"}),
        ("marking", {"manual": 2}),
        ("case?name=two", {"weight": 5}),
    ):
        form_in(lab.teacher, f"{lab.exercise_url}/{page}", PAGES[page]).send(**typed)
    changed = {
        "weights": criteria.weights.model_copy(update={"manual": 2}),
        "cases": [case.model_copy(update={"weight": 5})],
    }
    assert stored(lab) == criteria.model_copy(update=changed)


def test_students_are_told_how_their_output_is_compared_and_scored(new_lab):
    stated = {
        "comparison": Comparison(match="pattern"),
        "scoring": "all_or_nothing",
        "seed": 0,
        "packages": ["numpy"],
    }
    lab = new_lab(DOUBLING.model_copy(update=stated))
    page = text_of(lab.student.get(lab.url))
    for words in (
        "matches this pattern 4",
        "unless all of them pass",
        "fix the random numbers",
        "import numpy",
    ):
        assert words in page


@pytest.mark.sandbox
@pytest.mark.usefixtures("sandbox")
class TestWithAReference:
    def test_a_references_second_module_never_reaches_students(self, new_lab):
        lab, main = new_lab(None), "from sums import double\nprint(double(int(input())))"
        typed = {
            "references-0-source": main,
            "references-0-other_files-0-filename": "sums.py",
            "references-0-other_files-0-source": "def double(secret): return 2 * secret",
            "other_starter_files-0-filename": "notes.py",
            "other_starter_files-0-source": "# Start here",
        }
        assert "In effect" in save(lab, inputs="4", **typed).text
        assert stored(lab).cases[0].stdout == "8\n"
        assert stored(lab, starter_files) == {"main.py": "", "notes.py": "# Start here"}
        assert lab.student.get(f"{lab.exercise_url}/files/sums.py").status_code == 404
        assert "secret" not in lab.student.get(lab.url).text
        assert "Score 0%" in lab.hand_in(main)

    def test_a_wrong_answer_holds_the_draft_back_until_a_generated_test_catches_it(self, new_lab):
        lab = new_lab(None)
        typed = {
            "references-0-source": DOUBLE,
            "wrong_answers-0-source": ADD_TWO,
            "wrong_answers-0-title": "Adds",
        }
        assert "pass every test: Adds" in text_of(save(lab, inputs="2", **typed))
        assert "generator stopped at line 1" in text_of(save(lab, generator="print(random.random())"))
        assert "In effect" in save(lab, generator="print(7)", generated_tests=2).text
        assert [(one.stdout, one.hidden) for one in stored(lab).cases] == [("4\n", False), ("14\n", True)]

    def test_a_package_that_is_not_ticked_cannot_be_imported(self, new_lab):
        lab = new_lab()
        save(lab, "marking", packages="numpy", scoring="all_or_nothing")
        assert "could not be imported" in lab.hand_in("import matplotlib\n" + DOUBLE)
        assert "Score 0%" in lab.hand_in(ADD_TWO)

    def test_an_edit_of_a_test_that_was_deleted_meanwhile_is_not_lost(self, new_lab):
        lab = new_lab()
        opened = form_in(lab.teacher, f"{lab.exercise_url}/case?name=two", "Save the test")
        lab.as_teacher(f"{lab.exercise_url}/remove", name="two")
        refused = opened.send(stdin="9", stdout="18")
        assert "renamed or deleted" in refused.text
        assert form_in(lab.teacher, refused, "Save the test").send().status_code == 303
        assert stored(lab).cases[-1] == Case(name="two", stdin="9", stdout="18")


def test_students_are_told_the_compilers_standard_and_flags_and_nothing_of_python(new_lab):
    lab = new_lab(
        Criteria(language="c", standard="c99", flags=["-Wall", "-Werror"], cases=DOUBLING.cases[:1])
    )
    page = text_of(lab.student.get(lab.url))
    assert "the standard c99" in page
    assert "-Wall -Werror" in page
    assert "input()" not in page
    assert "notebook" not in page
