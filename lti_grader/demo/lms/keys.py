"""The LMS's signing key, and the check of what a tool signed."""

import secrets
from datetime import datetime
from functools import cached_property

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric import rsa

from lti_grader.demo.lms.records import ABSENT, Json, Tool


class BadSignature(Exception):
    """A tool's token is refused."""


class KeySetUnreachable(BadSignature):
    """The tool's key set could not be read."""


class SigningKey:
    def __init__(self) -> None:
        self.id = secrets.token_hex(10)

    @cached_property
    def _private(self) -> Json:
        key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        return dict(jwt.algorithms.RSAAlgorithm.to_jwk(key, as_dict=True))

    @cached_property
    def _signer(self) -> jwt.PyJWK:
        return jwt.PyJWK(self._private, "RS256")

    def public(self) -> Json:
        return {name: self._private[name] for name in ("kty", "n", "e")} | {
            "alg": "RS256",
            "use": "sig",
            "kid": self.id,
        }

    def sign(self, claims: Json, header: Json) -> str:
        return jwt.encode(claims, self._signer, "RS256", headers=changed({"kid": self.id}, header))


def changed(fields: Json, changes: Json) -> Json:
    return {name: value for name, value in (fields | changes).items() if value is not ABSENT}


class ToolKeys:
    """Tools' public keys. Like Moodle, it reads a key set again only when it meets an unknown key."""

    def __init__(self, required_fields: tuple[str, ...]) -> None:
        self._required_fields = required_fields
        self._known: dict[tuple[str, str], jwt.PyJWK] = {}

    def verify(self, token: str, tool: Tool, audience: str, now: datetime, max_age: float) -> Json:
        """The claims of a token that this tool signed, judged by the LMS's own clock."""
        try:
            key = self._key(tool, jwt.get_unverified_header(token).get("kid", ""))
            claims = jwt.decode(
                token,
                key,
                ["RS256"],
                audience=audience,
                options={"require": ["iss", "iat", "exp"], "verify_exp": False, "verify_iat": False},
            )
        except jwt.PyJWTError as error:
            raise BadSignature(str(error)) from error
        if not claims["iat"] <= now.timestamp() < min(claims["exp"], claims["iat"] + max_age):
            raise BadSignature("The token is expired, or was issued in the future")
        return claims

    def _key(self, tool: Tool, kid: str) -> jwt.PyJWK:
        if (tool.jwks_url, kid) not in self._known:
            for jwk in _fetch(tool.jwks_url):
                if all(name in jwk for name in self._required_fields):
                    self._known[tool.jwks_url, jwk["kid"]] = jwt.PyJWK(jwk, "RS256")
        try:
            return self._known[tool.jwks_url, kid]
        except KeyError:
            raise BadSignature("The tool's key set has no usable key with this id") from None


def _fetch(url: str) -> list[Json]:
    with requests.Session() as http:
        http.trust_env = False
        try:
            return list(http.get(url, timeout=30, allow_redirects=False).json()["keys"])
        except (requests.RequestException, KeyError) as error:
            raise KeySetUnreachable(str(error)) from error
