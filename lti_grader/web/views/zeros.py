"""Previewing and posting zeros for missing work."""

import re

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.assignments import Assignment
from lti_grader.errors import UserError
from lti_grader.lti.failures import Unavailable
from lti_grader.lti.transport import PATIENCE_SECONDS
from lti_grader.services.assignments.reviewing import zeros
from lti_grader.services.assignments.rules import is_held
from lti_grader.services.cohorts import assignees
from lti_grader.services.courses import lookup
from lti_grader.services.gradebook import postings
from lti_grader.services.imports import pulling
from lti_grader.web.access import course_blueprint, requires, unlocked
from lti_grader.web.context import current_site
from lti_grader.web.i18n import translate, when
from lti_grader.web.mark_changes import previewed
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("zeros", "/marking/assignments/<int:assignment_id>/zeros")


@blueprint.get("")
@requires("release")
def index(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    # Not again for each page and order of its tables.
    if not request.args:
        try:
            _read_assignees(assignment)
        except UserError as error:
            flash(translate(error), "warning")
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
        held=is_held(assignment),
        left_to_canvas=postings.hides_excusals(g.db, g.cohort),
    )


@blueprint.post("")
@requires("release")
def post(assignment_id: int) -> ResponseReturnValue:
    with unlocked():
        chosen = pulling.expected_to_work(current_site(), g.cohort.id, assignment_id, _chosen())
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    back = url_for(".index", assignment_id=assignment_id)
    _read_assignees(assignment)
    with previewed(assignment, _("Post the zeros"), back=back):
        count = zeros.post(g.db, assignment, g.member, chosen)
    if not count:
        flash(_("No zero was posted: none of those students is owed one now."), "info")
    elif is_held(assignment):
        saved = ngettext(
            "%(num)d zero is saved. Marks are held, so it reaches the gradebook on %(date)s.",
            "%(num)d zeros are saved. Marks are held, so they reach the gradebook on %(date)s.",
            count,
            date=when(assignment.held_until),
        )
        flash(saved, "success")
    else:
        flash(ngettext("%(num)d zero is posted.", "%(num)d zeros are posted.", count), "success")
    return redirect(back, 303)


@blueprint.post("/take-back")
@requires("release")
def take_back(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    back = url_for(".index", assignment_id=assignment_id)
    with previewed(assignment, _("Take the zeros back"), back=back):
        count = zeros.take_back(g.db, assignment, g.member, _chosen())
    if count:
        flash(ngettext("%(num)d zero is taken back.", "%(num)d zeros are taken back.", count), "success")
    else:
        flash(_("Nothing was taken back: none of those students has a zero now."), "info")
    return redirect(back, 303)


def _read_assignees(assignment: Assignment) -> None:
    try:
        with unlocked():
            assignees.sync(current_site(), assignment.id, PATIENCE_SECONDS)
    except Unavailable as error:
        raise UserError(
            "The LMS could not be asked whom this is assigned to, so no zero can be posted yet. "
            "Try again in a minute."
        ) from error


def _chosen() -> set[int]:
    return set(map(int, re.findall(r"\d{1,18}", request.form.get("members", ""))))
