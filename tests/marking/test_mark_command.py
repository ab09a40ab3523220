import json

import pytest
from click.testing import CliRunner

from lti_grader.cli import cli
from tests.support.sandbox import PROGRAMS


@pytest.fixture
def mark(tmp_path):
    (cases := tmp_path / "cases").mkdir()
    (cases / "one.in").write_bytes("21\r\n".encode("utf-16"))
    (cases / "one.out").write_text("42\n")

    def run(source, *options):
        (tmp_path / "answer.py").write_text(source)
        return CliRunner().invoke(cli, ["mark", str(tmp_path / "answer.py"), "--cases", str(cases), *options])

    return run


@pytest.mark.sandbox
@pytest.mark.parametrize(("source", "verdict"), PROGRAMS.values(), ids=PROGRAMS)
def test_every_kind_of_program_is_marked(sandbox, mark, source, verdict):
    result = mark(source, "--json", "--seconds", "0.3")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"], report["total"]) == (0, int(verdict == "passed"), 1)
    assert report["cases"][0]["verdict"] == verdict


@pytest.mark.sandbox
def test_a_failure_is_shown_with_its_input_and_diff_and_no_terminal_codes(sandbox, mark):
    lines = [line.strip() for line in mark("print('\\x1b[2J41')").stdout.splitlines()]
    assert lines[1:] == [
        "input:",
        "21",
        "- expected, + printed:",
        "- 42",
        "+ \ufffd[2J41",
        "passed 0, total 1",
    ]


@pytest.mark.sandbox
def test_a_reference_supplies_answers_and_frees_them_of_its_prompts(sandbox, mark, tmp_path):
    (tmp_path / "cases/one.out").write_text("Number? 42\n")
    (tmp_path / "cases/two.in").write_text("1")
    (reference := tmp_path / "reference.py").write_text(PROGRAMS["right"][0])
    result = mark("print(int(input('n: ')) * 2)", "--reference", str(reference))
    assert result.stdout.endswith("passed 2, total 2\n")


@pytest.mark.sandbox
def test_with_no_reference_evident_prompts_are_ignored_and_doubtful_ones_are_named(sandbox, mark, tmp_path):
    (tmp_path / "cases/one.out").write_text("Enter a number: 42\n")
    assert mark(PROGRAMS["right"][0]).stdout.endswith("passed 1, total 1\n")
    (tmp_path / "cases/one.out").write_text("Double: 42\n")
    result = mark(PROGRAMS["right"][0])
    assert result.stdout.endswith("passed 0, total 1\n")
    assert "--reference" in result.stderr


def test_an_input_with_no_output_is_an_error(mark, tmp_path):
    (tmp_path / "cases/two.in").write_text("1")
    result = mark("print(42)")
    assert (result.exit_code, result.stderr) == (1, "Error: two.in has no two.out beside it.\n")


@pytest.mark.parametrize("option", ["--seconds", "--tolerance"])
def test_an_option_that_is_not_a_number_is_refused(mark, option):
    assert mark("print(42)", option, "nan").exit_code == 2


def test_without_a_sandbox_there_is_no_mark(mark, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = mark("print(42)")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "The sandbox needs" in result.stderr


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("print('Twice that is', int(input()) * 2)", ["--match", "numbers"]),
        ("print('Number:')\nprint(int(input()) * 2)", ["--printed-prompts"]),
        ("import random\nprint(42 * (random.random() == random.Random(5).random()))", ["--seed", "5"]),
        ("print(44)", ["--checker", "even.py"]),
    ],
)
def test_an_option_passes_what_the_default_refuses(sandbox, mark, tmp_path, monkeypatch, source, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "even.py").write_text("def check(given, expected, output): return int(output) % 2 == 0")
    assert [json.loads(mark(source, "--json", *given).stdout)["passed"] for given in ([], options)] == [0, 1]
