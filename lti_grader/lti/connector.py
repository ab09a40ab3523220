"""pylti1p3's service connector, with tokens that expire and a transport that can fail."""

import re
import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode, urljoin

from pylti1p3.service_connector import ServiceConnector

from lti_grader.lti import transport
from lti_grader.lti.failures import Misconfigured, Unavailable
from lti_grader.lti.keys import SigningKey
from lti_grader.lti.platform import Registration, origin
from lti_grader.lti.transport import Reply
from lti_grader.messages import msg

#: A ``Date`` header has whole seconds and spends time in transit, so a smaller offset is noise.
CLOCK_NOISE = timedelta(seconds=3)
MAX_PAGES = 1000


@dataclass
class _Client:
    """What one process remembers about one client of one platform."""

    tokens: dict[frozenset[str], tuple[str, float]] = field(default_factory=dict)
    clock_offset: timedelta = timedelta()
    lock: threading.Lock = field(default_factory=threading.Lock)


_clients: dict[tuple[str, str, str], _Client] = {}


class Connector(ServiceConnector):
    """Authorised requests to one platform. Cheap to make: tokens and connections outlive it."""

    def __init__(
        self, registration: Registration, key: SigningKey, *, timeout: float = transport.REPLY_SECONDS
    ) -> None:
        self.registration = registration
        self._key = key
        self._timeout = timeout
        name = (registration.issuer, registration.client_id, registration.token_url)
        self._client = _clients.get(name) or _clients.setdefault(name, _Client())
        self._pages = 0

    def now(self) -> datetime:
        """The time on the platform's clock, as far as its replies have shown it."""
        return datetime.now(UTC) + self._client.clock_offset

    def get_access_token(self, scopes: Sequence[str]) -> str:
        # pylti1p3 keeps a token past its expiry, and parses the private key for each new one.
        wanted = frozenset(scopes)
        with self._client.lock:
            token, good_until = self._client.tokens.get(wanted, ("", 0.0))
            if time.monotonic() >= good_until:
                token, lifetime = self._fetch_token(wanted)
                self._client.tokens[wanted] = (token, time.monotonic() + 0.9 * lifetime)
            return token

    def request(
        self, method: str, url: str, scopes: Sequence[str], headers: dict[str, str], body: str | None = None
    ) -> Reply:
        """Send with a bearer token, renewed once if it is refused. Raises ``PlatformError``."""
        if origin(url) not in self.registration.origins:
            raise Misconfigured(
                msg("%(url)s is not one of this platform's hosts, so nothing was sent there.", url=url[:200])
            )
        for _ in range(2):
            token = self.get_access_token(scopes)
            reply = self._send(method, url, {**headers, "Authorization": f"Bearer {token}"}, body)
            if reply.status != 401:
                break
            self._forget(frozenset(scopes), token)
        return reply.checked()

    def make_service_request(
        self,
        scopes: Sequence[str],
        url: str,
        is_post: bool = False,
        data: str | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
        case_insensitive_headers: bool = False,
    ) -> Any:
        # pylti1p3 has no timeout, reports a redirect as success, and lower-cases the next page's address.
        if is_post:
            reply = self.request("POST", url, scopes, {"Accept": accept, "Content-Type": content_type}, data)
        else:
            reply = self.request("GET", url, scopes, {"Accept": accept})
        # The reply to a score carries nothing that we need.
        body = None if is_post and accept == "application/json" else reply.json()
        return {"headers": reply.headers, "body": body, "next_page_url": self._next_page(reply)}

    def _next_page(self, reply: Reply) -> str | None:
        link = reply.next_url
        if link is None:
            self._pages = 0
            return None
        self._pages += 1
        if self._pages > MAX_PAGES or link == reply.url:
            self._pages = 0
            raise Unavailable(msg("%(site)s sent pages without end.", site=origin(reply.url)))
        return link if origin(link) else urljoin(reply.url, link)

    def _send(self, method: str, url: str, headers: dict[str, str], body: str | None) -> Reply:
        reply = transport.send(method, url, headers=headers, body=body, timeout=self._timeout)
        if date := reply.date:
            offset = date - datetime.now(UTC)
            self._client.clock_offset = offset if abs(offset) > CLOCK_NOISE else timedelta()
        return reply

    def _forget(self, scopes: frozenset[str], token: str) -> None:
        with self._client.lock:
            if self._client.tokens.get(scopes, ("", 0.0))[0] == token:
                del self._client.tokens[scopes]

    def _fetch_token(self, scopes: frozenset[str]) -> tuple[str, float]:
        assumed_offset = self._client.clock_offset
        reply = self._ask_for_token(scopes)
        if reply.status != 200 and abs(self._client.clock_offset - assumed_offset) > CLOCK_NOISE:
            reply = self._ask_for_token(scopes)
        if reply.status in (400, 401, 403, 404) and not reply.throttled:
            raise _token_refusal(reply)
        grant = reply.checked().json()
        try:
            token, lifetime = grant["access_token"], float(grant.get("expires_in") or 3600)
            if re.fullmatch(r"[!-~]+", token):
                return token, lifetime
        except (KeyError, TypeError, ValueError):
            pass
        raise reply.unreadable()

    def _ask_for_token(self, scopes: frozenset[str]) -> Reply:
        client_id, url = self.registration.client_id, self.registration.token_url
        now = int(self.now().timestamp())
        audience = self.registration.token_audience or url
        claims = {"iss": client_id, "sub": client_id, "aud": audience, "iat": now - 5, "exp": now + 60}
        form = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": self._key.sign({**claims, "jti": secrets.token_urlsafe(24)}),
            "scope": " ".join(sorted(scopes)),
        }
        return self._send("POST", url, {"Content-Type": "application/x-www-form-urlencoded"}, urlencode(form))


def _token_refusal(reply: Reply) -> Misconfigured:
    if reply.status == 404:
        message = msg(
            "The token address %(url)s answered 404. Either it is wrong, or the platform cannot fetch the "
            "tool's keys: Moodle blocks private addresses, and ports other than 80 and 443.",
            url=reply.url,
        )
    elif b"invalid_scope" in reply.body:
        message = msg(
            "The platform does not grant this service to the tool. Turn it on in the tool's settings there."
        )
    else:
        message = msg(
            "The platform refused the tool's credentials: %(reason)s. Check the client id, that the tool is "
            "active, and that the platform can fetch the tool's keys.",
            reason=reply.excerpt or reply.status,
        )
    return reply.failure(Misconfigured, message)
