"""Exercises as folders: written by hand, checked, marked against, and written back."""

import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.cli import cli
from lti_grader.demo.sample.labs import FOLDER
from lti_grader.errors import UserError
from lti_grader.exercises.definitions import AssignmentDefinition, ExerciseDefinition
from lti_grader.exercises.manifests import ELSEWHERE
from lti_grader.exercises.reading import read_assignments, read_exercise
from lti_grader.exercises.trees import tree_of_upload, write_tree
from lti_grader.exercises.writing import assignments_tree, zipped
from lti_grader.marking.criteria import Answer, Case, Comparison, Criteria, Generator, Solution, Weights
from lti_grader.marking.policy import Policy

DOUBLE = "print(2 * int(input()))\n"
BY_HAND = {
    "exercise.toml": 'title = "Doubling"\n[[tests]]\nname = "zero"\nstdin = "0"\nweight = 2\n',
    "statement.md": "Double it.\r\n",
    "starter/double.py": "# Your program\n",
    "solutions/mine.py": DOUBLE,
    "wrong/square.py": "print(int(input()) ** 2)\n",
    "tests/10.in": "2",
    "tests/9.in": "21",
    "tests/9.out": "42",
    "tests/9/numbers.in": "data",
    "tests/hidden/1.in": "-4",
}


def tree(changed=None):
    return {name: text.encode() for name, text in (BY_HAND | (changed or {})).items() if text is not None}


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_a_folder_by_hand_needs_little_in_its_manifest():
    exercise = read_exercise(tree(), "labs/doubling")
    criteria = exercise.criteria
    assert (exercise.key, exercise.statement, criteria.filename) == ("doubling", "Double it.\n", "double.py")
    assert [(case.name, case.stdout, case.hidden, case.weight, case.files) for case in criteria.cases] == [
        ("zero", None, False, 2, {}),
        ("9", "42", False, 1, {"numbers.in": b"data"}),
        ("10", None, False, 1, {}),
        ("hidden/1", None, True, 1, {}),
    ]


@pytest.mark.parametrize(
    "changed",
    [
        {"exercise.toml": "[[tests]]\nname = 'hidden/1'\nweight = 2"},
        {"exercise.toml": "[[tests]]\nname = '1'\nweight = 2"},
        {"tests/hidden/1.in": None, "Tests/Hidden/1.IN": "-4"},
        {"tests/hidden.in": "5"},
        {"tests/hidden/1/more.in": "data"},
    ],
)
def test_what_lies_among_the_hidden_tests_stays_hidden(changed):
    cases = read_exercise(tree(changed), "doubling").criteria.cases
    assert [case.stdin for case in cases if case.hidden] == ["-4"]
    assert not any(case.stdin == "-4" or b"-4" in case.files.values() for case in cases if not case.hidden)


def test_a_listed_test_takes_its_kind_from_its_code():
    manifest = "[[tests]]\nname = 'a'\ncode = 'f(1)'\n[[tests]]\nname = 'b'\nweight = 2"
    cases = read_exercise(tree({"exercise.toml": manifest, "tests/b.py": "import main"}), "d").criteria.cases
    assert [case.kind for case in cases[:2]] == ["call", "pytest"]


def test_no_file_is_passed_over_in_silence():
    shown = {"statement.md": "![A](img/a.png)", "img/a.png": "a"}
    idle = {"solution.py": DOUBLE, "checker.py": "def check(given, expected, output): return True"}
    exercise = read_exercise(tree(shown | idle), "doubling")
    assert (list(exercise.images), exercise.unused) == (["img/a.png"], list(idle))
    with pytest.raises(UserError, match=r"tests/10\.ans belongs to no test"):
        read_exercise(tree({"tests/10.ans": "4"}), "doubling")
    with pytest.raises(UserError, match="“list” holds no program in C"):
        read_exercise({"exercise.toml": b"language = 'c'", "solutions/list.h": b"int f();"}, "doubling")


def test_a_starter_notebook_gives_its_code():
    notebook = json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": "n = 1"}]})
    exercise = read_exercise(tree({"starter/double.py": None, "starter/lab.ipynb": notebook}), "doubling")
    assert (exercise.criteria.filename, exercise.starter["lab.py"].strip()) == ("lab.py", "n = 1")


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("title = Doubling", "not valid TOML"),
        ("version = 2", "later release"),
        ("[limits]\ncpu_second = 3", "“limits.cpu_second” is not a known key"),
        ("[[tests]]\nname = 'a'\nweight = -1", "tests.1.weight"),
        ("[[tests]]\nname = 'a'\n[[tests]]\nname = 'a'", "already named a"),
        ("[[tests]]\nname = 'a'\nkind = 'call'", "needs code"),
        ("references = []", "not a known key"),
        ("filename = '../main.py'", "not a file name"),
        ("language = 'cobol'", "not a language"),
        ("required = ['loops']", "“loops” is not a construct"),
        ("solutions = ['other']", "“other”, which is not there"),
    ],
)
def test_a_slip_is_named_with_its_place(manifest, cause):
    with pytest.raises(UserError, match=f"^doubling.*{cause}"):
        read_exercise(tree({"exercise.toml": manifest}), "doubling")


