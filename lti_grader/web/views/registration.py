"""Installing the tool in a platform: dynamic registration, and Canvas's JSON."""

from flask import Blueprint, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from lti_grader.errors import NotAllowed, UserError
from lti_grader.lti.tool import NAME, Tool
from lti_grader.services.platforms import registrations
from lti_grader.web.context import current_site
from lti_grader.web.views.launch import let_anyone_frame

blueprint = Blueprint("registration", __name__)
blueprint.after_request(let_anyone_frame)


@blueprint.get("/lti/register")
def register() -> ResponseReturnValue:
    """Register a platform dynamically.

    The invitation is the consent, and the platform asks again before it activates the tool.
    """
    site, invitation = current_site(), request.args.get("invitation", "")
    if "openid_configuration" not in request.args or request.method == "HEAD":
        registrations.check_invitation(g.db, invitation)
        return render_template(
            "launch/invitation.html", address=f"{site.settings.url}/lti/register?invitation={invitation}"
        )
    try:
        platform = registrations.register(
            site, invitation, request.args["openid_configuration"], request.args.get("registration_token", "")
        )
    except UserError as error:
        status = 403 if isinstance(error, NotAllowed) else 400
        return render_template("launch/not_registered.html", cause=error.message), status
    return render_template("launch/registered.html", platform=platform, tool_name=NAME)


@blueprint.get("/lti/canvas.json")
def canvas_configuration() -> ResponseReturnValue:
    return jsonify(Tool(current_site().settings.url).canvas_configuration())
