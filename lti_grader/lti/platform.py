"""A platform's registration, as a plain record."""

from dataclasses import dataclass
from functools import cached_property

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from lti_grader import config
from lti_grader.errors import UserError

DEFAULT_PORTS = {"http": 80, "https": 443}


def origin(url: str) -> str:
    """``scheme://host[:port]``, read by the parser that will connect. Empty unless it is a web address."""
    try:
        parts = parse_url(url)
    except LocationParseError:
        return ""
    if parts.scheme not in DEFAULT_PORTS or not parts.host or parts.auth or not url.isprintable():
        return ""
    port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{parts.host}{port}"


def is_loopback(url: str) -> bool:
    return config.is_loopback((parse_url(url).host or "").strip("[]"))


def is_secure(url: str) -> bool:
    """Whether tokens may travel there: https anywhere, plain http on loopback only."""
    site = origin(url)
    return site.startswith("https://") or (bool(site) and is_loopback(site))


def require_secure(url: str) -> str:
    if not is_secure(url):
        raise UserError(
            "%(url)s is not an https address. Plain http is allowed on loopback only.", url=url[:200]
        )
    return url


def family_of(token_url: str) -> str:
    """Guess the LMS product from the token address. This serves until a launch names it."""
    endings = {"/mod/lti/token.php": "moodle", "/login/oauth2/token": "canvas"}
    return next((family for ending, family in endings.items() if token_url.endswith(ending)), "")


@dataclass(frozen=True)
class Registration:
    """One client of one issuer. Every hosted Canvas school has the same issuer, so both name it."""

    issuer: str
    client_id: str
    auth_url: str
    token_url: str
    jwks_url: str
    #: The audience of our token requests, for a platform that wants another than its token address.
    token_audience: str | None = None
    deployment_ids: tuple[str, ...] = ()
    #: Canvas makes a deployment for each account or course that installs a client.
    any_deployment: bool = False
    #: The platform's ``product_family_code``, such as ``moodle`` or ``canvas``.
    family: str = ""
    #: Hosts that signed launches named for services. Canvas serves them from each school's own domain.
    service_origins: tuple[str, ...] = ()

    @cached_property
    def origins(self) -> frozenset[str]:
        """The only places that a bearer token may go."""
        urls = (self.issuer, self.auth_url, self.token_url, self.jwks_url, *self.service_origins)
        return frozenset(origin(url) for url in urls if is_secure(url))
