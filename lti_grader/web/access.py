"""Who is asking, and whether they may. A course route is closed until it names the rights it needs."""

import hashlib
import hmac
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from flask import Blueprint, Flask, current_app, g, request, session
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Member
from lti_grader.errors import NotAllowed, UserError
from lti_grader.services import visibility
from lti_grader.services.assignments import availability
from lti_grader.services.courses import grants, lookup
from lti_grader.services.rights import Right, rights_of
from lti_grader.web import frames
from lti_grader.web.context import current_site

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")
View = TypeVar("View", bound=Callable[..., Any])


class SessionExpired(UserError):
    """This browser has no live grant for the course."""


class LaunchNeeded(SessionExpired):
    """The student has not opened this assignment's activity lately."""


def course_blueprint(name: str, prefix: str = "") -> Blueprint:
    """A blueprint under ``/courses/<course_id>``. Its views get the course from ``g``, not as an argument."""
    return Blueprint(name, __name__, url_prefix=f"/courses/<int:course_id>{prefix}")


def requires(*rights: Right) -> Callable[[View], View]:
    """Open a view to those who hold any of these rights or, with none named, to every member."""

    def declare(view: View) -> View:
        view.__dict__["rights"] = frozenset(rights)
        return view

    return declare


def require(right: Right) -> None:
    if right not in g.rights:
        raise _refusal()


def browser_id(*, create: bool = False) -> str | None:
    """A hash of the random id in the cookie, so that the database alone opens no session."""
    if create:
        session.setdefault("browser", secrets.token_urlsafe(32))
        # Made this early so that two tabs that launch together agree on it.
        session.setdefault("csrf_token", secrets.token_hex(20))
    return hashlib.sha256(session["browser"].encode()).hexdigest() if "browser" in session else None


def sender_id() -> str:
    """The id under which this browser's forms are kept.

    A frame that can store nothing has a new one at each launch.
    """
    return "frame" if frames.is_cookieless() else str(browser_id())


def is_signed_in_as(member: Member) -> bool:
    """Whether this browser is signed in as the member.

    False for a page that the last person at a shared computer left open, with their session in it.
    """
    platform, person_tag = _person(member)
    return bool(session.get(platform) == person_tag)


def _person(member: Member) -> tuple[str, str]:
    """The session's key for the member's platform, and its value for this person."""
    platform_id = member.cohort.course.platform_id
    person = f"{platform_id} {member.user_id}".encode()
    return f"person{platform_id}", hmac.digest(current_site().key_for("person"), person, "sha256")[:9].hex()


def sign_in(db: Session, member: Member, *, role: str, locale: str | None) -> None:
    """Give this browser the access that a launch allows."""
    site = current_site()
    browser = browser_id(create=True)
    assert browser
    lasts = timedelta(hours=site.settings.session_hours)
    grants.grant(db, browser, member, role=role, locale=locale, lasts=lasts)
    # On a shared computer, a form that the last user left open must not act as this one.
    platform, person_tag = _person(member)
    if session.get(platform, person_tag) != person_tag:
        session.pop("csrf_token", None)
        session.pop("_flashes", None)
    session[platform] = person_tag
    session.setdefault("csrf_token", secrets.token_hex(20))


@contextmanager
def unlocked() -> Iterator[None]:
    """Commit, and let others write during something slow. Then admit the visitor and read each row anew."""
    g.db.commit()
    try:
        yield
    finally:
        g.db.expire_all()
        _admit()


def as_seen_by_viewer(draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Apply the viewer's limits while drawing a page that a POST can show too.

    See ``services.visibility``.
    """

    @wraps(draw)
    def filtered(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        with visibility.filtered(g.db):
            return draw(*args, **kwargs)

    return filtered


def _refusal() -> NotAllowed:
    return NotAllowed(
        "Your role in this course does not allow this. Ask the course's teacher if you need it."
    )


def _take_course_id(_: str | None, values: dict[str, Any] | None) -> None:
    g.course_id = values.pop("course_id", None) if values else None


def _fill_course_id(endpoint: str, values: dict[str, Any]) -> None:
    if g.get("course_id") and current_app.url_map.is_endpoint_expecting(endpoint, "course_id"):
        values.setdefault("course_id", g.course_id)


def _admit() -> None:
    if g.course_id is None:
        return
    browser = browser_id()
    grant = grants.find(g.db, browser, g.course_id) if browser else None
    if grant is None or not is_signed_in_as(grant.member):
        raise SessionExpired("Your session has ended. Open the activity again from your course.")
    g.member, g.role, g.locale = grant.member, grant.role, grant.locale
    g.cohort = grant.member.cohort
    g.course = g.cohort.course
    if request.method == "POST" and "submit" in rights_of(grant.role, g.course.settings):
        _require_recent_launch()
    visibility.restrict(g.db, grant.member, grant.role)
    g.sees_part_of_class = visibility.sees_part_of_class(g.db)
    g.rights = rights_of(grant.role, g.course.settings, part_of_class=g.sees_part_of_class)
    needed = getattr(current_app.view_functions[str(request.endpoint)], "rights", None)
    if needed is None or (needed and not needed & g.rights):
        raise _refusal()


def _require_recent_launch() -> None:
    """Whatever a student sends to an assignment needs one. Without it the form is kept, not refused."""
    named = request.view_args or {}
    if "exercise_id" in named:
        assignment = lookup.get(g.db, g.cohort, Exercise, named["exercise_id"]).assignment
    elif "assignment_id" in named:
        assignment = lookup.get(g.db, g.cohort, Assignment, named["assignment_id"])
    else:
        return
    if availability.needs_launch(g.db, assignment, g.member):
        raise LaunchNeeded("Open this assignment's activity from your course.")


def init_app(app: Flask) -> None:
    app.url_value_preprocessor(_take_course_id)
    app.url_defaults(_fill_course_id)
    app.before_request(_admit)
