"""Hints in C, C++ and Java."""

import pytest

from lti_grader.marking.hints import hints


def hinted(suffix, code):
    source = f"void f(int a, int b, double x, int p[], String s, String t) {{\n{code}\n}}"
    return hints(f"class A {{ {source} }}" if suffix == "java" else source, f"lab.{suffix}")


@pytest.mark.parametrize(
    ("suffixes", "code", "words"),
    [
        ("c cpp java", "if (a > b); a = b;", "semicolon"),
        ("c cpp java", "for (a = 0; a < b; a++); { x++; }", "semicolon"),
        ("c cpp java", "double mean = (a + b) / 2;", "fraction"),
        ("c cpp java", "x = 5 / 9 * (x - 32);", "fraction"),
        ("c cpp", "if (a = 1) b++;", "=="),
        ("c cpp", "if (0 <= a <= 9) b++;", "chained"),
        ("c cpp", "if (a == 1 || 2) b++;", "own comparison"),
        ("c", 'if (s == "yes") b++;', "strcmp"),
        ("java", 'if (s.trim() != "yes") b++;', "equals"),
        ("java", "if (s == t) b++;", "equals"),
    ],
)
def test_a_slip_is_named_at_its_line(suffixes, code, words):
    for suffix in suffixes.split():
        [hint] = hinted(suffix, code)
        assert (hint.line, words in str(hint.message)) == (2, True)


@pytest.mark.parametrize(
    ("suffixes", "code"),
    [
        ("c cpp java", "while (g() != 10); a++; if (a > b); else a++; do a++; while (a < b); { b++; }"),
        (
            "c cpp java",
            "x = (double) a / b + x / 2 + a / 2.0 + 1.0 * a / b + p[a / 2] + g(a / b); a = a / b;",
        ),
        ("c cpp java", "{ double a = 1; x = a / b; }"),
        ("c cpp", "if ((a = g()) || (a < b) < 1) b++; while (a = g()) b++;"),
        ("cpp h", 'if (s == "yes") b++;'),
        ("java", "if (s == null || s.charAt(0) == 'y') b++;"),
        ("c cpp java", "if (a > b); a = "),
    ],
)
def test_sound_code_and_code_that_does_not_parse_get_none(suffixes, code):
    assert [hinted(suffix, code) for suffix in suffixes.split()] == [[]] * len(suffixes.split())
