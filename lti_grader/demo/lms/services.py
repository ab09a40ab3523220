"""The grade service (AGS) and the roster service (NRPS), behind the fault switches."""

import json
import time
from typing import Any, NoReturn

from flask import Blueprint, Response, g, redirect, request
from flask.typing import ResponseReturnValue

from lti_grader.demo.lms import names
from lti_grader.demo.lms.claims import custom_parameters, personal_data
from lti_grader.demo.lms.platform import current_lms
from lti_grader.demo.lms.records import Course, Json, Launch, LineItem, Refusal, Tool
from lti_grader.demo.lms.rules import is_number, parse_time

blueprint = Blueprint("services", __name__, url_prefix="/services/<course_id>")

LINE_ITEM = "application/vnd.ims.lis.v2.lineitem+json"
LINE_ITEMS = "application/vnd.ims.lis.v2.lineitemcontainer+json"
RESULTS = "application/vnd.ims.lis.v2.resultcontainer+json"
SCORE = "application/vnd.ims.lis.v1.score+json"
MEMBERS = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"


@blueprint.url_value_preprocessor
def find_course(endpoint: str | None, values: Json | None) -> None:
    """Load the course that the address names.

    Canvas's addresses name a course by its own number, not by its LTI id.
    """
    if values and "number" in values:
        values["course_id"] = current_lms().rules.new_id(values.pop("number"))


@blueprint.before_request
def inject_faults() -> ResponseReturnValue | None:
    lms = current_lms()
    faults = lms.faults
    # The body is read first, so that a client that stalls never holds the lock.
    request.get_data()
    time.sleep(faults.latency)
    if (request.view_args or {})["course_id"] == faults.hanging_course:
        faults.hanging.set()
        faults.hang_over.wait(120)
    g.locked = lms.lock.acquire()
    if faults.redirect:
        return redirect("/sign-in")
    if faults.throttles():
        return _injected(faults.rate_limit_status, "403 Forbidden (Rate Limit Exceeded)")
    if status := faults.injected_status():
        return _injected(status, "The site is unavailable.")
    return None


@blueprint.after_request
def lose_reply(response: Response) -> Response:
    if request.method != "GET" and response.status_code < 300 and current_lms().faults.loses_reply():
        return _injected(502, "Bad gateway")
    return response


@blueprint.teardown_request
def unlock(error: BaseException | None) -> None:
    if g.pop("locked", False):
        current_lms().lock.release()


@blueprint.errorhandler(Refusal)
def refuse(refusal: Refusal) -> Response:
    return current_lms().rules.refusal(refusal)


@blueprint.get("/lineitems")
def list_columns(course_id: str) -> Response:
    course, tool = _admit(course_id, names.MANAGE_COLUMNS, names.READ_COLUMNS)
    filters = {"tag": "tag", "resource_id": "resourceId", "resource_link_id": "resourceLinkId"}
    wanted = {field: request.args[name] for name, field in filters.items() if name in request.args}
    items = [_line_item(course, column) for column in course.columns.values() if column.tool is tool]
    matching = [item for item in items if all(item.get(field) == value for field, value in wanted.items())]
    page = current_lms().rules.page("lineitems", matching, request.base_url, request.args)
    return _reply(page.items, LINE_ITEMS, link=page.link_header)


@blueprint.post("/lineitems")
def create_column(course_id: str) -> Response:
    course, tool = _admit(course_id, names.MANAGE_COLUMNS)
    item = _line_item_sent()
    link_id = item.get("resourceLinkId")
    if link_id is not None and link_id not in course.links:
        raise Refusal(404, "The resource link does not exist")
    column = current_lms().add_column(course, tool, item["label"], item["scoreMaximum"])
    column.tag, column.resource_id, column.link_id = item.get("tag", ""), item.get("resourceId", ""), link_id
    column.review = item.get("submissionReview")
    return _reply(_line_item(course, column), LINE_ITEM, 201)


@blueprint.get("/lineitems/<column_id>/lineitem")
def show_column(course_id: str, column_id: str) -> Response:
    course, column = _column(course_id, column_id, names.MANAGE_COLUMNS, names.READ_COLUMNS)
    return _reply(_line_item(course, column), LINE_ITEM)


@blueprint.put("/lineitems/<column_id>/lineitem")
def update_column(course_id: str, column_id: str) -> Response:
    course, column = _column(course_id, column_id, names.MANAGE_COLUMNS)
    item = _line_item_sent()
    scale, on_moodle = item["scoreMaximum"] / column.maximum, current_lms().rules.family == "moodle"
    for cell in column.cells.values():
        # Moodle rescales a cleared cell as if it held a zero.
        if cell.score is not None or (on_moodle and scale != 1):
            cell.score = (cell.score or 0) * scale
    column.label, column.maximum = item["label"], item["scoreMaximum"]
    column.tag, column.resource_id = item.get("tag", ""), item.get("resourceId", "")
    if current_lms().rules.family == "canvas" and "endDateTime" in item:
        column.due_at = parse_time(item["endDateTime"])
    return _reply(_line_item(course, column), LINE_ITEM)


