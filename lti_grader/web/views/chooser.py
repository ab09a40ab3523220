"""Deep linking: the page inside the LMS's content chooser."""

from flask import g, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Assignment
from lti_grader.errors import UserError
from lti_grader.services.launching import choosers
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.context import current_site

blueprint = course_blueprint("chooser", "/choose")


@blueprint.route("/<token>", methods=["GET", "POST"])
@requires("configure")
def index(token: str) -> ResponseReturnValue:
    wanted = choosers.request_of(g.db, g.member, token)
    offered = choosers.offered(g.db, g.cohort)
    problem = None
    if request.method == "POST":
        try:
            signed = choosers.respond(
                g.db, current_site(), g.cohort, wanted, _choice([one for one, _used in offered])
            )
        except UserError as error:
            problem = error.message
        else:
            return render_template("launch/chosen.html", action=wanted.deep_link_return_url, signed=signed)
    page = render_template(
        "launch/chooser.html", offered=offered, several=wanted.accept_multiple, problem=problem
    )
    return page, 400 if problem else 200


def _choice(assignments: list[Assignment]) -> choosers.Choice:
    if "cancel" in request.form:
        return choosers.Choice()
    picked = request.form.getlist("choice")
    choice = choosers.Choice(
        existing=[one for one in assignments if str(one.id) in picked],
        new_titles=[line.strip() for line in request.form.get("titles", "").splitlines() if line.strip()],
        dashboard_title=_("Course dashboard") if "dashboard" in picked else None,
    )
    if not any(choice):
        raise UserError("Choose something to add, or type the title of a new assignment.")
    return choice
