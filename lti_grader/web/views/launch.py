"""The LTI endpoints: login, launch and the tool's public keys."""

import secrets
from collections.abc import Mapping

from flask import (
    Blueprint,
    Response,
    flash,
    g,
    jsonify,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.courses import Role
from lti_grader.errors import NotAllowed
from lti_grader.lti.claims import Launch
from lti_grader.lti.failures import PlatformError
from lti_grader.lti.launch import BadLaunch
from lti_grader.lti.login import PARAMETERS
from lti_grader.messages import Message, msg
from lti_grader.services import visibility
from lti_grader.services.cohorts import copies
from lti_grader.services.launching import choosers, interruptions, launches, logins, resource_links
from lti_grader.services.platforms import signing_keys
from lti_grader.services.rights import rights_of
from lti_grader.web import access, frames
from lti_grader.web.app import csrf
from lti_grader.web.context import current_site
from lti_grader.web.i18n import translate

blueprint = Blueprint("launch", __name__)
csrf.exempt(blueprint)


def let_anyone_frame(response: Response) -> Response:
    """Allow any site to frame a page that holds no course data, as an unregistered platform must."""
    policy = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors *"
    response.headers["Content-Security-Policy"] = policy
    return response


@blueprint.get("/.well-known/jwks.json")
def key_set() -> ResponseReturnValue:
    response = jsonify(signing_keys.key_set(current_site()))
    response.cache_control.max_age = 300
    return response


@blueprint.route("/lti/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    site = current_site()
    parameters = {name: request.values[name] for name in PARAMETERS if request.values.get(name)}
    # Moodle answers each login only once, so find out first whether this frame may keep a cookie.
    if access.browser_id() is None and request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame"):
        with site.database.read() as db:
            logins.platform_for(db, parameters)
        if "no_origin" in request.args:
            return _offer_window(parameters)
        if "cookie_sent" in request.args:
            return _leave_without_cookie(parameters)
        access.browser_id(create=True)
        # With neither a cookie, the platform's storage nor its origin, nothing ties a launch to this frame.
        unprovable = request.origin == "null" and "lti_storage_target" not in parameters
        probe = {"no_origin" if unprovable else "cookie_sent": "1", **parameters}
        return redirect(url_for(".login", **probe), 303)  # type: ignore[arg-type]
    browser = access.browser_id(create=True)
    assert browser
    return redirect(logins.begin(site, parameters, browser, request.host).url)


def _leave_without_cookie(parameters: Mapping[str, str]) -> Response:
    site, secret = current_site(), secrets.token_urlsafe(32)
    challenge = logins.begin(site, parameters, logins.frame_with(secret), request.host)
    return _proof_page(logins.in_frame(site, challenge.state), secret=secret, destination=challenge.url)


def _proof_page(login: logins.FrameLogin | None, **values: object) -> Response:
    # Canvas's first launch comes from a school's domain that the tool has yet to learn.
    return let_anyone_frame(make_response(render_template("launch/proof.html", login=login, **values)))


@blueprint.route("/lti/launch", methods=["GET", "POST"])
def launch() -> ResponseReturnValue:
    site, browser = current_site(), access.browser_id()
    if request.method != "POST":
        raise BadLaunch("This address cannot be opened directly.")
    if frames.is_cookieless():
        browser = logins.frame_with(request.form.get("proof", ""))
    elif browser is None and (login := logins.in_frame(site, request.form.get("state", ""))):
        return _proof_page(login, sent_by_platform=request.origin in login.platform_origins)
    platform, message = logins.finish(site, request.form, browser)
    g.locale = message.locale or None
    message = copies.with_true_history(site, platform, message)
    maximum = launches.prepare(site, platform, message)
    entry = launches.enter(g.db, platform, message, maximum)
    access.sign_in(g.db, entry.member, role=entry.role, locale=g.locale)
    g.course_id = entry.member.cohort.course_id
    destination = _destination(entry, message)
    if not message.deep_link and interruptions.worth_offering(
        g.db, entry.member, access.sender_id(), destination
    ):
        destination = url_for("resume.index", then=destination)
    return redirect(destination, 303)


def _destination(entry: launches.Admission, message: Launch) -> str:
    course = entry.member.cohort.course
    is_limited = visibility.people_seen_by(g.db, entry.member, entry.role) is not None
    may_configure = "configure" in rights_of(entry.role, course.settings, part_of_class=is_limited)
    if is_limited and entry.role == Role.TEACHER:
        flash(
            _(
                "Canvas limits you to your own sections, so here you can only see and mark their students. "
                "To set up the course, have that limit lifted under People in Canvas."
            ),
            "info",
        )
    if entry.role == Role.ASSISTANT and course.platform.product == "moodle" and not course.roster_synced_at:
        flash(
            _(
                "Moodle's roster could not be read, so for now you have an assistant's rights. If you edit "
                "this course, press “Select content” in any of this tool's activities to get a teacher's."
            ),
            "warning",
        )
    if entry.notice:
        flash(translate(entry.notice), "warning")
    if message.deep_link:
        if not may_configure:
            raise NotAllowed("Only the course's teachers can add activities from this tool.")
        return url_for("chooser.index", token=choosers.begin(g.db, entry.member, message))
    if course.awaiting_copy_of_id or entry.just_copied:
        return url_for("term.index" if may_configure else "term.not_ready")
    return _page_of(entry, message)


def _page_of(entry: launches.Admission, message: Launch) -> str:
    assignment, reviewed = entry.assignment, entry.reviewed
    if entry.role == Role.OBSERVER:
        return url_for("home.index")
    if assignment and reviewed:
        return url_for("assignments.student", assignment_id=assignment.id, member_id=reviewed.id)
    if assignment:
        return url_for("assignments.show", assignment_id=assignment.id)
    return url_for("students.show", member_id=reviewed.id) if reviewed else url_for("home.index")


@blueprint.errorhandler(logins.CookieLost)
def cookie_lost(error: logins.CookieLost) -> ResponseReturnValue:
    return _offer_window(error.parameters), 400


def _offer_window(parameters: Mapping[str, str]) -> str:
    return render_template("launch/window.html", parameters=parameters)


@blueprint.errorhandler(logins.UnknownPlatform)
def unknown_platform(error: logins.UnknownPlatform) -> Response:
    return let_anyone_frame(make_response(_failure(error.message), 400))


@blueprint.errorhandler(resource_links.NothingToOpen)
def no_place(error: resource_links.NothingToOpen) -> ResponseReturnValue:
    return render_template("launch/no_place.html", cause=error.message)


@blueprint.errorhandler(BadLaunch)
def refused(error: BadLaunch) -> ResponseReturnValue:
    return _failure(error.message), 400


@blueprint.errorhandler(PlatformError)
def keys_unavailable(error: PlatformError) -> ResponseReturnValue:
    cause = msg(
        "The launch could not be checked against your platform's keys. %(cause)s", cause=translate(error)
    )
    return _failure(cause), 424


def _failure(cause: Message) -> str:
    g.db.close()
    return render_template("launch/refused.html", cause=cause)
