"""What the staff's lists of students have in common: the section filter, and columns."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from flask import g, request, url_for
from flask_babel import gettext as _

from lti_grader.db.tables.courses import Member
from lti_grader.services.courses import concepts
from lti_grader.services.dashboards import at_risk, class_list
from lti_grader.services.dashboards.class_list import StudentForecast
from lti_grader.web.i18n import translate
from lti_grader.web.tables import Column, Table

CHANCES = "fail_chance", "sit_and_fail_chance", "absent_chance"


def chosen_section() -> str | None:
    return request.args.get("section") or None


def section_links() -> list[tuple[str, str, bool]]:
    """The section filter's links, for ``ui.pills``. A class with one section needs none."""
    names = class_list.sections(g.db, g.cohort)
    if len(names) < 2:
        return []
    kept: dict[str, Any] = {key: value for key, value in request.args.items() if key == "list"}
    return [
        (
            name or _("All sections"),
            url_for(str(request.endpoint), section=name, **kept),
            name == chosen_section(),
        )
        for name in [None, *names]
    ]


def concept_names() -> Callable[[str | None], str]:
    """A look-up from key to translated name, which translates each once."""
    settings = g.course.settings
    return cache(lambda key: translate(concepts.label(settings, key)) if key else "")


def student_columns(student_of: Callable[[Any], StudentForecast] = lambda row: row) -> dict[str, Column]:
    name_of = concept_names()
    levels = {
        at_risk.Level.HIGH: _("High risk"),
        at_risk.Level.WATCH: _("Watch"),
        at_risk.Level.FINE: _("On track"),
        at_risk.Level.UNKNOWN: _("Not seen yet"),
    }

    def column(key: str, title: str, **options: Any) -> Column:
        return Column(key, title, lambda row: getattr(student_of(row), key), **options)

    def trend(row: Any) -> float | None:
        student = student_of(row)
        return student.progress_change if student.grade is None else student.grade_change

    columns = [
        column("name", _("Student")),
        column("email", _("Email"), hidden=True),
        column("section", _("Section"), hidden=True),
        Column(
            "risk",
            _("Risk"),
            lambda row: levels[at_risk.level_of(student_of(row))],
            order=lambda row: at_risk.urgency_of(student_of(row)),
        ),
        column("grade", _("Forecast")),
        column("low", _("Low end"), hidden=True),
        column("high", _("High end"), hidden=True),
        column("fail_chance", _("Chance of failing or not sitting"), hidden=True),
        column("sit_and_fail_chance", _("Chance of sitting and failing"), hidden=True),
        column("absent_chance", _("Chance of not sitting"), hidden=True),
        column("progress", _("Progress")),
        column("solved", _("Solved"), numeric=True),
        column("last_work_at", _("Last work")),
        Column("trend", _("Two-week trend"), trend),
        Column("weakest", _("Weakest concept"), lambda row: name_of(student_of(row).weakest_concept)),
    ]
    return {one.key: one for one in columns}


def unsure_table(people: Sequence[Member]) -> Table:
    """The table of people who may be students or staff. ``people/unsure.html`` draws it."""
    columns = [
        Column("label", _("Name")),
        Column("email", _("Email")),
        Column("actions", _("Actions"), plain=True),
    ]
    return Table("unsure", people, columns, sort="label", size=10)
