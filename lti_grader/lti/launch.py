"""The second half of a launch: checking the platform's signed token."""

import secrets
import time
from contextlib import suppress
from typing import Any, Self, cast

import jwt
from pydantic import ValidationError
from pylti1p3.exception import LtiException
from pylti1p3.message_launch import MessageLaunch

from lti_grader.errors import UserError
from lti_grader.lti.claims import LTI, Launch
from lti_grader.lti.key_sets import ALGORITHMS, key_set_at
from lti_grader.lti.platform import Registration, is_secure

CLOCK_SKEW_SECONDS = 60
#: A token answers a login, so an honest one is no older than the login may be.
LOGIN_SECONDS = 600
MAX_TOKEN_CHARACTERS = 100_000
MESSAGE_TYPES = ("LtiResourceLinkRequest", "LtiDeepLinkingRequest", "LtiSubmissionReviewRequest")


class BadLaunch(UserError):
    """A launch that must be refused."""


class SignedLaunchRefused(BadLaunch):
    """The platform did sign it, so the cause is worth showing to an administrator."""


def validate_launch(registration: Registration, id_token: str, nonce: str) -> Launch:
    """Check a token against the registration and the nonce of the login that it answers.

    Raises ``BadLaunch``, or ``PlatformError`` when the platform's keys cannot be fetched.
    """
    return _Validation(registration, id_token, nonce).launch()


class _Validation(MessageLaunch[Any, Any, Any, Any]):
    def __init__(self, registration: Registration, id_token: str, nonce: str) -> None:
        # The caller owns state and sessions, and the key set has its own transport.
        unused: Any = self
        super().__init__(None, None, session_service=unused, cookie_service=unused, requests_session=unused)
        self.set_auto_validation(False)
        self._platform = registration
        self._id_token = id_token
        self._nonce = nonce

    def launch(self) -> Launch:
        try:
            self.validate()
            launch = Launch.model_validate(self._claims)
        except ValidationError as error:
            claim = str(error.errors()[0]["loc"][0])
            raise SignedLaunchRefused("The launch has no valid %(claim)s claim.", claim=claim) from error
        if launch.deep_link and not is_secure(launch.deep_link.deep_link_return_url):
            raise SignedLaunchRefused("The launch's return address is not an https address.")
        return launch

    @property
    def _claims(self) -> Any:
        return self.get_launch_data()

    def _get_request_param(self, key: str) -> str:
        # Abstract in pylti1p3, which only asks for the token.
        return self._id_token

    def validate(self) -> Self:
        # pylti1p3 acts on the nonce and the issuer before it has checked who signed them.
        self.validate_jwt_signature()
        self.validate_registration()
        self.validate_nonce()
        self.validate_message()
        return self.validate_deployment()

    def _header(self) -> dict[str, Any]:
        if len(self._id_token) <= MAX_TOKEN_CHARACTERS:
            with suppress(jwt.PyJWTError, ValueError):
                return jwt.decode_complete(self._id_token, options={"verify_signature": False})["header"]
        raise BadLaunch("The launch carries no readable token.")

    def validate_jwt_signature(self) -> Self:
        # pylti1p3 fetches the keys for each launch, allows no skew, and takes a token that never expires.
        header = self._header()
        kid = header.get("kid")
        if not kid or not isinstance(kid, str):
            raise BadLaunch("The launch's token does not name the key that signed it.")
        if header.get("alg") not in ALGORITHMS:
            raise BadLaunch("The launch's token is not signed with RSA.")
        for doubted in (False, True):
            key = key_set_at(self._platform.jwks_url).find(kid, doubted=doubted)
            if key is None:
                raise BadLaunch("The launch was signed with a key that the platform does not publish.")
            if self._is_signed_by(key):
                return self
        raise BadLaunch("The launch's signature is wrong.")

    def _is_signed_by(self, key: jwt.PyJWK) -> bool:
        options: Any = {
            "require": ["exp", "iat"],
            "verify_aud": False,
            "verify_sub": False,
            "verify_jti": False,
        }
        try:
            claims = jwt.decode(self._id_token, key, ALGORITHMS, options, leeway=CLOCK_SKEW_SECONDS)
            if int(claims["iat"]) < time.time() - LOGIN_SECONDS - CLOCK_SKEW_SECONDS:
                raise jwt.ExpiredSignatureError
        except jwt.InvalidSignatureError:
            return False
        except (jwt.ExpiredSignatureError, jwt.ImmatureSignatureError) as error:
            raise SignedLaunchRefused(
                "The launch has expired, or the clocks of the platform and the tool differ by over a minute."
            ) from error
        except (jwt.PyJWTError, OverflowError, TypeError, ValueError) as error:
            raise BadLaunch(
                "The launch's token is not valid: %(reason)s.", reason=str(error)[:200]
            ) from error
        self.set_jwt({"body": cast(Any, claims)})
        return True

    def validate_registration(self) -> Self:
        # pylti1p3 reads only the first audience, and ignores the authorised party.
        client_id = self._platform.client_id
        if self._claims.get("iss") != self._platform.issuer:
            raise SignedLaunchRefused("The launch comes from another issuer than its login did.")
        audience = self._claims.get("aud")
        audience = audience if isinstance(audience, list) else [audience]
        party = self._claims.get("azp") or (client_id if len(audience) == 1 else None)
        if client_id not in audience or party != client_id:
            raise SignedLaunchRefused("The launch is addressed to another client id than the registered one.")
        return self

    def validate_nonce(self) -> Self:
        # pylti1p3 takes any nonce that it ever issued, and never uses one up.
        nonce = self._claims.get("nonce")
        if not (isinstance(nonce, str) and nonce.isascii() and secrets.compare_digest(nonce, self._nonce)):
            raise BadLaunch("The launch does not answer this browser's login.")
        return self

    def validate_message(self) -> Self:
        # pylti1p3 also takes privacy launches, and lets a claim of the wrong type escape as a crash.
        if self._claims.get(LTI + "message_type") not in MESSAGE_TYPES:
            raise SignedLaunchRefused("The token is not a kind of LTI message that this tool takes.")
        if not self._claims.get("sub"):
            raise SignedLaunchRefused(
                "The launch does not say who you are. Sign in to the course, rather than visit it as a guest."
            )
        try:
            super().validate_message()
        except LtiException as error:
            raise SignedLaunchRefused(
                "The launch is not valid LTI 1.3: %(reason)s.", reason=str(error)
            ) from error
        except (AttributeError, TypeError) as error:
            raise SignedLaunchRefused("One of the launch's claims has the wrong type.") from error
        return self

    def validate_deployment(self) -> Self:
        # pylti1p3 knows only listed deployments, and Canvas makes one for each account that installs us.
        deployment_id = self._claims.get(LTI + "deployment_id")
        if not deployment_id:
            raise SignedLaunchRefused("The launch names no deployment.")
        if not self._platform.any_deployment and str(deployment_id) not in self._platform.deployment_ids:
            raise SignedLaunchRefused(
                "Deployment %(id)s is not registered. An administrator adds it with: lti-grader platform add",
                id=ascii(str(deployment_id)[:255]),
            )
        return self
