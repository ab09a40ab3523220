"""Deep linking: the page inside the LMS's content chooser."""

import re

from flask import g, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Assignment
from lti_grader.errors import UserError
from lti_grader.services.exercises import library
from lti_grader.services.launching import choosers
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.context import current_site
from lti_grader.web.i18n import translate

blueprint = course_blueprint("chooser", "/choose")
MOST_FOUND = 30


@blueprint.route("/<token>", methods=["GET", "POST"])
@requires("configure")
def index(token: str) -> ResponseReturnValue:
    wanted = choosers.request_of(g.db, g.member, token)
    offered = choosers.offered(g.db, g.cohort)
    problem = None
    if request.method == "POST":
        try:
            # A refused choice must not leave its copies from the library behind.
            with g.db.begin_nested():
                signed = choosers.respond(g.db, current_site(), g.cohort, wanted, _choice(offered))
        except UserError as error:
            problem = error.message
        else:
            return render_template("launch/chosen.html", action=wanted.deep_link_return_url, signed=signed)
    search = request.args.get("search", "")
    found = [one for one in library.entries(g.db, g.member) if not one.is_here]
    page = render_template(
        "launch/chooser.html",
        offered=offered,
        several=wanted.accept_multiple,
        problem=problem,
        has_library=bool(found),
        found=[one for one in found if one.mentions(search, translate)][:MOST_FOUND],
    )
    return page, 400 if problem else 200


def _choice(offered: list[tuple[Assignment, bool]]) -> choosers.Choice:
    if "cancel" in request.form:
        return choosers.Choice()
    picked = request.form.getlist("choice")
    existing = [one for one, used in offered if str(one.id) in picked or ("unused" in picked and not used)]
    from_library = [int(found[1]) for one in picked if (found := re.fullmatch(r"library-(\d{1,9})", one))]
    choice = choosers.Choice(
        existing=existing + library.copy(g.db, g.member, from_library),
        new_titles=[line.strip() for line in request.form.get("titles", "").splitlines() if line.strip()],
        dashboard_title=_("Course dashboard") if "dashboard" in picked else None,
    )
    if not any(choice):
        raise UserError("Choose something to add, or type the title of a new assignment.")
    return choice
