"""How the tool describes itself to a platform."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from lti_grader.lti import gradebook, roster
from lti_grader.lti.claims import COMMON_VARIABLES, VARIABLES

NAME = "LTI Grader"
DESCRIPTION = "Marks programs and estimates exam marks."
SCOPES = (*gradebook.SCOPES, roster.SCOPE)
TOOL_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-tool-configuration"
CANVAS = "https://canvas.instructure.com/lti/"
CANVAS_CHOOSERS = ("assignment_selection", "link_selection", "module_index_menu_modal")
#: A link with these custom parameters opens the course's home page.
DASHBOARD = {"page": "dashboard"}


@dataclass(frozen=True)
class Tool:
    url: str

    @property
    def login_url(self) -> str:
        return f"{self.url}/lti/login"

    @property
    def launch_url(self) -> str:
        return f"{self.url}/lti/launch"

    @property
    def jwks_url(self) -> str:
        return f"{self.url}/.well-known/jwks.json"

    @property
    def icon_url(self) -> str:
        return f"{self.url}/static/icon.svg"

    def as_reached_at(self, host: str) -> "Tool":
        """The tool at the loopback name that the browser used.

        ``localhost`` and ``127.0.0.1`` share no cookies, so a launch ends where its login began.
        """
        own = urlsplit(self.url)
        names = [f"{name}:{own.port}" for name in ("localhost", "127.0.0.1")]
        return Tool(f"http://{host}") if own.scheme == "http" and {own.netloc, host} <= set(names) else self

    def client_metadata(self, family: str, scopes: list[str]) -> dict[str, Any]:
        """The body of a dynamic registration."""
        link = {"target_link_uri": self.launch_url, "label": NAME}
        chooser: dict[str, Any] = {"type": "LtiDeepLinkingRequest", **link}
        resource: dict[str, Any] = {"type": "LtiResourceLinkRequest", **link}
        configuration = {
            "domain": urlsplit(self.url).netloc,
            "target_link_uri": self.launch_url,
            "description": DESCRIPTION,
            "custom_parameters": VARIABLES.get(family, COMMON_VARIABLES),
            "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
            "messages": [chooser, resource],
        }
        if family == "canvas":
            # Without this Canvas sends no names, and exam marks cannot be matched to students.
            configuration[CANVAS + "privacy_level"] = "public"
            chooser["placements"] = [CANVAS + placement for placement in CANVAS_CHOOSERS]
            resource.update(placements=[CANVAS + "course_navigation"], custom_parameters=DASHBOARD)
            resource[CANVAS + "course_navigation/default_enabled"] = False
        return {
            "application_type": "web",
            "response_types": ["id_token"],
            "grant_types": ["implicit", "client_credentials"],
            "initiate_login_uri": self.login_url,
            "redirect_uris": [self.launch_url],
            "client_name": NAME,
            "logo_uri": self.icon_url,
            "jwks_uri": self.jwks_url,
            "token_endpoint_auth_method": "private_key_jwt",
            "scope": " ".join(scopes),
            TOOL_CONFIGURATION: configuration,
        }

    def canvas_configuration(self) -> dict[str, Any]:
        """The JSON of a Canvas developer key."""
        link = {"target_link_uri": self.launch_url, "text": NAME}
        size = {"selection_width": 800, "selection_height": 600}
        placements: list[dict[str, Any]] = [
            {"placement": placement, "message_type": "LtiDeepLinkingRequest", **link, **size}
            for placement in CANVAS_CHOOSERS
        ]
        placements.append(
            {
                "placement": "course_navigation",
                "message_type": "LtiResourceLinkRequest",
                "default": "disabled",
                "custom_fields": DASHBOARD,
                **link,
            }
        )
        return {
            "title": NAME,
            "description": DESCRIPTION,
            "oidc_initiation_url": self.login_url,
            "target_link_uri": self.launch_url,
            "public_jwk_url": self.jwks_url,
            "scopes": list(SCOPES),
            "custom_fields": VARIABLES["canvas"],
            "extensions": [
                {
                    "platform": "canvas.instructure.com",
                    "domain": urlsplit(self.url).netloc,
                    "privacy_level": "public",
                    "settings": {"text": NAME, "icon_url": self.icon_url, "placements": placements},
                }
            ],
        }
