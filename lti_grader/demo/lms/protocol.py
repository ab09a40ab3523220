"""Endpoints for launches, access tokens, deep linking and dynamic registration."""

import secrets
import time
from datetime import timedelta

import jwt
from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from lti_grader.demo.lms import names
from lti_grader.demo.lms.claims import id_token
from lti_grader.demo.lms.keys import BadSignature, KeySetUnreachable
from lti_grader.demo.lms.platform import current_lms
from lti_grader.demo.lms.records import AccessToken, AutoPostForm, Course, Json, Refusal, Tool
from lti_grader.demo.lms.rules import parse_time

blueprint = Blueprint("protocol", __name__, url_prefix="/lti")

AUTH_PARAMETERS = {
    "scope": "openid",
    "response_type": "id_token",
    "response_mode": "form_post",
    "prompt": "none",
}
ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


@blueprint.get("/keys")
def keys() -> ResponseReturnValue:
    lms = current_lms()
    if lms.faults.key_set_down:
        abort(503)
    with lms.lock:
        return {"keys": [key.public() for key in lms.keys]}


@blueprint.route("/auth", methods=["GET", "POST"])
def authorise() -> ResponseReturnValue:
    lms, asked = current_lms(), request.values
    tool = lms.tools.get(asked.get("client_id", ""))
    if tool is None or asked.get("redirect_uri") not in tool.redirect_urls:
        abort(400, "Unknown client, or a redirect URI that it did not register.")

    hint = asked.get("lti_message_hint", "")
    launch = lms.launches.pop(hint, None) if lms.rules.launches_once else lms.launches.get(hint)
    well_formed = asked.get("nonce") and all(asked.get(k) == v for k, v in AUTH_PARAMETERS.items())
    if not well_formed or launch is None or launch.tool is not tool:
        fields = {"error": "invalid_request"}
    elif asked.get("login_hint") != launch.user.id:
        fields = {"error": "access_denied"}
    else:
        with lms.lock:
            fields = {"id_token": id_token(lms, launch, asked["nonce"])}
    if "state" in asked:
        fields["state"] = asked["state"]
    return render_template("practice_lms/post.html", form=AutoPostForm(asked["redirect_uri"], fields))


@blueprint.post("/token")
def token() -> ResponseReturnValue:
    lms, asked = current_lms(), request.form
    time.sleep(lms.faults.latency)
    if (
        asked.get("grant_type") != "client_credentials"
        or asked.get("client_assertion_type") != ASSERTION_TYPE
    ):
        return {"error": "unsupported_grant_type"}, 400
    try:
        tool = _client(asked.get("client_assertion", ""))
    except BadSignature as error:
        if isinstance(error, KeySetUnreachable) and lms.rules.family == "moodle":
            abort(404, "jwks_helper::fix_jwks_alg(): Argument #1 ($jwks) must be of type array, null given")
        return {"error": "invalid_client", "error_description": str(error)}, 400

    wanted = set(asked.get("scope", "").split())
    scopes = frozenset(wanted.intersection(tool.scopes))
    # Moodle grants what it can of the scopes asked for. Canvas grants all or nothing.
    if not scopes or (lms.rules.family == "canvas" and scopes != wanted):
        return {"error": "invalid_scope"}, 400
    access_token, lifetime = secrets.token_hex(16), lms.faults.token_lifetime
    lms.grants[access_token] = AccessToken(tool, scopes, lms.now() + timedelta(seconds=lifetime))
    return {
        "access_token": access_token,
        "token_type": "Bearer",
        "expires_in": lifetime,
        "scope": " ".join(sorted(scopes)),
    }


def _client(assertion: str) -> Tool:
    lms = current_lms()
    try:
        tool = lms.tools[jwt.decode(assertion, options={"verify_signature": False})["sub"]]
    except (jwt.PyJWTError, KeyError):
        raise BadSignature("Unknown client") from None
    jti = _verified(assertion, tool, audience=lms.faults.token_audience or request.base_url).get("jti")
    if jti is None or jti in lms.used_assertions:
        raise BadSignature("The assertion has no jti, or was used before")
    lms.used_assertions.add(jti)
    return tool


def _verified(token: str, tool: Tool, audience: str) -> Json:
    lms = current_lms()
    if lms.faults.tool_keys_blocked:
        raise KeySetUnreachable("The tool's address is blocked")
    return lms.tool_keys.verify(token, tool, audience, lms.now(), lms.rules.tool_token_max_age)


