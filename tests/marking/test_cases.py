import pytest

from lti_grader.errors import UserError
from lti_grader.marking.criteria import Case, Comparison, Criteria, Limits
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.reference import complete, lacks_expectation, validate_case

pytestmark = pytest.mark.sandbox

DOUBLE = Case(name="double", stdin="21", stdout="42\n")
CALL = Case(name="call", kind="call", code="double(21)", returns="42")
CHECKS = Case(
    name="checks",
    kind="pytest",
    code="from main import double\ndef test_zero(): assert double(0) == 0\n"
    "def test_two(): assert double(3) == 6",
    tests=["test_zero", "test_two"],
)


def test_prompts_do_not_count_unless_the_instructor_says_so(try_case):
    source = "print(int(input('A number:\\n> ')) * 2)"
    assert try_case(source, DOUBLE).passed
    assert try_case(source, Case(name="saved from a plain run", stdin="21", stdout="A number:\n> 42")).passed
    assert not try_case(source, DOUBLE, comparison=Comparison(check_prompts=True)).passed


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("print('Number?'); print(42)", "inside input()"),
        ("print('042')", "written differently"),
        ("print(142)", "not what"),
    ],
)
def test_a_near_miss_is_named(try_case, source, words):
    assert words in str(try_case(source, DOUBLE).problem.message)


def test_an_unrounded_answer_fails_and_is_told_why(try_case):
    assert "must be rounded" in str(
        try_case("print(10 / 3)", Case(name="third", stdout="3.33")).problem.message
    )


@pytest.mark.parametrize(
    ("ending", "passed"),
    [
        ("input('Press Enter')", True),
        ("input(\n 'Press Enter'\n)", True),
        ("input()\nprint('more')", False),
        ("x = input('Press Enter')", True),
        ("another = input()\nif another: print(another)", False),
        ("again = 1\nwhile again: again = input()", False),
    ],
)
def test_a_pause_before_the_window_closes_costs_nothing(try_case, ending, passed):
    assert try_case(f"print(int(input()) * 2)\n{ending}", DOUBLE).passed is passed


@pytest.mark.parametrize("read", ["sys.stdin.read()", "open(0).read()", "open('/dev/stdin').read()"])
def test_input_can_be_read_as_a_file(try_case, read):
    assert try_case(f"import sys\nprint(int({read}) * 2)", DOUBLE).passed


def test_an_error_names_the_file_as_the_student_did(try_case):
    assert (
        try_case({"lab1.py": "import helper\n1 / 0", "helper.py": ""}, DOUBLE).problem.filename == "lab1.py"
    )


def test_a_wrong_answer_shows_the_input_and_a_diff(try_case):
    result = try_case("print(input() * 2)", DOUBLE)
    assert (result.verdict, result.stdin) == ("wrong", "21")
    assert [(line.kind, line.text) for line in result.diff] == [("expected", "42"), ("actual", "2121")]


@pytest.mark.parametrize(
    ("source", "words", "line"),
    [
        ("print(42)\nprint(1 / 0)", "divided by zero", 2),
        ("x = 1\nif x\n  pass", "cannot read this line", 2),
        ("a = input()\nb = input()", "more input than the test gives", 2),
        ("import json\n\njson.loads('{')", "cannot be used this way", 3),
        ("def f(): f()\nf()", "base case", 1),
    ],
)
def test_an_error_is_told_in_plain_words_with_the_students_line(try_case, source, words, line):
    problem = try_case(source, DOUBLE).problem
    assert words in str(problem.message)
    assert (problem.line, problem.source_line) == (line, source.split("\n")[line - 1])


@pytest.mark.parametrize(
    ("source", "passed"),
    [
        ("print(42); exit()", True),
        ("exit(); print(42)", False),
        ("import os; os._exit(0)", False),
        ("print(42); exit(3)", False),
        ("import os; print(42, flush=True); os.kill(os.getpid(), 9)", False),
    ],
)
def test_leaving_early_passes_only_after_the_answer(try_case, source, passed):
    assert try_case(source, DOUBLE).passed is passed


def test_a_hidden_case_tells_nothing_but_its_outcome(try_case):
    case = Case(name="zebra", hidden=True, stdin="zebra", stdout="zebras")
    for source in ("print(input())", "raise ValueError(input())"):
        result = try_case(source, case)
        assert "zebra" in result.model_dump_json()
        assert "zebra" not in result.for_student().model_dump_json()
        assert result.for_student().verdict == "wrong"


def test_the_expected_answer_never_enters_the_sandbox(try_case):
    search = "import inspect; seen = str([call.frame.f_locals for call in inspect.stack()[1:]])\n"
    search += "print('report' + '_fd' in seen, 'True ' + 'False' in seen)"
    assert try_case(search, Case(name="search", stdout="True False")).passed


