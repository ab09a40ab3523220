import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.metrics import Measurement, measure
from tests.support.programs import LONG_PROGRAMS, PROGRAMS, SUM_OF_EVENS, mutate


@pytest.mark.parametrize(
    ("right", "wrong", "line", "words"),
    [
        ('print("Total:", total)', 'print "Total:", total', 8, "Python 2"),
        ("<= limit:", "<= limit", 4, "expected ':'"),
        ("== 0", "= 0", 5, "cannot read"),
        ('"Limit: "))', '"Limit: ")', 1, "never closed"),
        ('"Limit: "))', '"Limit: ))', 1, "unterminated string"),
        ("        total", "\ttotal", 6, "tabs and spaces"),
        ("total = 0", " total = 0", 2, "not indented"),
        ("total = 0", "total = 0 # \0", 2, "not text"),
        ("total = 0", "total = 0 # \udc80", 2, "not text"),
    ],
)
def test_one_mistake_is_named_and_the_rest_is_measured(right, wrong, line, words):
    good, bad = measure(SUM_OF_EVENS), measure(SUM_OF_EVENS.replace(right, wrong))
    assert bad.problem.values["line"] == line
    assert words in str(bad.problem)
    assert not bad.parses
    assert bad.metrics["parses"] == 0
    for name in ("sloc", "mccabe", "statements", "nesting_depth", "loops", "operators"):
        assert bad.metrics[name] == good.metrics[name], name
    assert bad.fingerprint == good.fingerprint


@pytest.mark.parametrize("source", PROGRAMS[:3])
def test_a_stray_line_leaves_the_rest_of_the_program_as_it_was(source):
    good, bad = measure(source), measure(source + "?\n")
    assert set(good.fingerprint) < set(bad.fingerprint)
    for name in ("mccabe", "nesting_depth", "halstead_volume", "functions"):
        assert bad.metrics[name] == good.metrics[name], name


def test_newer_syntax_is_measured():
    metrics = measure("def first[T](items: list[T]) -> T:\n    if items:\n        return items[0]\n").metrics
    assert (metrics["sloc"], metrics["functions"], metrics["mccabe"]) == (3, 1, 2)


@pytest.mark.parametrize("branches", [500, 4000])
def test_a_long_elif_chain_is_measured_in_full(branches):
    metrics = measure(LONG_PROGRAMS["an elif chain"](branches)).metrics
    assert (metrics["mccabe"], metrics["nesting_depth"]) == (branches + 2, 1)


@pytest.mark.parametrize(
    "source",
    [
        "x = " + "(" * 5000 + ")" * 5000,
        "print(" + "-" * 20_000 + "1)",
        LONG_PROGRAMS["a sum"](20_000),
        "".join(" " * depth + "if x:\n" for depth in range(300)),
        "print(0x" + "f" * 10_000 + ", " + "9" * 10_000 + ")",
        '"""' + "\\" * 10_001,
        "else:\nexcept:\nfinally:\nelif\ndef\nclass\nasync\ncase:\nreturn return",
    ],
    ids=lambda source: source[:12],
)
def test_extreme_text_gets_a_record(source):
    file = measure(source)
    assert file.metrics["lines"] >= 1
    assert file.problem.values["line"] >= 1


def assert_sound_record(source):
    file = Measurement.from_bytes(measure(source).to_bytes())
    metrics, live = file.metrics, file.live
    assert all(math.isfinite(value) and value >= 0 for value in [*metrics.values(), *live.values()])
    assert metrics["sloc"] + metrics["blank_lines"] <= metrics["lines"]
    assert live["statements"] <= metrics["statements"]
    assert file.parses or 1 <= file.problem.values["line"] <= metrics["lines"]


@given(st.text())
def test_any_text_gets_a_sound_record(source):
    assert_sound_record(source)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_damaged_programs_get_sound_records():
    generator = random.Random(0)
    for _ in range(1500):
        assert_sound_record(mutate(generator.choice(PROGRAMS), generator))
