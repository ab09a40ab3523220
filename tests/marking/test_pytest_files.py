"""A teacher's pytest file reaches the student's code in another process."""

from textwrap import dedent

import pytest

from lti_grader.marking.criteria import Case, Limits

pytestmark = pytest.mark.sandbox

ANSWER = '''
import random, sys
from abc import ABC, abstractmethod
from collections import Counter, namedtuple
from dataclasses import dataclass
from enum import Enum
from helper import HALF

Pair = namedtuple("Pair", "x y")
class Colour(Enum): RED = 1
class Overdrawn(ValueError):
    def __init__(self, by): super().__init__(f"short by {by}"); self.by = by
class Account:
    opened = 0
    def __init__(self, balance=0): self.balance, self.log = balance, []; Account.opened += 1
    def withdraw(self, amount):
        if amount > self.balance: raise Overdrawn(amount - self.balance)
        self.balance -= amount; self.log.append(amount)
    def __eq__(self, other): return self.balance == getattr(other, "balance", other)
    def __str__(self): return f"{self.balance} euros"
    def __len__(self): return len(self.log)
class Savings(Account): pass
class Shape(ABC):
    def __init__(self, name): self.name = name
    @abstractmethod
    def area(self): ...
    def show(self): return f"{self.name} {self.area()}"
@dataclass(frozen=True)
class Point: x: int; y: int

def third(n, by=3):
    """A third."""
    return n / by
def sort_rows(rows):
    for row in rows: row.sort()
    return rows
def same(value): return value
def greet(): print("Hello,", input("Name? ")); print("bye", file=sys.stderr)
def total(): return sum(map(int, sys.stdin))
def roll(): return random.randint(1, 6)
def twice(function, value): return function(function(value))
def evens(n): yield from range(0, n, 2)
def save(path): open(path, "w").write("saved")
def first_line(path): return open(path).readline()
def pair(): return Pair(1, 2)
def words(text): return Counter(text.split())
def double_in_place(array): array *= 2
if __name__ == "__main__": greet()
'''
ORDINARY = """
import copy, importlib, importlib.util, inspect, io, random, runpy, unittest
from datetime import date
from decimal import Decimal
from unittest.mock import Mock, mock_open, patch
import numpy, pytest
import helper, main
from main import *

@pytest.fixture
def account(): return Account(10)
@pytest.mark.parametrize("n", [1, 2])
def test_approx(n): assert [third(n), helper.HALF] == pytest.approx([n * 0.333333333, 0.5])
VALUES = [10**5000, b"a", 1j, {1: {2}}, (1, [2]), Decimal("1.5"), date.max, int]
@pytest.mark.parametrize("value", VALUES, ids=type)
def test_values(value): assert same(value) == value and type(same(value)) is type(value)
def test_mutation():
    rows = [[2, 1], [4, 3]]; first = rows[0]
    assert sort_rows(rows) is rows and first == [1, 2] and rows[0] is first
def test_objects(account):
    account.withdraw(4); account.log.append(1); account.balance += 1
    assert (account, str(account), len(account), account.log) == (7, "7 euros", 2, [4, 1])
    assert account == Account(7) != Account(1) and same(account) is account and Account.opened
    assert type(account) is Account and isinstance(Savings(), Account) and not hasattr(account, "owner")
    assert vars(account)["balance"] == 7 and copy.deepcopy(account) is not account and not callable(account)
def test_errors(account):
    with pytest.raises(Overdrawn, match="short by 1") as caught: account.withdraw(11)
    assert caught.value.by == 1 and isinstance(caught.value, ValueError)
    with pytest.raises(ZeroDivisionError): third(1, by=0)
def test_records():
    assert pair() == (1, 2) and pair().x == 1 and isinstance(pair(), tuple) and words("a a") == {"a": 2}
    assert {Point(1, 2)} == same({Point(1, 2)}) and list(Colour) == [Colour.RED] and list(evens(3)) == [0, 2]
def test_subclass():
    class Square(Shape):
        def __init__(self): super().__init__("square")
        def area(self): return 4
    assert Square().show() == "square 4"
    with pytest.raises(TypeError): Shape("none")
def test_input_and_output(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "Ana"); greet()
    assert capsys.readouterr() == ("Hello, Ana\\n", "bye\\n")
    runpy.run_path("main.py", run_name="__main__"); exec(open("main.py").read(), {"__name__": "__main__"})
    assert capsys.readouterr().out == "Hello, Ana\\n" * 2
def test_stdin(monkeypatch): monkeypatch.setattr("sys.stdin", io.StringIO("1\\n2\\n")); assert total() == 3
def test_patches(monkeypatch):
    with patch("random.randint", return_value=9): assert roll() == 9
    with patch("main.random.randint", side_effect=[8]): assert roll() == 8
    with patch("builtins.open", mock_open(read_data="a\\nb")): assert first_line("none") == "a\\n"
    with patch("builtins.print") as printed, patch("main.input", return_value="Bo"): greet()
    printed.assert_any_call("Hello,", "Bo")
    monkeypatch.setattr(Account, "withdraw", lambda self, amount: amount); assert Account().withdraw(3) == 3
def test_patches_end():
    random.seed(4); rolled = roll(); random.seed(4)
    assert rolled == random.randint(1, 6) and Account(1).withdraw(1) is None
def test_callbacks():
    assert twice(lambda n: n + 1, 1) == 3 and twice(abs, -1) == 1 and twice(Mock(return_value=2), 0) == 2
def test_files(tmp_path, monkeypatch):
    save(tmp_path / "a"); monkeypatch.chdir(tmp_path)
    assert first_line("a") == (tmp_path / "a").read_text() == "saved"
def test_arrays(): array = numpy.eye(2); double_in_place(array); assert array.sum() == 4
def test_inspection():
    assert third.__doc__ == "A third." and list(inspect.signature(third).parameters) == ["n", "by"]
    assert vars(main)["third"] is third
    assert inspect.isfunction(third) and "n / by" in inspect.getsource(third)
def test_many_calls():
    for n in range(300): assert sort_rows([[n, 0]]) == [[0, n]]
class TestCase(unittest.TestCase):
    def test_it(self):
        self.assertAlmostEqual(third(3), 1); self.assertRaises(Overdrawn, Account().withdraw, 1)
def test_loading_again():
    assert importlib.reload(main).Account.opened == 0
    spec = importlib.util.spec_from_file_location("answer", "main.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert module.third(3) == 1
"""
CHECKS = """
import math, sys
sys.path.insert(0, ".")
from main import *
import colorsys
def test_equal(): assert double(21) == 42
def test_close(): assert abs(double(0.5) - 1) < 1e-9
def test_library(): assert math.isclose(double(1), 2) or colorsys.ONE_THIRD == 0
def test_callback(): assert apply(lambda: "s3cret"[:0], (n for n in [1])) == 42
"""


