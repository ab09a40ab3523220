"""The signed answer to a deep-linking request."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pylti1p3.deep_link import DeepLink
from pylti1p3.deep_link_resource import DeepLinkResource
from pylti1p3.registration import Registration as LibraryRegistration

from lti_grader.errors import UserError
from lti_grader.lti.claims import DeepLinkRequest
from lti_grader.lti.keys import SigningKey
from lti_grader.lti.launch import CLOCK_SKEW_SECONDS
from lti_grader.lti.platform import Registration


@dataclass(frozen=True)
class Activity:
    """A link for the platform to place. With a maximum, it has a gradebook column."""

    title: str
    custom: dict[str, str]
    maximum: float | None = None
    resource_id: str = ""
    due_at: datetime | None = None


def sign_response(
    registration: Registration,
    key: SigningKey,
    request: DeepLinkRequest,
    activities: Sequence[Activity],
    launch_url: str,
) -> str:
    """Sign just before sending: Canvas refuses a token more than five minutes old."""
    if len(activities) > 1 and not request.accept_multiple:
        raise UserError("This place in the course takes one link. Choose one.")
    sender = LibraryRegistration().set_issuer(registration.issuer).set_client_id(registration.client_id)
    settings: Any = {"data": request.data}
    links = [
        _ResourceLinkItem(activity, launch_url, registration.family, request.accept_lineitem)
        for activity in activities
    ]
    message = DeepLink(sender, request.deployment_id, settings).get_message_jwt(links)
    # pylti1p3 sends a null for absent data, and its nonce holds the server's MAC address.
    claims = {name: value for name, value in message.items() if value is not None}
    # Moodle refuses a token from its own future, and a launch allows its clock to be this far behind.
    issued_at = int(time.time()) - CLOCK_SKEW_SECONDS
    return key.sign({**claims, "iat": issued_at, "nonce": secrets.token_hex(24)})


class _ResourceLinkItem(DeepLinkResource):
    def __init__(self, activity: Activity, launch_url: str, family: str, graded: bool) -> None:
        self.set_title(activity.title).set_url(launch_url).set_custom_params(activity.custom)
        self._activity = activity
        self._family = family
        self._graded = graded

    def to_dict(self) -> dict[str, object]:
        link, activity = super().to_dict(), self._activity
        if activity.maximum and self._graded:
            link["lineItem"] = {
                "label": activity.title,
                "scoreMaximum": self._maximum(activity.maximum),
                "resourceId": activity.resource_id,
                "submissionReview": {"reviewableStatus": ["Submitted", "Completed"]},
            }
        if activity.due_at:
            link["submission"] = {"endDateTime": activity.due_at.isoformat(timespec="seconds")}
        return link

    def _maximum(self, maximum: float) -> float:
        # Moodle's activity form takes a whole number from 1 to 100. It rescales our scores to that.
        if self._family == "moodle":
            return min(max(round(maximum), 1), 100)
        return maximum
