import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.metrics import measure
from lti_grader.metrics.program import read_program
from tests.support.programs import LETTER_GRADES, PADDING, PROGRAMS, SUM_OF_EVENS


def evidence(source, starter=""):
    file = measure(source, starter)
    return file.live, file.fingerprint, file.concepts


def dead_lines(source):
    program = read_program(textwrap.dedent(source))
    return [statement.node.lineno for statement in program.statements if statement not in program.live]


@given(st.sampled_from([SUM_OF_EVENS, LETTER_GRADES]), st.data())
def test_padding_anywhere_moves_no_evidence(source, data):
    lines = source.splitlines()
    places = [s.node for s in read_program(source).statements if not s.continues_parent]
    for node in reversed(places):
        for padding in data.draw(st.lists(st.sampled_from(PADDING), max_size=2)):
            lines.insert(node.lineno - 1, textwrap.indent(padding, " " * node.col_offset))
    assert evidence("\n".join(lines)) == evidence(source)


@pytest.mark.parametrize("source", [*PROGRAMS, "x = input()\nif x = 1\n    print 'one'\n"])
def test_all_the_padding_at_once_moves_no_evidence(source):
    padding = "\n".join(PADDING) + "\n"
    padded = padding + source + padding
    assert evidence(padded) == evidence(source)
    assert measure(padded).metrics["sloc"] > measure(source).metrics["sloc"] + 50


@pytest.mark.parametrize("source", ["", "# todo\n", "pass\n", "x = 1\n", "def solve():\n    pass\n"])
def test_a_file_without_work_earns_nothing(source):
    file = measure(source)
    assert not file.has_work
    assert file.live["parses"] == file.live["maintainability"] == file.live["statements"] == 0


def test_a_fixed_condition_around_real_code_adds_nothing():
    for wrapper in ("if True:", "if __name__ == '__main__':"):
        assert evidence(f"{wrapper}\n{textwrap.indent(SUM_OF_EVENS, '  ')}") == evidence(SUM_OF_EVENS)


@pytest.mark.parametrize(
    ("source", "dead"),
    [
        ("def f(x):\n    return x\n    print(x)", [3]),
        ("def f(x):\n    if x:\n        return 1\n    else:\n        return 2\n    print(x)", [6]),
        ("print(1)\nexit()\nprint(2)", [3]),
        ("while True:\n    print(1)\nprint(2)", [3]),
        ("x = 0\nx = int(input())\nx = x\nprint(x)\nx = 7", [1, 3, 5]),
        ("x = input()\ndef f():\n    x = 2\n    print(1)\nf()\nprint(x)", [3]),
        ("from math import *\nprint(1)", [1]),
    ],
)
def test_dead_code_is_found(source, dead):
    assert dead_lines(source) == dead


@pytest.mark.parametrize(
    "source",
    [
        "def area(r):\n    return r * r\ndef perimeter(r):\n    return 4 * r",
        "import random\nrandom.seed(1)\ndef roll():\n    return random.random()",
        "def add(items):\n    items.append(1)\n    items[0] = 2",
        "n = 0\ndef bump():\n    global n\n    n += 1\nbump()\nprint(n)",
        "last = 0\nfor x in range(3):\n    print(last)\n    last = x",
        "rows = []\nrow = []\nrows.append(row)\nrow.append(1)\nprint(rows)",
        "text = input()\ntry:\n    int(text)\nexcept ValueError:\n    print('no')",
        "x = 1\ndef show():\n    print(x)\nshow()\nx = 2\nshow()",
        "from math import *\nprint(sqrt(2))",
        "class Dog:\n    legs = 4\n    def __init__(self):\n        self.age = 0",
        "skipped = input()",
    ],
)
def test_code_that_matters_is_never_called_dead(source):
    program = read_program(source)
    assert program.problem is None
    assert [s.kind.__name__ for s in program.statements if s not in program.live] == []


def test_starter_code_is_not_the_students_work():
    starter = 'limit = int(input("Limit: "))\ntotal = 0\n# Your code here\nprint("Total:", total)\n'
    assert not measure(starter, starter).has_work
    file = measure(SUM_OF_EVENS, starter)
    assert (file.live["statements"], file.metrics["statements"]) == (5, 8)
    assert "standard_io" not in file.concepts


def test_a_starters_stub_says_which_functions_are_wanted():
    starter = "def double(x):\n    pass\n"
    answer = "def double(x):\n    return 2 * x\n"
    assert measure(answer + "print('done')\n", starter).live["operators"] == 1
    assert evidence(answer + "def junk(x):\n    return x + 1\n", starter) == evidence(answer, starter)
