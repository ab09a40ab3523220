"""OIDC logins: one row each, bound to a browser, and consumed by one launch."""

import hashlib
import logging
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.platforms import Login, Platform
from lti_grader.errors import UserError
from lti_grader.lti.claims import Launch
from lti_grader.lti.failures import PlatformError
from lti_grader.lti.launch import LOGIN_SECONDS, BadLaunch, SignedLaunchRefused, validate_launch
from lti_grader.lti.login import Challenge, begin_login
from lti_grader.lti.platform import origin
from lti_grader.lti.tool import Tool
from lti_grader.services.platforms import framing, registrations
from lti_grader.services.site import Site

log = logging.getLogger(__name__)

MAX_PARAMETER_CHARACTERS = 8000
_FRAME = "frame:"


class UnknownPlatform(UserError):
    """The login names a platform that is not registered, or is disabled."""


class CookieLost(Exception):
    """The launch came back without the cookie that its login set. It can start again in a window."""

    def __init__(self, parameters: Mapping[str, str]) -> None:
        self.parameters = parameters


class FrameLogin(NamedTuple):
    """A login in a frame that keeps no cookie, and so must show a secret instead."""

    state: str
    parameters: Mapping[str, str]
    storage_origin: str
    """The only origin that may be given the secret to keep: that of the platform's authorisation address."""
    platform_origins: list[str]


def frame_with(secret: str) -> str:
    """The browser id for a login in a frame that keeps no cookie."""
    return _FRAME + hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def in_frame(site: Site, state: str) -> FrameLogin | None:
    """The live login with this state, if it began in such a frame."""
    with site.database.read() as db:
        login = db.scalar(select(Login).where(Login.state == state, Login.expires_at > now()))
        if login is None or not login.browser.startswith(_FRAME):
            return None
        platform = db.get_one(Platform, login.platform_id)
        return FrameLogin(state, login.parameters, origin(platform.auth_url), framing.origins_of(platform))


def platform_for(db: Session, parameters: Mapping[str, str]) -> Platform:
    """The platform that a login request names."""
    if not (parameters.get("iss") and parameters.get("login_hint")):
        raise UserError("This address only starts a launch. Open the activity from your course.")
    if sum(map(len, parameters.values())) > MAX_PARAMETER_CHARACTERS:
        raise UserError("The login request is too long. Open the activity again from your course.")
    found = db.scalars(select(Platform).filter_by(issuer=parameters["iss"])).all()
    if client_id := parameters.get("client_id"):
        found = [platform for platform in found if platform.client_id == client_id]
    elif len(found) > 1:
        deployment_id = parameters.get("lti_deployment_id")
        found = [one for one in found if deployment_id in registrations.registration(one).deployment_ids]
    if len(found) != 1:
        raise UnknownPlatform(
            "This platform is not registered with the tool: issuer %(issuer)s, client id %(client)s. "
            "Ask your administrator to compare these with: lti-grader platform list",
            issuer=parameters["iss"][:200],
            client=parameters.get("client_id", "–")[:200],
        )
    return _enabled(found[0])


def begin(site: Site, parameters: Mapping[str, str], browser: str, host: str) -> Challenge:
    """Record a login. The browser goes next to the challenge's address, at the platform."""
    launch_url = Tool(site.settings.url).as_reached_at(host).launch_url
    with site.database.read() as db:
        platform = platform_for(db, parameters)
        challenge = begin_login(registrations.registration(platform), parameters, launch_url)
    with site.database.write_unlocked(durable=False) as db:
        db.execute(delete(Login).where(Login.expires_at < now()))
        db.add(
            Login(
                state=challenge.state,
                nonce=challenge.nonce,
                platform_id=platform.id,
                browser=browser,
                parameters=dict(parameters),
                expires_at=now() + timedelta(seconds=LOGIN_SECONDS),
            )
        )
    return challenge


def finish(site: Site, reply: Mapping[str, str], browser: str | None) -> tuple[Platform, Launch]:
    """Consume the login that the platform's reply answers, and validate its token."""
    # The launch's own commit takes this one to the disk too.
    with site.database.write_unlocked(durable=False) as db:
        pending = delete(Login).where(Login.state == reply.get("state", ""), Login.expires_at > now())
        login = db.scalar(pending.returning(Login))
        if login is None:
            raise BadLaunch("This launch has expired, or has been used already.")
        platform = _enabled(db.get_one(Platform, login.platform_id))
        registration = registrations.registration(platform)
    if login.browser != browser:
        raise CookieLost(login.parameters)
    if error := reply.get("error"):
        reason = f"{error} {reply.get('error_description', '')}".strip()[:200]
        raise BadLaunch(
            "Your course's site did not confirm who you are (%(reason)s). Sign in there again.", reason=reason
        )
    try:
        return platform, validate_launch(registration, reply.get("id_token", ""), login.nonce)
    except (SignedLaunchRefused, PlatformError) as problem:
        log.warning("launch refused", extra={"platform": platform.id, "cause": str(problem)})
        with site.database.write_unlocked() as db:
            db.execute(update(Platform).filter_by(id=platform.id).values(last_problem=problem.message))
        raise


def _enabled(platform: Platform) -> Platform:
    if not platform.enabled:
        raise UnknownPlatform("The tool is switched off for this platform. Ask your administrator.")
    return platform
