import csv
import io
from datetime import date

import pytest
from flask import g, render_template_string

from lti_grader.errors import NotAllowed
from lti_grader.web.tables import Column, Table

ROWS = [
    {"name": "Zoe", "lab": "Lab 10", "mark": 4.0},
    {"name": "Álvarez, Ana", "lab": "Lab 2", "mark": None},
    {"name": "=1+1", "lab": "Lab 1", "mark": -2.5},
    {"name": "<b>bob</b>", "lab": "", "mark": 10.0},
]
COLUMNS = [Column("name", "Name"), Column("lab", "Lab"), Column("mark", "Mark", numeric=True)]


@pytest.fixture
def shown(shell):
    def column(query, key, **options):
        with shell.test_request_context(f"/?{query}"):
            return [row[key] for row in Table("t", ROWS, COLUMNS, **options).rows]

    return column


@pytest.fixture
def get(shell):
    shell.testing = True
    rights = set()

    @shell.get("/")
    def page():
        g.rights = rights
        source = '{% import "macros/tables.html" as tables %}{{ tables.table(table, "Marks") }}'
        return render_template_string(source, table=Table("t", ROWS, COLUMNS, size=2))

    def fetch(query, *granted):
        rights.update(granted)
        return shell.test_client().get(f"/?{query}")

    return fetch


def test_blanks_sort_last_in_both_directions(shown):
    assert shown("t-sort=mark", "mark") == [-2.5, 4, 10, None]
    assert shown("t-sort=-mark", "mark") == [10, 4, -2.5, None]


def test_text_sorts_as_a_reader_expects(shown):
    assert shown("t-sort=lab", "lab") == ["Lab 1", "Lab 2", "Lab 10", ""]
    assert shown("t-sort=name", "name")[-2:] == ["Álvarez, Ana", "Zoe"]


def test_search_ignores_case_accents_and_word_order(shown):
    assert shown("t-q=ana+ALVAREZ", "name") == ["Álvarez, Ana"]


@pytest.mark.parametrize(("page", "expected"), [("2", [10]), ("99", [10]), ("x", [4, None, -2.5])])
def test_a_page_out_of_range_shows_the_nearest(shown, page, expected):
    assert shown(f"t-page={page}&t-sort=unknown", "mark", size=3) == expected


def test_markup_in_cells_and_searches_stays_text(get):
    page = get("t-q=<b>bob").text
    assert "&lt;b&gt;bob&lt;/b&gt;" in page
    assert "<b>" not in page


def test_an_export_holds_every_page_and_no_formula(get):
    response = get("export=t&t-sort=mark", "view_class", "export")
    rows = list(csv.reader(io.StringIO(response.data.decode("utf-8-sig"))))
    assert rows[0] == ["Name", "Lab", "Mark"]
    assert len(rows) == 5
    assert rows[1][1:] == ["Lab 1", "-2.5"]
    assert not rows[1][0].startswith("=")


def test_staff_need_the_right_to_export(get):
    assert "Export" not in get("", "view_class").text
    with pytest.raises(NotAllowed):
        get("export=t")


def test_a_date_is_found_as_it_is_shown(shell):
    rows = [{"day": date(2025, month, 3)} for month in (2, 11)]
    with shell.test_request_context("/?t-q=nov"):
        assert Table("t", rows, [Column("day", "Date")]).rows == rows[1:]


def test_a_students_forecast_over_time_exports_newest_first(term, teacher):
    export = teacher.get(f"{term.url}/students/{term.weakest.id}?export=history")
    rows = list(csv.DictReader(io.StringIO(export.data.decode("utf-8-sig"))))
    assert len(rows) > 1
    assert [row["Date"] for row in rows] == sorted((row["Date"] for row in rows), reverse=True)
    assert float(rows[0]["Low end"]) <= float(rows[0]["Forecast"]) <= float(rows[0]["High end"])