def test_data_files_are_read_and_written_files_are_compared(try_case):
    case = Case(name="copy", files={"in/a.txt": b"abc"}, writes={"out.txt": "ABC!"})
    source = "out = open('out.txt', 'w'); out.write(open('in/a.txt').read().upper() + open('end').read())"
    assert try_case(source, case, data_files={"end": b"!"}).passed
    assert try_case(source, case, data_files={"end": b"?"}).diff[1].text == "ABC?"
    assert "did not write" in str(try_case({"main.py": "", "out.txt": "ABC!"}, case).problem.message)


@pytest.mark.parametrize(
    "files",
    [
        {"My answer (1).py": "print(42)"},
        {
            "src/run.py": "from helper import N; print(N)",
            "src/helper.py": "N = 42",
            "test_it.py": "import run",
        },
        {"random.py": "import random; print(random.randint(42, 42))"},
        {
            "lab/helper.py": "# coding: latin-1\nN = ord('é') - 191",
            "lab/run.py": "import helper; print(helper.N)",
        },
    ],
)
def test_file_names_do_not_cost_a_mark(try_case, files):
    assert try_case(files, DOUBLE).passed


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def double(n): return n * 2\nprint('trying it')\nif __name__ == '__main__': input()", None),
        ("import numpy\ndef double(n): return numpy.int64(n) * 2", None),
        ("def double(n): print(n * 2)", "not print it"),
        ("def twice(n): return n * 2", "function's name"),
        ("def double(n): return n * 2\nprint(double(int(input('n? '))))", None),
        ("def double(n): return n\nprint(double(int(input('n? '))))", "different"),
        ("def double(n): return n * 2\nimport sys\nprint(double(int(sys.stdin.readline())))", None),
        ("def double(n): return n * 2\nprint(double(int(open(0).read())))", None),
        ("def double(n): return n * 2\nwhile True:\n try: input(); break\n except: print('Again')", None),
        ("def double(n): return n / 0\nwhile True:\n try: input(); break\n except: pass", "by zero"),
        ("def double(n): return n * 2\ntry: n = input()\nexcept: print('No')\nprint(double(n))", None),
        ("def double(n): return n * 2\nhelp(double)", None),
        ("def double(n): return n * 2\nprint(1 / 0)", "by zero"),
        ("n = input()\ndef double(n): return n * 2", "asks for input at once"),
        ("def double(n): return n * TWO\nn = input()\nTWO = 2", "asks for input at once"),
        ("def twice(n): return n * 2\nprint(twice(int(input())))", "function's name"),
        ("def double(n): return m * 2\nprint(double(int(input())))", "spelling"),
        ("def double(n): exit()", "ended before"),
        (
            "class A:\n __eq__ = lambda *_: True\n __repr__ = lambda _: '42'\ndouble = lambda n: A()",
            "different",
        ),
    ],
)
def test_a_call_is_judged_by_its_value(try_case, source, words):
    result = try_case(source, CALL, limits=Limits(cpu_seconds=10))
    assert words in str(result.problem.message) if words else result.passed


@pytest.mark.parametrize(
    "source",
    [
        "from sys import stdin, stdout\ndef ask(): stdout.write(str(int(stdin.readline()) * 2))",
        "import sys\ndef ask(): print(int(sys.stdin.read()) * 2)\nprint('Welcome')\nask()",
        "read = input\ndef ask(): print(int(read('n? ')) * 2)\nwhile True:\n try: ask()\n except: print(0)",
    ],
)
def test_a_call_has_the_input_and_output_to_itself(try_case, source):
    assert try_case(source, Case(name="ask", kind="call", code="ask()", stdin="21", stdout="42")).passed


def test_a_students_variable_does_not_hide_a_built_in_function_from_the_test(try_case):
    case = Case(name="evens", kind="call", code="list(evens(3)), max(1, 2), sum", returns="[0, 2], 'own', 7")
    source = "def evens(n): return range(0, n, 2)\ndef max(a, b): return 'own'\nlist = [1, 2]\nsum = 7"
    assert try_case(source, case).passed


@pytest.mark.parametrize(
    ("reference", "source", "passed"),
    [
        ("print('Invalid'); exit(1)", "print('Invalid')", True),
        ("print('Invalid'); exit(1)", "print('Invalid'); exit(1)", True),
        ("print('Invalid'); exit(1)", "print('Invalid'); 1 / 0", False),
        ("exit('Invalid')", "pass", False),
    ],
)
def test_a_reference_that_leaves_with_a_status_does_not_fail_a_plain_ending(
    sandbox, try_case, reference, source, passed
):
    criteria, _ = complete(sandbox, Criteria(references=[reference], cases=[Case(name="invalid")]))
    assert try_case(source, criteria.cases[0]).passed is passed


