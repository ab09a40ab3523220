"""Recording who did not sit an exam."""

from flask import flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.services.exams import absences, sittings
from lti_grader.web.access import course_blueprint, requires

blueprint = course_blueprint("absences", "/exams/<int:exam_id>/absences")


@blueprint.post("")
@requires("import")
def record(exam_id: int) -> ResponseReturnValue:
    member_ids = [int(one[:12]) for one in request.form.get("students", "").split() if one.isdecimal()]
    if count := absences.record(g.db, sittings.get(g.db, g.course, exam_id), g.member, member_ids):
        flash(ngettext("Recorded %(num)d absence.", "Recorded %(num)d absences.", count), "success")
    else:
        flash(_("Nothing was changed."), "info")
    return redirect(url_for("exams.edit", exam_id=exam_id), 303)


@blueprint.post("/<int:member_id>/remove")
@requires("import")
def remove(exam_id: int, member_id: int) -> ResponseReturnValue:
    if absences.remove(g.db, sittings.get(g.db, g.course, exam_id), g.member, member_id):
        flash(_("The absence is removed."), "success")
    else:
        flash(_("Nothing was changed."), "info")
    return redirect(url_for("exams.edit", exam_id=exam_id), 303)
