"""Try each setting of a registration, and name the one that is wrong."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from urllib3.util import parse_url

from lti_grader.lti import gradebook, roster, transport
from lti_grader.lti.connector import Connector
from lti_grader.lti.failures import PlatformError
from lti_grader.lti.key_sets import fetch_keys
from lti_grader.lti.keys import SigningKey
from lti_grader.lti.launch import CLOCK_SKEW_SECONDS
from lti_grader.lti.platform import Registration, is_loopback, is_secure
from lti_grader.lti.tool import Tool
from lti_grader.messages import Message, msg

PATIENCE_SECONDS = 10


class SettingCheck(NamedTuple):
    setting: str
    problem: Message | None = None


def diagnose(registration: Registration, key: SigningKey, tool: Tool) -> Iterator[SettingCheck]:
    yield SettingCheck("LTI_GRADER_URL", _own_address(registration, key, tool))
    yield SettingCheck("--issuer", _issuer(registration))
    yield SettingCheck("--jwks-url", _key_set(registration))
    yield SettingCheck("--auth-url", _authorization(registration))
    connector = Connector(registration, key, timeout=PATIENCE_SECONDS)
    refusals = {
        "grade service": _refusal(connector, gradebook.SCOPE + "score"),
        "column management": _refusal(connector, gradebook.SCOPE + "lineitem"),
        "roster service": _refusal(connector, roster.SCOPE),
    }
    first = refusals["grade service"]
    if first and all(refusals.values()) and "invalid_scope" not in first.body:
        yield SettingCheck("--client-id" if first.status in (400, 401) else "--token-url", first.message)
    else:
        yield SettingCheck("--token-url")
        yield SettingCheck("--client-id")
        for service, refusal in refusals.items():
            yield SettingCheck(service, refusal.message if refusal else None)
    yield SettingCheck("clock", _clock(connector))


def _own_address(registration: Registration, key: SigningKey, tool: Tool) -> Message | None:
    if not is_secure(tool.url):
        return msg("%(url)s is not https, so browsers will drop the tool's cookie.", url=tool.url)
    if is_loopback(tool.url) and not is_loopback(registration.token_url):
        return msg("%(url)s is this machine's own address, which the platform cannot reach.", url=tool.url)
    try:
        if key.kid not in fetch_keys(tool.jwks_url):
            return msg("%(url)s is served by another installation: it lacks our key.", url=tool.jwks_url)
    except PlatformError as error:
        return error.message
    return None


def _issuer(registration: Registration) -> Message | None:
    issuer = registration.issuer
    moodle, path, _ = registration.token_url.partition("/mod/lti/token.php")
    if path and issuer != moodle:
        return msg("Moodle's issuer is its address with no final slash: %(issuer)s", issuer=moodle)
    host = parse_url(issuer).host or "" if is_secure(issuer) else ""
    if host.endswith(".instructure.com") and not host.startswith("canvas."):
        return msg("Every hosted Canvas school has the issuer https://canvas.instructure.com")
    return None


def _key_set(registration: Registration) -> Message | None:
    try:
        fetch_keys(registration.jwks_url)
    except PlatformError as error:
        return error.message
    return None


def _authorization(registration: Registration) -> Message | None:
    if registration.auth_url in (registration.token_url, registration.jwks_url):
        return msg("It repeats another of the platform's addresses.")
    try:
        reply = transport.send("GET", registration.auth_url, timeout=PATIENCE_SECONDS)
    except PlatformError as error:
        return error.message
    # Without a login's parameters a good address complains too, but it exists.
    return msg("%(url)s does not exist.", url=reply.url) if reply.status == 404 else None


def _refusal(connector: Connector, scope: str) -> PlatformError | None:
    try:
        connector.get_access_token([scope])
    except PlatformError as error:
        return error
    return None


def _clock(connector: Connector) -> Message | None:
    seconds = round(abs((connector.now() - datetime.now(UTC)).total_seconds()))
    if seconds < CLOCK_SKEW_SECONDS / 2:
        return None
    return msg("The two clocks differ by %(seconds)s seconds. Launches fail past 60.", seconds=seconds)
