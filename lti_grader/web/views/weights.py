"""Weights for tests, structure and the rubric, fitted to the teacher's own marks."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Exercise
from lti_grader.errors import UserError
from lti_grader.services.assignments.reviewing import fitting
from lti_grader.services.courses import lookup
from lti_grader.web.access import course_blueprint, requires

blueprint = course_blueprint("weights", "/marking/exercises/<int:exercise_id>/weights")


@blueprint.get("")
@requires("configure")
def index(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    try:
        proposal, obstacle = fitting.propose(g.db, exercise), None
    except UserError as error:
        proposal, obstacle = None, error
    return render_template("reviewing/weights.html", exercise=exercise, proposal=proposal, obstacle=obstacle)


@blueprint.post("")
@requires("configure")
def adopt(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    fitting.adopt(g.db, exercise, g.member, request.form.get("seen", ""))
    flash(_("The weights are in the draft. No mark changes until you apply the regrade."), "success")
    return redirect(url_for("regrade.index", exercise_id=exercise_id))