@blueprint.delete("/lineitems/<column_id>/lineitem")
def delete_column(course_id: str, column_id: str) -> Response:
    current_lms().delete_column(*_column(course_id, column_id, names.MANAGE_COLUMNS))
    return Response(status=204)


@blueprint.post("/lineitems/<column_id>/lineitem/scores")
def post_score(course_id: str, column_id: str) -> Response:
    lms = current_lms()
    course, column = _column(course_id, column_id, names.POST_SCORES)
    score = _body(SCORE)
    lms.scores.append(score)
    lms.rules.post_score(course, column, score, lms.now())
    return Response(content_type=SCORE)


@blueprint.get("/lineitems/<column_id>/lineitem/results")
def list_results(course_id: str, column_id: str) -> Response:
    lms = current_lms()
    course, column = _column(course_id, column_id, names.READ_RESULTS)
    url = lms.column_url(course, column)
    results = [
        {"id": f"{request.base_url}?user_id={user_id}", "scoreOf": url, "userId": user_id}
        | lms.rules.result(column, cell)
        for user_id, cell in column.cells.items()
        if request.args.get("user_id", user_id) == user_id
    ]
    page = lms.rules.page("results", results, request.base_url, request.args)
    return _reply(page.items, RESULTS, link=page.link_header)


@blueprint.get("/memberships")
def list_members(course_id: str) -> Response:
    lms = current_lms()
    course, tool = _admit(course_id, names.READ_ROSTER)
    on_canvas, link = lms.rules.family == "canvas", course.links.get(request.args.get("rlid", ""))
    if "rlid" in request.args and link is None:
        raise Refusal(400 if on_canvas else 404, "Requested ResourceLink was not found")
    members = []
    for enrolment in course.enrolments.values():
        # Canvas lists those whom an activity is assigned to, and Moodle those who can open it now.
        # One with no restriction lists everyone, even while it is hidden.
        listed = (
            link is None
            or link.assigned_to is None
            or (link.is_assigned_to if on_canvas else link.opens_for)(enrolment)
        )
        if enrolment.suspended or not listed:
            continue
        user = enrolment.user
        member: Json = {
            "status": "Active",
            "user_id": user.id,
            "roles": lms.rules.roster_roles(enrolment.role),
        }
        if tool.shares_names:
            member |= personal_data(user)
            if user.has_sis_id:
                member["lis_person_sourcedid"] = user.username
            if lms.rules.family == "moodle":
                member["ext_user_username"] = user.username
        if link:
            message: Json = {names.LTI + "message_type": "LtiResourceLinkRequest"}
            if on_canvas:
                message[names.LTI + "custom"] = custom_parameters(lms, Launch(user, course, tool, link))
            member["message"] = [message]
        members.append(member)
    page = lms.rules.page("members", members, request.base_url, request.args)
    body = {"id": request.url, "context": {"id": course.id, "title": course.title}, "members": page.items}
    return _reply(body, MEMBERS, link=page.link_header)


def _admit(course_id: str, *any_of: str) -> tuple[Course, Tool]:
    lms = current_lms()
    grant = lms.grants.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
    if grant is None or grant.expires <= lms.now() or grant.scopes.isdisjoint(any_of):
        raise Refusal(401, "Unauthorized")
    if course_id not in lms.courses:
        raise Refusal(404, "Not Found: Course doesn't exist")
    return lms.courses[course_id], grant.tool


def _column(course_id: str, column_id: str, *any_of: str) -> tuple[Course, LineItem]:
    course, tool = _admit(course_id, *any_of)
    column = course.columns.get(column_id)
    if column is None:
        raise Refusal(404, "Not Found: Grade item doesn't exist")
    if column.tool is not tool:
        raise Refusal(current_lms().rules.foreign_column_status, "The line item belongs to another tool")
    return course, column


def _line_item(course: Course, column: LineItem) -> Json:
    item = {
        "id": current_lms().column_url(course, column),
        "label": column.label,
        "scoreMaximum": column.maximum,
        "tag": column.tag,
        "resourceId": column.resource_id,
        "resourceLinkId": column.link_id,
        "submissionReview": column.review,
        "endDateTime": column.due_at and column.due_at.isoformat(),
    }
    return {name: value for name, value in item.items() if value is not None}


def _line_item_sent() -> Json:
    item = _body(LINE_ITEM)
    if not item.get("label") or not is_number(item.get("scoreMaximum")) or item["scoreMaximum"] <= 0:
        raise Refusal(400, "A line item needs a label and a positive scoreMaximum")
    return item


def _body(media_type: str) -> Json:
    def not_json(constant: str) -> NoReturn:
        raise ValueError(constant)

    try:
        body = json.loads(request.get_data(), parse_constant=not_json)
    except ValueError:
        body = None
    if request.mimetype != media_type or not isinstance(body, dict):
        raise Refusal(400, f"Expected {media_type}")
    return body


def _reply(body: Any, media_type: str, status: int = 200, link: str | None = None) -> Response:
    text = json.dumps(body) + " " * current_lms().faults.padding
    return Response(text, status, {"Link": link} if link else None, content_type=media_type)


def _injected(status: int, text: str) -> Response:
    retry_after = current_lms().faults.retry_after
    return Response(text, status, {"Retry-After": retry_after} if retry_after else None)