@blueprint.post("/content-items")
def content_items() -> ResponseReturnValue:
    """Take a tool's deep-linking response, and add its activities to the course."""
    lms = current_lms()
    course, tool = lms.courses.get(request.args["course"]), lms.tools.get(request.args["client"])
    if course is None or tool is None:
        abort(404)
    expected = {
        "iss": tool.client_id,
        names.LTI + "message_type": "LtiDeepLinkingResponse",
        names.LTI + "version": "1.3.0",
        names.LTI + "deployment_id": tool.deployment_id,
    }
    try:
        claims = _verified(request.form["JWT"], tool, audience=lms.issuer)
        items = claims.get(names.DEEP_LINKING + "content_items", [])
        lms.rules.check_content_items(items)
    except (BadSignature, Refusal) as error:
        abort(400, str(error))
    if wrong := [name for name, value in expected.items() if claims.get(name) != value]:
        abort(400, f"The claim {wrong[0]} is missing or wrong.")
    if any(item.get("type") != "ltiResourceLink" for item in items):
        abort(400, "Only ltiResourceLink items are accepted.")
    with lms.lock:
        for item in items:
            _add_activity(course, tool, item)
    return render_template("practice_lms/added.html", items=items)


def _add_activity(course: Course, tool: Tool, item: Json) -> None:
    line_item = item.get("lineItem") or {}
    link = current_lms().add_link(
        course, item.get("title", "Activity"), line_item.get("scoreMaximum"), item.get("custom"), tool
    )
    link.url = item.get("url") or tool.launch_url
    for column in link.columns:
        column.tag, column.resource_id = line_item.get("tag", ""), line_item.get("resourceId", "")
        column.review = line_item.get("submissionReview")
        if current_lms().rules.family == "canvas":
            column.due_at = parse_time(item.get("submission", {}).get("endDateTime"))


@blueprint.get("/openid-configuration")
def configuration() -> ResponseReturnValue:
    lms = current_lms()
    stated = request.host if lms.rules.family == "canvas" else lms.faults.token_audience
    return {
        "issuer": lms.issuer,
        **({"authorization_server": stated} if stated else {}),
        "authorization_endpoint": f"{lms.url}/lti/auth",
        "token_endpoint": f"{lms.url}/lti/token",
        "jwks_uri": f"{lms.url}/lti/keys",
        "registration_endpoint": f"{lms.url}/lti/registration",
        "token_endpoint_auth_methods_supported": ["private_key_jwt"],
        "token_endpoint_auth_signing_alg_values_supported": ["RS256"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "scopes_supported": [*names.ALL_SCOPES, "openid"],
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "claims_supported": ["sub", "iss", "name", "given_name", "family_name", "email"],
        names.PLATFORM_CONFIGURATION: {
            "product_family_code": lms.rules.family,
            "version": "practice",
            "messages_supported": [
                {"type": "LtiResourceLinkRequest"},
                {"type": "LtiDeepLinkingRequest", "placements": ["ContentArea"]},
            ],
        },
    }


@blueprint.post("/registration")
def register() -> ResponseReturnValue:
    lms = current_lms()
    try:
        lms.registration_tokens.remove(request.headers.get("Authorization", "").removeprefix("Bearer "))
    except KeyError:
        return "token_already_used", 401
    asked = request.get_json()
    try:
        settings = asked[names.TOOL_CONFIGURATION]
        urls = (
            asked["initiate_login_uri"],
            settings["target_link_uri"],
            asked["jwks_uri"],
            asked["redirect_uris"],
        )
    except KeyError as missing:
        return {"error": "invalid_client_metadata", "error_description": f"{missing} is missing"}, 400
    custom = settings.get("custom_parameters", {})
    if not all(isinstance(value, str) for value in custom.values()):
        return {"error": "invalid_client_metadata", "error_description": "Custom values must be strings"}, 400

    tool = lms.install(*urls)
    tool.custom = custom
    tool.scopes = tuple(scope for scope in asked.get("scope", "").split() if scope in names.ALL_SCOPES)
    if lms.rules.family == "canvas":
        privacy = settings.get("https://canvas.instructure.com/lti/privacy_level", "anonymous")
        tool.shares_names = privacy != "anonymous"
    else:
        tool.shares_names = "name" in settings.get("claims", [])
        # Canvas deploys a tool later, so only Moodle can name the deployment here.
        settings["deployment_id"] = tool.deployment_id
    return asked | {"client_id": tool.client_id, "scope": " ".join(tool.scopes)}