TEXT = (
    st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
    | st.just("1\r\n" * 20)
    | st.just("1\n" * 20)
)


@given(names=st.lists(TEXT.filter(bool), min_size=2, max_size=2, unique=True), text=TEXT, key=TEXT)
def test_a_round_trip_changes_nothing(names, text, key):
    rules = Comparison(match="numbers", tolerance=0.5)
    cases = [
        Case(name=names[0], stdin=text, stdout=text, files={"a/b.in": b"\xff"}, comparison=Comparison()),
        Case(name=names[1], kind="call", code="f()", alternatives=[Answer(stdout=text, comparison=rules)]),
    ]
    criteria = Criteria(
        cases=cases,
        references=[Solution(source="z", name="z"), Solution(source="", other_files={"bank.py": "b"})],
        wrong_answers=[Solution(source="w")],
        data_files={"d.csv": b"\0"},
        checker="c",
        generator=Generator(source="g"),
        weights=Weights(manual=2),
        packages=[],
    )
    starter, images = {"main.py": "s", "bank.py": ""}, {"a.png": b"\x89"}
    exercises = [
        ExerciseDefinition(key=key, title=text, criteria=criteria, starter=starter, images=images, weight=2),
        ExerciseDefinition(key=f"{key}!", statement="é\n", concepts=["lists"]),
    ]
    dated = {"due_at": datetime(2027, 2, 1, 23, 59, tzinfo=UTC), "policy": Policy(max_attempts=3)}
    course = [
        AssignmentDefinition(key="z", title="Z", exercises=exercises, maximum=10, **dated),
        AssignmentDefinition(key="a/1", title="A", exercises=exercises[1:], statement="S"),
    ]
    assert read_assignments(tree_of_upload("c.zip", zipped(assignments_tree(course))), "c") == course


def test_the_schema_has_every_key_of_the_criteria():
    keys = json.loads(run("exercise", "schema").stdout)["properties"].keys()
    assert {*Criteria.model_fields, "tests", "title"} - keys == ELSEWHERE


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({}, None),
        ({"tests/9.out": "43"}, "Solution 1"),
        ({"wrong/sum.py": "n = int(input())\nprint(n + n)"}, "The wrong answer sum passes"),
        ({"solutions/mine.py": None}, "expects nothing"),
        ({"exercise.toml": "required = ['recursion']"}, "breaks a rule"),
    ],
)
def test_check_passes_only_a_sound_exercise(sandbox, tmp_path, changed, words):
    write_tree(tree(changed), tmp_path)
    checked = run("exercise", "check", tmp_path)
    assert checked.exit_code == bool(words)
    assert (words or "ok") in checked.stdout


@pytest.mark.sandbox
def test_mark_gives_the_score_by_all_of_an_exercises_rules(sandbox, tmp_path):
    write_tree(tree({"exercise.toml": "forbidden = ['lambda']\n" + BY_HAND["exercise.toml"]}), tmp_path / "e")
    (program := tmp_path / "answer.py").write_text("print((lambda n: abs(2 * n))(int(input())))")
    marked = json.loads(run("mark", program, "--exercise", tmp_path / "e", "--json").stdout)
    assert (marked["passed"], marked["total"], marked["score"]) == (3, 4, 0.4)
    assert run("mark", program, "--exercise", tmp_path / "e", "--seconds", "3").exit_code == 2


@pytest.mark.sandbox
def test_a_new_exercise_is_sound_and_overwrites_nothing(sandbox, tmp_path):
    assert run("exercise", "new", tmp_path / "first").exit_code == 0
    assert "tests 2, solutions 1" in run("exercise", "check", tmp_path / "first").stdout
    assert "there already" in run("exercise", "new", tmp_path / "first").stderr


@pytest.mark.sandbox
@pytest.mark.slow
def test_the_sample_courses_exercises_are_sound(sandbox):
    checked = run("exercise", "check", FOLDER)
    assert checked.exit_code == 0, checked.stdout
