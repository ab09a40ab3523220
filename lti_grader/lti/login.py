"""The first half of a launch: OpenID Connect's third-party initiated login."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from pylti1p3.oidc_login import OIDCLogin
from pylti1p3.registration import Registration as LibraryRegistration

from lti_grader.lti.platform import Registration

PARAMETERS = ("iss", "login_hint", "target_link_uri", "lti_message_hint", "client_id", "lti_deployment_id")


class Challenge(NamedTuple):
    """Where to send the browser, and what the launch that follows must bring back."""

    url: str
    state: str
    nonce: str


def begin_login(registration: Registration, parameters: Mapping[str, str], launch_url: str) -> Challenge:
    """``launch_url`` is the tool's own. The request's ``target_link_uri`` is unsigned, and never used."""
    return _Login(registration, parameters).challenge(launch_url)


class _Login(OIDCLogin[Any, Any, Any, Any, Any]):
    """Stands in for pylti1p3's session and cookies, so that the caller stores state and nonce together."""

    def __init__(self, registration: Registration, parameters: Mapping[str, str]) -> None:
        super().__init__(request=None, tool_config=None, session_service=self, cookie_service=self)
        self._platform = registration
        self._parameters = parameters

    def challenge(self, launch_url: str) -> Challenge:
        query = self._prepare_redirect_url(launch_url).removeprefix(self._platform.auth_url + "?")
        separator = "&" if "?" in self._platform.auth_url else "?"
        return Challenge(self._platform.auth_url + separator + query, self._state, self._nonce)

    def validate_oidc_login(self) -> LibraryRegistration:
        registration = LibraryRegistration().set_client_id(self._platform.client_id)
        return registration.set_auth_login_url(self._platform.auth_url)

    def get_redirect(self, url: str) -> Any:
        return url

    def set_cookie(self, name: str, state: str, lifetime: int) -> None:
        self._state = state

    def save_nonce(self, nonce: str) -> None:
        self._nonce = nonce

    def _get_request_param(self, key: str) -> str:
        return self._parameters.get(key, "")

    def _generate_nonce(self) -> str:
        # pylti1p3's holds the server's MAC address.
        return secrets.token_hex(24)
