"""Platforms' public keys: cached while they work, and fetched again when a platform rotates them."""

import threading
import time
from collections import deque
from contextlib import suppress

import jwt

from lti_grader.lti import transport
from lti_grader.lti.failures import Misconfigured, PlatformError
from lti_grader.messages import msg

ALGORITHMS = ("RS256", "RS384", "RS512")
FRESH_SECONDS = 600
#: While a platform's key set is down, keys as old as this still serve.
USABLE_SECONDS = 24 * 3600
#: Anyone can post a token with an unknown ``kid``, so fetches are rationed.
MAX_FETCHES, PER_SECONDS = 5, 10
FETCH_SECONDS = 8


def fetch_keys(url: str) -> dict[str, jwt.PyJWK]:
    """The RSA signing keys at an address, by ``kid``."""
    document = transport.send("GET", url, timeout=FETCH_SECONDS).checked().json()
    listed = document.get("keys") if isinstance(document, dict) else None
    keys: dict[str, jwt.PyJWK] = {}
    for jwk in listed if isinstance(listed, list) else []:
        # One key that we cannot read must not hide the others.
        with suppress(jwt.PyJWTError, AttributeError, KeyError, TypeError, ValueError):
            algorithm = jwk.get("alg", "RS256")
            if algorithm in ALGORITHMS and jwk.get("use", "sig") == "sig":
                keys[jwk["kid"]] = jwt.PyJWK({part: jwk[part] for part in ("kty", "n", "e")}, algorithm)
    if not keys:
        raise Misconfigured(msg("%(url)s lists no RSA signing key.", url=url))
    return keys


class KeySet:
    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: dict[str, jwt.PyJWK] = {}
        self._fetched_at = -float("inf")
        self._failure: PlatformError | None = None
        self._fetches: deque[float] = deque(maxlen=MAX_FETCHES)
        self._lock = threading.Lock()

    def find(self, kid: str, *, doubted: bool = False) -> jwt.PyJWK | None:
        """The key with this ``kid``.

        ``doubted`` says that the cached key failed, as when a platform keeps a ``kid`` for a new key.
        """
        known = kid in self._keys and not doubted and self._age < USABLE_SECONDS
        if not known or self._age > FRESH_SECONDS:
            self._refresh(wait=not known)
        key = self._keys.get(kid) if self._age < USABLE_SECONDS else None
        if key is None and self._failure:
            raise self._failure.with_traceback(None)
        return key

    @property
    def _age(self) -> float:
        return time.monotonic() - self._fetched_at

    def _refresh(self, *, wait: bool) -> None:
        asked_at = time.monotonic()
        if not self._lock.acquire(blocking=wait):
            return
        try:
            answered_meanwhile = bool(self._fetches) and self._fetches[-1] > asked_at
            rationed = len(self._fetches) == MAX_FETCHES and asked_at - self._fetches[0] < PER_SECONDS
            if answered_meanwhile or rationed:
                return
            try:
                self._keys, self._failure = fetch_keys(self._url), None
                self._fetched_at = time.monotonic()
            except PlatformError as failure:
                self._failure = failure
            self._fetches.append(time.monotonic())
        finally:
            self._lock.release()


_key_sets: dict[str, KeySet] = {}


def key_set_at(url: str) -> KeySet:
    return _key_sets.get(url) or _key_sets.setdefault(url, KeySet(url))
