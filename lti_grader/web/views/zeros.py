"""Previewing and posting zeros for missing work."""

import re

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.assignments import Assignment
from lti_grader.services import courses
from lti_grader.services.reviewing import zeros
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("zeros", "/marking/assignments/<int:assignment_id>/zeros")


@blueprint.get("")
@requires("release")
def index(assignment_id: int) -> ResponseReturnValue:
    assignment = courses.get(g.db, g.cohort, Assignment, assignment_id)
    absentees = zeros.absentees(g.db, assignment)
    owed = [one for one in absentees if one.is_owed_zero]
    zeroed = [one for one in absentees if one.is_zeroed]
    spared = [one for one in absentees if one.spared_because and not one.is_zeroed]
    columns = [
        Column("student", _("Student"), value=lambda one: one.member.label),
        Column("due_at", _("Their deadline")),
    ]
    actions = Column("actions", _("Actions"), plain=True)
    return render_template(
        "reviewing/zeros.html",
        assignment=assignment,
        owed=Table("owed", owed, [*columns, actions], sort="student"),
        zeroed=Table("zeroed", zeroed, [*columns, actions], sort="student"),
        spared=Table("spared", spared, [*columns, Column("spared_because", _("Why not"))], sort="student"),
        owed_ids=" ".join(str(one.member.id) for one in owed),
        zeroed_ids=" ".join(str(one.member.id) for one in zeroed),
    )


@blueprint.post("")
@requires("release")
def post(assignment_id: int) -> ResponseReturnValue:
    count = zeros.post(g.db, courses.get(g.db, g.cohort, Assignment, assignment_id), g.member, _chosen())
    flash(ngettext("%(num)d zero is posted.", "%(num)d zeros are posted.", count), "success")
    return redirect(url_for(".index", assignment_id=assignment_id))


@blueprint.post("/take-back")
@requires("release")
def take_back(assignment_id: int) -> ResponseReturnValue:
    count = zeros.take_back(g.db, courses.get(g.db, g.cohort, Assignment, assignment_id), g.member, _chosen())
    flash(ngettext("%(num)d zero is taken back.", "%(num)d zeros are taken back.", count), "success")
    return redirect(url_for(".index", assignment_id=assignment_id))


def _chosen() -> set[int]:
    return set(map(int, re.findall(r"\d{1,18}", request.form.get("members", ""))))
