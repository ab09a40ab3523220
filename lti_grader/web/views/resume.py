"""Ended sessions: keep what was being sent, and offer it back after the next launch."""

from io import BytesIO

from flask import Response, after_this_request, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf.csrf import validate_csrf
from werkzeug.datastructures import FileStorage, ImmutableMultiDict
from wtforms import ValidationError

from lti_grader.services.courses import grants
from lti_grader.services.launching import interruptions
from lti_grader.web import access
from lti_grader.web.access import SessionExpired, course_blueprint, requires
from lti_grader.web.context import current_site

blueprint = course_blueprint("resume", "/resume")


@blueprint.app_errorhandler(SessionExpired)
def session_ended(error: SessionExpired) -> ResponseReturnValue:
    g.db.close()
    sending = request.method == "POST"
    navigating = request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate"
    worth_keeping = _is_our_form() if sending else navigating
    kept = worth_keeping and request.blueprint not in ("resume", "chooser") and _keep(sending)
    return render_template(
        "launch/expired.html", sending=sending, kept=kept, needs_launch=isinstance(error, access.LaunchNeeded)
    ), 401


def _is_our_form() -> bool:
    try:
        validate_csrf(request.form.get("csrf_token"))
    except ValidationError:
        return False
    return True


def _keep(sending: bool) -> bool:
    site, browser, path = current_site(), access.browser_id(), request.full_path.rstrip("?")
    if browser is None:
        return False
    with site.database.read() as db:
        member = grants.lapsed(db, browser, g.course_id)
        if member is None or not access.is_signed_in_as(member):
            return False
    with site.database.write() as db:
        if grants.lapsed(db, browser, g.course_id) is None:  # They were erased while we waited.
            return False
        if not sending:
            interruptions.keep_page(db, member, access.sender_id(), path)
        elif "interruption" not in request.form:
            return interruptions.keep_form(db, site, member, access.sender_id(), path, _sent_form())
    return True


def _sent_form() -> interruptions.KeptForm:
    fields = {name: values for name, values in request.form.lists() if name != "csrf_token"}
    files = [
        interruptions.KeptFile(field, file.filename, file.read())
        for field, file in request.files.items(multi=True)
        if file.filename
    ]
    return interruptions.KeptForm(fields, files, g.arrived_at)


@blueprint.before_app_request
def restore_form() -> None:
    """Replay a kept form.

    A kept form is sent to its own address, whose view checks and stores it as of its first arrival.
    """
    if request.method != "POST" or "member" not in g or "interruption" not in request.form:
        return
    kept_id, browser = request.form.get("interruption", 0, type=int), access.sender_id()
    form = interruptions.kept_form(g.db, current_site(), g.member, browser, kept_id, request.path)
    g.arrived_at = form.arrived_at
    request.form = ImmutableMultiDict({**form.fields, "csrf_token": request.form.get("csrf_token", "")})
    request.files = ImmutableMultiDict(
        [(field, FileStorage(BytesIO(content), name, field)) for field, name, content in form.files]
    )

    @after_this_request
    def forget(response: Response) -> Response:
        # Not sooner: a view may commit, and then fail.
        if response.status_code < 400:
            interruptions.forget(g.db, kept_id)
        return response


@blueprint.get("")
@requires()
def index() -> ResponseReturnValue:
    waiting = interruptions.waiting(g.db, g.member, access.sender_id())
    return (
        render_template("launch/resume.html", waiting=waiting, then=_then()) if waiting else redirect(_then())
    )


@blueprint.post("")
@requires()
def move_on() -> ResponseReturnValue:
    if interruptions.discard(g.db, g.member, access.sender_id()):
        flash(_("What was kept has been discarded."), "info")
    return redirect(_then(), 303)


def _then() -> str:
    home, then = url_for("home.index"), request.args.get("then", "")
    return then if then.startswith(home.rstrip("/") + "/") and then.isprintable() else home
