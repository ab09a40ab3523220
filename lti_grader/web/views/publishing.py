"""Opening an assignment to students, where the LMS does not decide that."""

from flask import flash, g, redirect, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Assignment
from lti_grader.services.assignments import availability
from lti_grader.services.courses import lookup
from lti_grader.web.access import course_blueprint, requires

blueprint = course_blueprint("publishing", "/assignments/<int:assignment_id>")


@blueprint.post("/<any(publish, unpublish):action>")
@requires("configure")
def publish(assignment_id: int, action: str) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    availability.set_published(g.db, assignment, g.member, action == "publish")
    flash(_("It is published.") if assignment.published else _("It is unpublished."), "success")
    return redirect(url_for("assignments.show", assignment_id=assignment.id), 303)


@blueprint.post("/without-tests")
@requires("configure")
def without_tests(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    availability.open_untested(g.db, assignment, g.member)
    flash(_("It collects work without tests, and gives no mark."), "success")
    return redirect(url_for("assignments.show", assignment_id=assignment.id), 303)