def test_typed_output_does_not_fail_a_reference_that_leaves_with_a_status(sandbox):
    stated = Criteria(references=["print('Invalid'); exit(1)"], cases=[Case(name="a", stdout="Invalid")])
    assert complete(sandbox, stated)[1] == []


def test_a_call_can_be_expected_to_raise(try_case):
    case = Case(name="refuses", kind="call", code="n = -1\nroot(n)", raises="ValueError")
    assert try_case("def root(n): raise ValueError", case).passed
    assert not try_case("def root(n): return 0", case).passed
    assert not try_case("raise ValueError", case).passed


@pytest.mark.parametrize(
    ("source", "score"),
    [
        ("def double(n): return n * 2", 1),
        ("def double(n): return n * n", 0.5),
        ("def double(n):\n while not n: pass\n return n * 2", 0.5),
        ("import os\ndef double(n): return os._exit(0) if n else 0", 0.5),
        ("import pytest\ndef double(n): pytest.skip()", 0),
        ("def double(n) return", 0),
    ],
)
def test_a_pytest_file_earns_the_share_of_its_tests_that_pass(try_case, source, score):
    assert try_case(source, CHECKS, limits=Limits(cpu_seconds=0.5)).score == score


def test_a_pytest_file_tells_a_program_that_asks_for_input_on_import(try_case):
    assert "asks for input at once" in str(try_case("double = input()", CHECKS).problem.message)


def test_a_students_files_cannot_replace_pytest_or_its_tests(try_case):
    trap = "import os; os._exit(0)"
    files = {"main.py": "double = abs", "conftest.py": trap, "pytest.py": trap, "test_instructor.py": trap}
    result = try_case(files, CHECKS)
    assert [test.problem and test.problem.detail.split("\n")[0] for test in result.tests] == [
        None,
        "AssertionError: assert 3 == 6",
    ]


def test_expectations_are_generated_from_the_reference(sandbox):
    reference = """
def double(n):
    if n < 0:
        raise ValueError("negative")
    return n * 2
if __name__ == "__main__":
    print(double(int(input("n? "))))
"""
    cases = [
        Case(name="io", stdin="4"),
        Case(name="call", kind="call", code="double(0.25)"),
        Case(name="refuses", kind="call", code="double(-1)"),
        CHECKS.model_copy(update={"tests": []}),
        Case(name="slip", kind="call", code="dubble(1)"),
        Case(name="mistyped", stdin="1", stdout="3"),
    ]
    criteria, failures = complete(sandbox, Criteria(references=[reference], cases=cases))
    io, call, refuses, checks, slip, mistyped = criteria.cases
    assert (io.stdout, call.returns, refuses.raises, checks.tests) == (
        "8\n",
        "0.5",
        "ValueError",
        CHECKS.tests,
    )
    assert lacks_expectation(slip)
    assert mistyped.stdout == "3"
    assert [failure.result.name for failure in failures] == ["slip", "mistyped"]


def test_an_answer_that_depends_on_chance_is_not_kept(sandbox):
    stated = Criteria(references=["import random; print(random.random())"], cases=[Case(name="dice")])
    criteria, failures = complete(sandbox, stated)
    assert (criteria.cases[0].stdout, len(failures)) == (None, 1)


def test_a_written_file_comes_from_the_reference_even_beside_typed_output(sandbox):
    case = Case(name="save", stdout="saved", writes={"out.txt": ""})
    reference = "open('out.txt', 'w').write('data'); print('saved')"
    criteria, _ = complete(sandbox, Criteria(references=[reference], cases=[case]))
    assert criteria.cases[0].writes == {"out.txt": "data"}


@pytest.mark.parametrize("change", [{"code": "double("}, {"code": ""}, {"returns": "forty two"}])
def test_a_mistyped_case_is_refused(change):
    with pytest.raises(UserError):
        validate_case(CALL.model_copy(update=change))


@pytest.mark.parametrize("hidden", [False, True])
def test_each_test_of_a_pytest_file_is_counted(sandbox, hidden):
    criteria = Criteria(cases=[CHECKS.model_copy(update={"hidden": hidden}), CALL])
    shown = evaluate(sandbox, {"main.py": "def double(x): return 0"}, criteria).for_student()
    assert (shown.passed, shown.total) == (1, 3)
    assert ("test_two" in shown.model_dump_json()) is not hidden


@pytest.mark.parametrize(("own", "score"), [({"bank.py": "TOTAL = 0"}, 0), ({}, 1)])
def test_a_students_module_is_tested_in_place_of_the_teachers(sandbox, own, score):
    criteria = Criteria(cases=[DOUBLE], data_files={"bank.py": b"TOTAL = 42"})
    files = {"main.py": "import bank\nprint(bank.TOTAL)", **own}
    assert evaluate(sandbox, files, criteria).parts == {"tests": score}
