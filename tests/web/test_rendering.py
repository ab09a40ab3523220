import re
from datetime import UTC, datetime
from html import unescape
from types import SimpleNamespace

import pytest
from flask import g, render_template_string
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.db.course_settings import CourseSettings
from lti_grader.web import i18n
from lti_grader.web.rendering import MAX_COMPARED_LINES, code_lines, diff_lines, markdown


def text_of(markup):
    return unescape(re.sub(r'<span class="tok-\w+">|</span>', "", str(markup)))


@given(st.lists(st.text(" \tabf#'\"<>&{}()=1\\\f", max_size=12), min_size=1, max_size=6))
def test_highlighting_keeps_every_line_as_it_was(lines):
    assert [text_of(line) for line in code_lines("\r\n".join(lines) + "\r\n")] == lines


def test_a_string_over_several_lines_is_closed_on_each():
    assert code_lines('"""a\n<b>"""')[1].startswith('<span class="tok-string">&lt;b&gt;')


def test_a_diff_numbers_both_sides():
    lines = diff_lines("a\nb\nc\n", "a\nB\nc\n")
    assert [line[:3] for line in lines] == [
        ("same", 1, 1),
        ("removed", 2, None),
        ("added", None, 2),
        ("same", 3, 3),
    ]


def test_line_endings_are_no_difference():
    assert diff_lines("a\r\nb", "a\nb\n") == []


def test_very_long_files_are_not_compared():
    assert diff_lines("a\n" * (MAX_COMPARED_LINES + 1), "b") is None


@pytest.mark.parametrize(
    "source",
    [
        "<script>x</script>",
        "[x](javascript:alert(1))",
        "![x](https://example.org/x.png)",
        "```\n<img>\n```",
        "|a|\n|-:|\n|1|",
    ],
)
def test_markdown_runs_and_loads_nothing(source):
    assert not re.search(r'<script|<img|href="javascript|style=', markdown(source))


def test_markdown_headings_sit_below_the_pages_own():
    assert "<h3>Task</h3>" in markdown("# Task")


@pytest.mark.parametrize(
    ("launch", "course", "expected"),
    [
        ("es_mx", None, "es"),
        ("es-ES", None, "es"),
        ("fr", None, "en"),
        ("es", "en", "en"),
        (None, None, "en"),
    ],
)
def test_the_course_then_the_launch_choose_the_language(shell, launch, course, expected):
    with shell.test_request_context():
        g.locale, g.course = launch, SimpleNamespace(settings=CourseSettings(language=course))
        assert i18n.language() == expected


def test_dates_and_numbers_follow_the_courses_zone_and_language(shell):
    with shell.test_request_context():
        g.course = SimpleNamespace(settings=CourseSettings(language="es", time_zone="America/Lima"))
        assert i18n.when(datetime(2026, 3, 1, 2, 30, tzinfo=UTC)) == "28 feb 2026, 21:30"
        assert [i18n.number(7.25, 2), i18n.number(-0.01), i18n.signed(-1.5)] == ["7,25", "0", "−1,5"]


def test_a_stored_message_is_filled_in_and_stays_text(shell):
    stored = ["%(name)s has %(share).0f%% of %(top)s", {"name": "<i>%s", "share": 49.9, "top": 10.0}]
    with shell.test_request_context():
        assert render_template_string("{{ stored | t }}", stored=stored) == "&lt;i&gt;%s has 50% of 10"


def test_a_constant_in_a_template_follows_each_readers_language(app):
    with app.test_request_context():
        shown, template = [], app.jinja_env.from_string("{{ 0.5 | number }}")
    for locale in "en", "es":
        with app.test_request_context():
            g.locale = locale
            shown.append(template.render())
    assert shown == ["0.5", "0,5"]


def test_maths_becomes_mathml_and_money_stays_money():
    assert "<mfrac>" in markdown(r"$F = \frac{9}{5}C$")
    assert 'display="block"' in markdown("$$\nx^2\n$$")
    assert "<math" not in markdown("It costs $5 or $10, and `$x$` is code.")
    assert "<code>x^</code>" in markdown("$x^$")


@pytest.mark.parametrize(
    "latex", [r"\text{<script>}", r"\text{&lt;script&gt;}", r"\href{javascript:x}{y}", r"\style{a:b}{y}"]
)
def test_maths_runs_and_loads_nothing(latex):
    assert not re.search(r"<script|href=|style=", markdown(f"${latex}$"))