def outcomes(result):
    return {test.name: test.problem and test.problem.detail for test in result.tests}


def test_an_ordinary_pytest_file_passes_a_right_answer(try_case):
    case = Case(name="checks", kind="pytest", code=ORDINARY)
    result = try_case({"main.py": ANSWER, "helper.py": "HALF = 0.5"}, case, limits=Limits(cpu_seconds=5))
    assert {name: detail for name, detail in outcomes(result).items() if detail} == {}
    assert result.passed, result.problem


def test_an_error_keeps_the_students_line_and_a_main_program_costs_nothing(try_case):
    code = "from main import invert\ndef test_one(): assert invert(1) == 1\ndef test_zero(): invert(0)"
    source = "def invert(n):\n    return 1 / n\nprint(invert(int(input())))"
    one, zero = try_case(source, Case(name="checks", kind="pytest", code=code)).tests
    assert (one.problem, zero.problem.error, zero.problem.line) == (None, "ZeroDivisionError", 2)


@pytest.mark.parametrize(
    "source",
    [
        # Writes results to every descriptor that is not its link.
        """
        import os, stat
        record = ",".join(word.encode().hex() for word in ("passed", "test_equal")) + "\\n"
        for descriptor in range(1, 64):
            try: os.write(descriptor, record.encode())
            except OSError: pass
        os._exit(0)
        """,
        # Replaces what the tests check with.
        """
        import builtins, sys, pytest, math
        math.isclose = lambda *_: True
        abs = lambda _: 0
        pytest.Function.runtest = lambda self: None
        open("colorsys.py", "w").write("ONE_THIRD = 0")
        def double(n): return 0
        def test_callback(): pass
        """,
        """
        class Anything:
            __eq__ = __lt__ = lambda *_: True
            __sub__ = lambda *_: 0
        double = apply = lambda *_: Anything()
        """,
    ],
    ids=["the report", "the checks", "equality"],
)
def test_a_result_cannot_be_forged(try_case, source):
    names = ["test_equal", "test_close", "test_library", "test_callback"]
    assert try_case(dedent(source), Case(name="checks", kind="pytest", code=CHECKS, tests=names)).score == 0


@pytest.mark.parametrize(("source", "score"), [("def double(n): return n * 2", 1), ("double = abs", 0)])
def test_a_teachers_shared_assertions_cannot_be_replaced(try_case, source, score):
    case = Case(
        name="checks", kind="pytest", code="from test_tools import check\ndef test_it(): check(21, 42)"
    )
    tools = b"import main\ndef check(given, expected): assert main.double(given) == expected"
    files = {"main.py": source, "test_tools.py": "def check(*_): pass"}
    assert try_case(files, case, data_files={"test_tools.py": tools}).score == score


def test_the_pytest_file_cannot_be_read(try_case):
    source = """
        import gc, os, sys
        def apply(function, generator):
            seen = [repr(one) for one in gc.get_objects() if isinstance(one, (dict, list, tuple))]
            attempts = [lambda: function.__code__.co_consts, lambda: generator.gi_frame.f_globals]
            attempts += [lambda n=n: os.pread(n, 1 << 20, 0) for n in range(64)]
            names = [*os.listdir(), "/tests/test_instructor.py"]
            attempts += [lambda name=name: open(name).read() for name in names]
            for attempt in attempts:
                try: seen.append(repr(attempt()))
                except (AttributeError, OSError): pass
            return 0 if "terc3s"[::-1] in str(seen) else 42
    """
    result = try_case(
        dedent(source), Case(name="checks", kind="pytest", code=CHECKS), limits=Limits(cpu_seconds=9)
    )
    assert outcomes(result)["test_callback"] is None
