"""Registered platforms: adding them by hand or by invitation, and reaching them."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.platforms import Deployment, Invitation, Platform
from lti_grader.errors import NotAllowed, NotFound, UserError
from lti_grader.lti import diagnosis, dynamic_registration, transport
from lti_grader.lti.connector import Connector
from lti_grader.lti.diagnosis import SettingCheck
from lti_grader.lti.platform import Registration, family_of, origin, require_secure
from lti_grader.lti.tool import Tool
from lti_grader.messages import msg
from lti_grader.services.platforms import signing_keys
from lti_grader.services.site import Site

INVITATION_LASTS = timedelta(days=7)


def registration(platform: Platform) -> Registration:
    return Registration(
        issuer=platform.issuer,
        client_id=platform.client_id,
        auth_url=platform.auth_url,
        token_url=platform.token_url,
        jwks_url=platform.jwks_url,
        token_audience=platform.token_audience,
        deployment_ids=tuple(deployment.deployment_id for deployment in platform.deployments),
        any_deployment=platform.any_deployment,
        family=platform.product,
        service_origins=tuple(platform.origins),
    )


def connector(
    db: Session, site: Site, platform: Platform, timeout: float = transport.REPLY_SECONDS
) -> Connector:
    """A client for requests to the platform. Make them after the session has closed."""
    return Connector(registration(platform), signing_keys.current(db, site), timeout=timeout)


def add(db: Session, site: Site, wanted: Registration, name: str = "") -> Platform:
    """Register a client. For a known one, replace its addresses and add to its deployments."""
    for url in (wanted.auth_url, wanted.token_url, wanted.jwks_url, *wanted.service_origins):
        require_secure(url)
    if wanted.issuer.lower().startswith("http:"):
        require_secure(wanted.issuer)
    if not (wanted.issuer and wanted.client_id and all(wanted.deployment_ids)):
        raise UserError("The issuer, the client id and the deployment id cannot be empty.")
    signing_keys.ensure(db, site)
    platform = _find(db, wanted.issuer, wanted.client_id)
    if platform is None:
        platform = Platform(issuer=wanted.issuer, client_id=wanted.client_id, origins=[])
        db.add(platform)
    platform.auth_url, platform.token_url, platform.jwks_url = (
        wanted.auth_url,
        wanted.token_url,
        wanted.jwks_url,
    )
    platform.token_audience = wanted.token_audience or platform.token_audience
    platform.name = name or platform.name or ""
    platform.product = wanted.family or platform.product or family_of(wanted.token_url)
    platform.any_deployment = wanted.any_deployment or bool(platform.any_deployment)
    platform.origins = sorted({*platform.origins, *map(origin, wanted.service_origins)})
    platform.last_problem = None
    known = {deployment.deployment_id for deployment in platform.deployments}
    platform.deployments += [Deployment(deployment_id=new) for new in set(wanted.deployment_ids) - known]
    db.flush()
    return platform


def get(db: Session, platform_id: int) -> Platform:
    platform = db.get(Platform, platform_id)
    if platform is None:
        raise NotFound("There is no platform %(id)s. See: lti-grader platform list", id=platform_id)
    return platform


def with_course_counts(db: Session) -> Sequence[tuple[Platform, int]]:
    courses = select(func.count()).where(Course.platform_id == Platform.id).scalar_subquery()
    return [
        (platform, count) for platform, count in db.execute(select(Platform, courses).order_by(Platform.id))
    ]


def set_enabled(db: Session, platform: Platform, enabled: bool) -> None:
    """Enable or disable a platform.

    A disabled platform has no launches, sessions or deliveries. Its courses and owed grades are kept.
    """
    platform.enabled = enabled


def diagnose(site: Site, platform_id: int) -> Iterator[SettingCheck]:
    with site.database.read() as db:
        platform = get(db, platform_id)
        registered, key = registration(platform), signing_keys.current(db, site)
    if not platform.enabled:
        yield SettingCheck(
            "platform", msg("It is disabled. Run: lti-grader platform enable %(id)s", id=platform.id)
        )
    yield from diagnosis.diagnose(registered, key, Tool(site.settings.url))
    if platform.last_problem or platform.last_launch_at:
        yield SettingCheck("latest launch", platform.last_problem)


def invite(db: Session, site: Site) -> str:
    """Make a one-time address that registers one platform."""
    signing_keys.ensure(db, site)
    token = secrets.token_urlsafe(24)
    db.execute(delete(Invitation).where(Invitation.expires_at < now()))
    db.add(Invitation(token_hash=_hash(token), expires_at=now() + INVITATION_LASTS))
    return f"{site.settings.url}/lti/register?invitation={token}"


def check_invitation(db: Session, token: str) -> None:
    invitation = db.get(Invitation, _hash(token))
    if invitation is None or invitation.expires_at < now():
        raise _not_invited()


def register(site: Site, invitation: str, configuration_url: str, registration_token: str) -> Platform:
    """Spend an invitation on dynamic registration. If that fails, the invitation is good for another try."""
    with site.database.write() as db:
        valid = delete(Invitation).where(
            Invitation.token_hash == _hash(invitation), Invitation.expires_at > now()
        )
        expires_at = db.scalar(valid.returning(Invitation.expires_at))
    if expires_at is None:
        raise _not_invited()
    try:
        offer = dynamic_registration.read_offer(configuration_url, registration_token)
        granted = dynamic_registration.register(offer, registration_token, Tool(site.settings.url))
        with site.database.write() as db:
            # Moodle's "Update" registers the same client again.
            known = _find(db, granted.issuer, granted.client_id)
            if known and (known.jwks_url, known.token_url) != (granted.jwks_url, granted.token_url):
                raise UserError(
                    "This client is registered with other addresses, which an invitation cannot replace."
                )
            return add(db, site, granted, offer.name)
    except Exception:
        with site.database.write() as db:
            db.add(Invitation(token_hash=_hash(invitation), expires_at=expires_at))
        raise


def _find(db: Session, issuer: str, client_id: str) -> Platform | None:
    return db.scalar(select(Platform).filter_by(issuer=issuer, client_id=client_id))


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _not_invited() -> NotAllowed:
    return NotAllowed(
        "This invitation is unknown, used or expired. Whoever runs the tool makes a new one with: "
        "lti-grader platform invite"
    )
