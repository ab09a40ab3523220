"""The first half of a launch: OpenID Connect's third-party initiated login."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from pylti1p3.oidc_login import OIDCLogin
from pylti1p3.registration import Registration as LibraryRegistration

from lti_grader.lti.platform import Registration

PARAMETERS = (
    "iss",
    "login_hint",
    "target_link_uri",
    "lti_message_hint",
    "client_id",
    "lti_deployment_id",
    "lti_storage_target",
)


class Challenge(NamedTuple):
    """Where to send the browser, and what the launch that follows must bring back."""

    url: str
    state: str
    nonce: str


def begin_login(registration: Registration, parameters: Mapping[str, str], launch_url: str) -> Challenge:
    """``launch_url`` is the tool's own. The request's ``target_link_uri`` is unsigned, and never used."""
    issued = _Issued()
    login: Any = _Login(registration, _Parameters(parameters), issued)
    # pylti1p3 starts a second query on an address that has one already.
    query = login.get_redirect_object(launch_url).removeprefix(registration.auth_url + "?")
    separator = "&" if "?" in registration.auth_url else "?"
    return Challenge(registration.auth_url + separator + query, issued.state, issued.nonce)


class _Parameters(NamedTuple):
    """The request, as pylti1p3 reads it."""

    values: Mapping[str, str]

    def get_param(self, key: str) -> str:
        return self.values.get(key, "")


class _Issued:
    """Stands in for pylti1p3's cookie and session, which would not tie the state to the nonce."""

    state = nonce = ""

    def set_cookie(self, name: str, state: str, lifetime: int) -> None:
        self.state = state

    def save_nonce(self, nonce: str) -> None:
        self.nonce = nonce


class _Login(OIDCLogin[Any, Any, Any, Any, Any]):
    def __init__(self, registration: Registration, request: _Parameters, issued: _Issued) -> None:
        super().__init__(request, tool_config=None, session_service=issued, cookie_service=issued)
        self._platform = registration

    def validate_oidc_login(self) -> LibraryRegistration:
        # pylti1p3 looks the platform up by issuer, which all of Canvas's schools share. The caller has it.
        registration = LibraryRegistration().set_client_id(self._platform.client_id)
        return registration.set_auth_login_url(self._platform.auth_url)

    def get_redirect(self, url: str) -> Any:
        return url

    def _generate_nonce(self) -> str:
        # pylti1p3's holds the server's MAC address, and it has no public way to give another.
        return secrets.token_hex(24)
