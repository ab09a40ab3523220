"""The claims of a launch token."""

from lti_grader.demo.lms import names
from lti_grader.demo.lms.keys import changed
from lti_grader.demo.lms.names import LTI
from lti_grader.demo.lms.platform import PracticeLMS
from lti_grader.demo.lms.records import Json, Launch, ResourceLink, User


def id_token(lms: PracticeLMS, launch: Launch, nonce: str) -> str:
    tool, course, user = launch.tool, launch.course, launch.user
    now = int(lms.now().timestamp())
    enrolment = course.enrolments.get(user.id)
    claims: Json = {
        "iss": lms.issuer,
        "aud": tool.client_id,
        "sub": user.id,
        "nonce": nonce,
        "iat": now,
        "exp": now + lms.rules.launch_lifetime,
        LTI + "version": "1.3.0",
        LTI + "deployment_id": tool.deployment_id,
        LTI + "target_link_uri": launch.link.url if launch.link else tool.launch_url,
        LTI + "roles": lms.rules.launch_roles(enrolment.role) if enrolment else [],
        LTI + "context": {"id": course.id, "label": "CS1", "title": course.title, "type": ["CourseSection"]},
        LTI + "tool_platform": {
            "product_family_code": lms.rules.family,
            "name": "Practice LMS",
            "guid": lms.url,
        },
        LTI + "launch_presentation": {
            "locale": launch.locale,
            "document_target": "iframe",
            "return_url": f"{lms.url}/courses/{course.id}/as/{user.id}",
        },
        LTI + "custom": custom_parameters(lms, launch),
    }
    if lms.rules.family == "canvas":
        claims["azp"] = tool.client_id
    if tool.shares_names:
        claims |= personal_data(user) | {LTI + "lis": {"person_sourcedid": _sis_id(user)}}
        if lms.rules.family == "moodle":
            claims[LTI + "ext"] = {"user_username": user.username, "lms": "moodle-2"}
    claims |= _services(lms, launch)
    claims |= _resource_link(launch, launch.link) if launch.link else _deep_linking(lms, launch)
    return lms.keys[0].sign(changed(claims, launch.claims), launch.header)


def personal_data(user: User) -> Json:
    given, _, family = user.name.partition(" ")
    return {"name": user.name, "given_name": given, "family_name": family, "email": user.email}


def _sis_id(user: User) -> str:
    return user.username if user.has_sis_id else "$Person.sourcedId"


def custom_parameters(lms: PracticeLMS, launch: Launch) -> dict[str, str]:
    values = lms.rules.variables(launch) | {
        "$Context.id": launch.course.id,
        "$Context.id.history": ",".join(launch.course.copied_from),
        "$User.username": launch.user.username,
        "$Person.sourcedId": _sis_id(launch.user),
    }
    asked = launch.tool.custom | (launch.link.custom if launch.link else {})
    # An unknown variable arrives as it was written.
    return lms.rules.custom_claim({name: values.get(value, value) for name, value in asked.items()})


def _services(lms: PracticeLMS, launch: Launch) -> Json:
    claims: Json = {}
    if scopes := [scope for scope in names.GRADE_SCOPES if scope in launch.tool.scopes]:
        claims[names.AGS] = {"scope": scopes, "lineitems": lms.columns_url(launch.course, launch.tool)}
        if launch.link and len(columns := launch.link.columns) == 1:
            claims[names.AGS]["lineitem"] = lms.column_url(launch.course, columns[0])
    # Moodle leaves the roster service out of a deep-linking request.
    if names.READ_ROSTER in launch.tool.scopes and (launch.link or lms.rules.family != "moodle"):
        claims[names.NRPS] = {
            "context_memberships_url": lms.roster_url(launch.course),
            "service_versions": ["2.0"],
        }
    return claims


def _resource_link(launch: Launch, link: ResourceLink) -> Json:
    claims = {
        LTI + "message_type": "LtiResourceLinkRequest",
        LTI + "resource_link": {"id": link.id, "title": link.title, "description": ""},
    }
    if launch.review_of:
        claims[LTI + "message_type"] = "LtiSubmissionReviewRequest"
        claims[LTI + "for_user"] = {"user_id": launch.review_of.id}
    return claims


def _deep_linking(lms: PracticeLMS, launch: Launch) -> Json:
    return_url = f"{lms.url}/lti/content-items?course={launch.course.id}&client={launch.tool.client_id}"
    return {
        LTI + "message_type": "LtiDeepLinkingRequest",
        names.DEEP_LINKING + "deep_linking_settings": {
            "deep_link_return_url": return_url,
            "accept_types": ["ltiResourceLink"],
            "accept_presentation_document_targets": ["iframe", "window"],
            "accept_multiple": launch.accept_multiple,
            "auto_create": False,
        },
    }
