"""LTI Dynamic Registration, which pylti1p3 lacks."""

import json
import re
from typing import Annotated

from pydantic import AliasPath, Field
from urllib3.util import parse_url

from lti_grader.errors import UserError
from lti_grader.lti import transport
from lti_grader.lti.failures import Refused
from lti_grader.lti.platform import Registration, origin, require_secure
from lti_grader.lti.records import Id, Name, Record, parse
from lti_grader.lti.tool import CANVAS, SCOPES, TOOL_CONFIGURATION, Tool
from lti_grader.messages import msg

PLATFORM_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-platform-configuration"
#: Hosted Canvas has one issuer, but serves its configuration from its sign-on or a school's domain.
HOSTED_CANVAS_ISSUER = re.compile(r"https://canvas\.(beta\.|test\.)?instructure\.com")
HOSTED_CANVAS_SITE = re.compile(r"https://[a-z0-9.-]+\.(instructure|canvaslms)\.com")


class Offer(Record):
    """A platform's OpenID configuration."""

    issuer: Id
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    registration_endpoint: str
    authorization_server: str | None = None
    scopes_supported: tuple[str, ...] = SCOPES
    family: Annotated[
        Name, Field(validation_alias=AliasPath(PLATFORM_CONFIGURATION, "product_family_code"))
    ] = ""
    name: Annotated[
        Name, Field(validation_alias=AliasPath(PLATFORM_CONFIGURATION, CANVAS + "account_name"))
    ] = ""


class _Client(Record):
    client_id: Id
    deployment_id: Annotated[
        Id | None, Field(validation_alias=AliasPath(TOOL_CONFIGURATION, "deployment_id"))
    ] = None


def read_offer(configuration_url: str, token: str) -> Offer:
    """Fetch a platform's configuration, and refuse one that claims to be another platform."""
    reply = transport.send("GET", require_secure(configuration_url), headers=_authorization(token))
    offer = parse(Offer, reply.checked().json())
    for url in (offer.authorization_endpoint, offer.token_endpoint, offer.jwks_uri):
        require_secure(url)
    if not (_speaks_for(configuration_url, offer.issuer) and _under_path(configuration_url, offer.issuer)):
        raise UserError(
            "%(site)s claims to be %(issuer)s, so it was not registered.",
            site=origin(configuration_url),
            issuer=offer.issuer,
        )
    if not _speaks_for(offer.registration_endpoint, offer.issuer):
        raise UserError("The registration address is on another host than %(issuer)s.", issuer=offer.issuer)
    return offer


def register(offer: Offer, token: str, tool: Tool) -> Registration:
    scopes = [scope for scope in SCOPES if scope in offer.scopes_supported]
    reply = transport.send(
        "POST",
        offer.registration_endpoint,
        headers={"Content-Type": "application/json", **_authorization(token)},
        body=json.dumps(tool.client_metadata(offer.family, scopes)),
    )
    if reply.status in (400, 401, 403):
        message = msg(
            "The platform refused the registration (%(reason)s). Start again from its administration page.",
            reason=reply.excerpt or reply.status,
        )
        raise reply.failure(Refused, message)
    client = parse(_Client, reply.checked().json())
    return Registration(
        issuer=offer.issuer,
        client_id=client.client_id,
        auth_url=offer.authorization_endpoint,
        token_url=offer.token_endpoint,
        jwks_url=offer.jwks_uri,
        # Brightspace wants this audience. Canvas states a bare host here, and wants its token address.
        token_audience=None if offer.family == "canvas" else offer.authorization_server,
        deployment_ids=(client.deployment_id,) if client.deployment_id else (),
        any_deployment=offer.family == "canvas" or not client.deployment_id,
        family=offer.family,
    )


def _authorization(token: str) -> dict[str, str]:
    if not re.fullmatch(r"[!-~]*", token):
        raise UserError("The registration token is not valid. Start again from the platform.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def _speaks_for(url: str, issuer: str) -> bool:
    if HOSTED_CANVAS_ISSUER.fullmatch(issuer):
        return bool(HOSTED_CANVAS_SITE.fullmatch(origin(url)))
    return bool(origin(url)) and origin(url) == origin(issuer)


def _under_path(url: str, issuer: str) -> bool:
    """Two Moodles may share a host, each in a folder of its own."""
    folder = (parse_url(issuer).path or "").rstrip("/")
    return (parse_url(url).path or "/").startswith(folder + "/")
