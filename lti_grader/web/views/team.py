"""Marking as a team: what is left to mark, and whose it is."""

from collections import Counter

from flask import flash, g, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.services.assignments import overview
from lti_grader.services.assignments.reviewing import sharing, workload
from lti_grader.services.courses import lookup
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.forms.team import SharingForm, sharing_form

blueprint = course_blueprint("team", "/marking")


@blueprint.get("")
@requires("mark")
def index() -> str:
    loads = sorted(workload.of_cohort(g.db, g.cohort), key=lambda load: not load.left)
    return render_template("reviewing/workload.html", loads=loads)


@blueprint.route("/assignments/<int:assignment_id>/markers", methods=["GET", "POST"])
@requires("configure")
def markers(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    staff = sharing.markers(g.db, g.cohort)
    form = sharing_form(
        sharing.plan_of(g.db, assignment),
        staff,
        set(sharing.allocations(g.db, assignment).values()),
        overview.sections(g.db, assignment),
    )
    if form.validate_on_submit():
        _save(form, assignment, {one.id: one for one in staff})
        return redirect(url_for(".markers", assignment_id=assignment.id), 303)
    loads = workload.of_exercises(g.db, assignment, assignment.exercises)
    return render_template(
        "reviewing/markers.html",
        assignment=assignment,
        form=form,
        names={one.id: one.label for one in staff},
        attempts=sum((load.attempts for load in loads), Counter()),
        left=sum((load.left for load in loads), Counter()),
    ), 400 if form.errors else 200


def _save(form: SharingForm, assignment: Assignment, staff: dict[int, Member]) -> None:
    sharing.hide_names(g.db, assignment, g.member, form.hides_names.data)
    flash(_("The markers are saved."), "success")
    if form.touched == ["hides_names"]:
        return
    evenly, by_section = [], {}
    if form.way.data == "evenly":
        evenly = [staff[one] for one in form.markers.data or ()]
    elif form.way.data == "sections":
        chosen = zip(form.sections, form.section_fields, strict=True)
        by_section = {section: staff[field.data] for section, field in chosen if field.data}
    unshared = sharing.share(g.db, assignment, g.member, evenly, by_section)
    if unshared and form.way.data != "none":
        warning = ngettext(
            "%(num)d student has no marker. You chose none for them, or none whom the LMS lets see them.",
            "%(num)d students have no marker. You chose none for them, or none whom the LMS lets see them.",
            unshared,
        )
        flash(warning, "warning")
