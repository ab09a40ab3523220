"""Pulling files and marks through the LMS's own API."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.base import now
from lti_grader.errors import UserError
from lti_grader.services.imports import api_connections
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.context import current_site
from lti_grader.web.i18n import translate

blueprint = course_blueprint("pull", "/pull")


@blueprint.get("")
@requires("import")
def index() -> ResponseReturnValue:
    job = api_connections.pull_status(g.db, g.cohort)
    return render_template(
        "imports/pull.html",
        allowed=current_site().settings.allow_lms_api,
        connection=api_connections.connection_of(g.db, g.cohort),
        job=job,
        running=bool(job and (job.lease or (job.due_at and job.due_at <= now()))),
    )


@blueprint.post("/token")
@requires("import")
def connect() -> ResponseReturnValue:
    g.db.commit()  # The LMS may be slow to answer.
    try:
        api_connections.connect(current_site(), g.cohort.id, request.form.get("token", ""), g.member)
    except UserError as error:
        flash(translate(error), "danger")
    else:
        flash(_("The token works, and is stored encrypted."), "success")
    return redirect(url_for(".index"), 303)


@blueprint.post("/items")
@requires("import")
def choose() -> ResponseReturnValue:
    uses = {name.removeprefix("use-"): use for name, use in request.form.items() if name.startswith("use-")}
    api_connections.choose(g.db, g.cohort, uses, request.form.get("every_hours", 0.0, type=float), g.member)
    return redirect(url_for(".index"), 303)


@blueprint.post("/disconnect")
@requires("import")
def disconnect() -> ResponseReturnValue:
    api_connections.disconnect(g.db, g.cohort, g.member)
    flash(_("The token is deleted. What was pulled stays."), "success")
    return redirect(url_for(".index"), 303)
