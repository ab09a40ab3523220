"""The signed answer to a deep-linking request."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pylti1p3.deep_link import DeepLink
from pylti1p3.deep_link_resource import DeepLinkResource
from pylti1p3.lineitem import LineItem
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
    """Sign the deep-linking response.

    Do it just before sending: Canvas refuses a token over five minutes old.
    """
    if len(activities) > 1 and not request.accept_multiple:
        raise UserError("This place in the course takes one link. Choose one.")
    sender = LibraryRegistration().set_issuer(registration.issuer).set_client_id(registration.client_id)
    settings: Any = {"data": request.data}
    links = [
        _content_item(one, launch_url, registration.family, request.accept_lineitem) for one in activities
    ]
    message = DeepLink(sender, request.deployment_id, settings).get_message_jwt(links)
    # pylti1p3 sends a null for absent data, and its nonce holds the server's MAC address.
    claims = {name: value for name, value in message.items() if value is not None}
    # Moodle refuses a token from its own future, and a launch allows its clock to be this far behind.
    issued_at = int(time.time()) - CLOCK_SKEW_SECONDS
    return key.sign({**claims, "iat": issued_at, "nonce": secrets.token_hex(24)})


def _content_item(activity: Activity, launch_url: str, family: str, graded: bool) -> DeepLinkResource:
    item = _ResourceWithDueDate(activity.due_at)
    item.set_title(activity.title).set_url(launch_url).set_custom_params(activity.custom)
    if activity.maximum and graded:
        # Moodle's activity form takes a whole number from 1 to 100. It rescales our scores to that.
        maximum = min(max(round(activity.maximum), 1), 100) if family == "moodle" else activity.maximum
        line_item = LineItem().set_label(activity.title).set_score_maximum(maximum)
        line_item.set_resource_id(activity.resource_id).set_submission_review(["Submitted", "Completed"])
        item.set_lineitem(line_item)
    return item


class _ResourceWithDueDate(DeepLinkResource):
    """Adds the ``submission`` property of Deep Linking 2.0, which pylti1p3 lacks."""

    def __init__(self, due_at: datetime | None) -> None:
        self._due_at = due_at

    def to_dict(self) -> dict[str, object]:
        item = super().to_dict()
        if self._due_at:
            item["submission"] = {"endDateTime": self._due_at.isoformat(timespec="seconds")}
        return item
