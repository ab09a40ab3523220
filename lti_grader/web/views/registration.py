"""Installing the tool in a platform: dynamic registration, and Canvas's JSON."""

from flask import Blueprint, Response, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from lti_grader.errors import NotAllowed, UserError
from lti_grader.lti.tool import NAME, Tool
from lti_grader.services import platforms
from lti_grader.web.context import current_site

blueprint = Blueprint("registration", __name__)


@blueprint.get("/lti/register")
def register() -> ResponseReturnValue:
    """The invitation is the consent, and the platform asks again before it activates the tool."""
    site, invitation = current_site(), request.args.get("invitation", "")
    if "openid_configuration" not in request.args or request.method == "HEAD":
        platforms.check_invitation(g.db, invitation)
        return render_template(
            "launch/invitation.html", address=f"{site.settings.url}/lti/register?invitation={invitation}"
        )
    try:
        platform = platforms.register(
            site, invitation, request.args["openid_configuration"], request.args.get("registration_token", "")
        )
    except UserError as error:
        return render_template("launch/not_registered.html", cause=error.message), 403 if isinstance(
            error, NotAllowed
        ) else 400
    return render_template("launch/registered.html", platform=platform, tool_name=NAME)


@blueprint.get("/lti/canvas.json")
def canvas_configuration() -> ResponseReturnValue:
    return jsonify(Tool(current_site().settings.url).canvas_configuration())


@blueprint.after_request
def allow_framing(response: Response) -> Response:
    # The platform that frames these pages is not registered yet.
    response.headers["Content-Security-Policy"] = "default-src 'self'; base-uri 'none'; frame-ancestors *"
    return response
