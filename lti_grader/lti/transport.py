"""HTTP to platforms: pooled connections, a deadline, a size limit and no redirects."""

import html
import json
import os
import re
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, TypeVar

import urllib3

from lti_grader.lti.failures import Gone, Misconfigured, PlatformError, Refused, Throttled, Unavailable
from lti_grader.lti.platform import is_loopback, is_secure, origin
from lti_grader.messages import Message, msg

CONNECT_SECONDS = 5.0
REPLY_SECONDS = 20.0
#: How long a launch waits for each request.
PATIENCE_SECONDS = 8
#: Moodle sends a roster in one page, at about 300 bytes a member.
MAX_REPLY_BYTES = 16 * 2**20
MAX_RETRY_AFTER_SECONDS = 24 * 3600

# Moodle puts curly quotes around the relation, so anything but a letter may stand there.
NEXT_LINK = re.compile(r"<([^<>]*)>[^<]*?;\s*rel\s*=[^a-z<]*next\b", re.IGNORECASE | re.ASCII)
# Canvas nests its message in an object or a list, at a depth that varies.
JSON_MESSAGE = re.compile(r'"(?:message|error_description)"\s*:\s*("(?:[^"\\]|\\.)+")')

Failure = TypeVar("Failure", bound=PlatformError)


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    reason: str
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise self.unreadable() from None

    @property
    def date(self) -> datetime | None:
        return _http_date(self.headers.get("Date", ""))

    @property
    def retry_after(self) -> float | None:
        value = self.headers.get("Retry-After", "").strip()
        if value.isdecimal():
            return min(float(value), MAX_RETRY_AFTER_SECONDS)
        if until := _http_date(value):
            seconds = (until - (self.date or datetime.now(UTC))).total_seconds()
            return min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS)
        return None

    @property
    def next_url(self) -> str | None:
        link = NEXT_LINK.search(self.headers.get("Link", ""))
        # Moodle escapes the address as if for HTML.
        return link[1].replace("&amp;", "&") if link else None

    @property
    def excerpt(self) -> str:
        """The start of the body, or of the message that its JSON holds, as one line of plain text."""
        text = self.body[:4000].decode(errors="replace")
        if message := JSON_MESSAGE.search(text):
            with suppress(ValueError):
                text = json.loads(message[1])
        text = html.unescape(re.sub(r"<[^<>]*>", " ", text))
        # Moodle gives its reason in the status line, over a body of "[]".
        return " ".join(text.replace("\0", " ").split())[:300].removeprefix("[]") or self.reason

    def failure(self, kind: type[Failure], message: Message) -> Failure:
        return kind(
            message, status=self.status, retry_after=self.retry_after, date=self.date, body=self.excerpt
        )

    def unreadable(self) -> Unavailable:
        return self.failure(
            Unavailable, msg("%(site)s sent a reply that is not valid LTI.", site=origin(self.url))
        )

    @property
    def throttled(self) -> bool:
        # Older versions of Canvas throttle with a 403.
        return self.status == 429 or (self.status == 403 and b"rate limit" in self.body.lower())

    def checked(self) -> "Reply":
        """This reply if it is a success. Otherwise raise the failure that its status means."""
        status = self.status
        if 200 <= status < 300:
            return self
        site = origin(self.url)
        if self.throttled:
            raise self.failure(Throttled, msg("%(site)s asked for fewer requests.", site=site))
        if status >= 500 or status == 408:
            message = msg("%(site)s failed with status %(status)s.", site=site, status=status)
            raise self.failure(Unavailable, message)
        if status < 400:
            message = msg(
                "%(site)s answered with a redirect. Check its registered addresses, and that no "
                "sign-in page stands in front of them.",
                site=site,
            )
            raise self.failure(Misconfigured, message)
        if status in (401, 403):
            message = msg(
                "%(site)s does not allow this request. Check that the tool is active there and may use "
                "the grade and roster services.",
                site=site,
            )
            raise self.failure(Misconfigured, message)
        if status in (404, 410):
            raise self.failure(Gone, msg("%(url)s does not exist.", url=self.url))
        message = msg(
            "%(site)s refused with status %(status)s: %(reason)s",
            site=site,
            status=status,
            reason=self.excerpt,
        )
        raise self.failure(Refused, message)


def send(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: str | None = None,
    timeout: float = REPLY_SECONDS,
    max_bytes: int = MAX_REPLY_BYTES,
) -> Reply:
    """Make one request and return the reply, whatever its status."""
    site = origin(url)
    if not is_secure(site):
        raise Misconfigured(msg("%(url)s is not an https address.", url=url[:200]))
    deadline = time.monotonic() + timeout
    try:
        response = _pool(site).urlopen(
            method,
            url,
            body=None if body is None else body.encode(),
            headers={"User-Agent": "lti-grader", "Accept": "application/json", **(headers or {})},
            timeout=urllib3.Timeout(connect=min(CONNECT_SECONDS, timeout), read=timeout),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        return Reply(
            url,
            response.status,
            response.reason or "",
            response.headers,
            _read(response, site, deadline, max_bytes),
        )
    except urllib3.exceptions.SSLError as error:
        message = msg("No secure connection to %(site)s: %(reason)s", site=site, reason=str(error))
        raise Unavailable(message) from error
    except (urllib3.exceptions.ReadTimeoutError, TimeoutError) as error:
        raise Unavailable(msg("%(site)s did not answer in time.", site=site)) from error
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise Unavailable(msg("%(site)s could not be reached.", site=site)) from error


def _read(response: Any, site: str, deadline: float, max_bytes: int) -> bytes:
    content = bytearray()
    try:
        while chunk := response.read1(65536):
            content += chunk
            if len(content) > max_bytes:
                raise Unavailable(msg("%(site)s sent a reply that is too large.", site=site))
            if time.monotonic() > deadline:
                raise TimeoutError
        response.drain_conn()
    except BaseException:
        response.close()
        raise
    finally:
        response.release_conn()
    return bytes(content)


@lru_cache(maxsize=256)
def _pool(site: str) -> urllib3.PoolManager:
    proxy = urllib.request.getproxies().get("https")
    if not proxy or is_loopback(site) or urllib.request.proxy_bypass(site.partition("://")[2]):
        return urllib3.PoolManager(maxsize=16)
    credentials = urllib3.util.parse_url(proxy).auth
    return urllib3.ProxyManager(
        proxy, proxy_headers=urllib3.make_headers(proxy_basic_auth=credentials), maxsize=16
    )


# A forked worker must not share its parent's sockets.
os.register_at_fork(after_in_child=_pool.cache_clear)


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
