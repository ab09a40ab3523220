"""Moodle's rules, as seen on Moodle 5.1."""

import math
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import urlencode

from flask import Response, jsonify

from lti_grader.demo.lms.names import VOCABULARY
from lti_grader.demo.lms.records import Cell, Course, Json, Launch, LineItem, Refusal, Role, Tool
from lti_grader.demo.lms.rules import REQUIRED_SCORE_FIELDS, PlatformRules, ServicePage, is_number, parse_time

DECIMALS = 5


class Moodle(PlatformRules):
    family = "moodle"
    launch_lifetime = 60
    launches_once = True
    tool_token_max_age = math.inf
    required_key_fields = ("kid",)
    foreign_column_status = 403
    dates_edits = True

    def new_id(self, number: int) -> str:
        return str(number)

    def service_query(self, tool: Tool) -> str:
        return f"?type_id={tool.deployment_id}"

    def launch_roles(self, role: Role) -> list[str]:
        name = "Instructor" if role in (Role.TEACHER, Role.ASSISTANT) else "Learner"
        return [f"{VOCABULARY}membership#{name}"]

    def roster_roles(self, role: Role) -> list[str]:
        return ["Instructor" if role is Role.TEACHER else "Learner"]

    def variables(self, launch: Launch) -> dict[str, str]:
        enrolment = launch.course.enrolments.get(launch.user.id)
        return {
            "$Moodle.Person.userGroupIds": enrolment.section if enrolment else "",
            # Moodle's code for "the server's time zone".
            "$Person.address.timezone": "99",
        }

    def custom_claim(self, custom: dict[str, str]) -> dict[str, str]:
        return {name.lower(): value for name, value in custom.items()} | custom

    def check_content_items(self, items: list[Json]) -> None:
        # A single item fills in the activity's form, whose maximum grade is a whole number up to 100.
        if len(items) == 1 and items[0].get("lineItem"):
            maximum = items[0]["lineItem"].get("scoreMaximum")
            if not isinstance(maximum, int) or not 1 <= maximum <= 100:
                raise Refusal(400, "The maximum grade must be an integer from 1 to 100")

    def page(self, kind: str, items: list[Json], url: str, query: Mapping[str, str]) -> ServicePage:
        if "limit" not in query:
            return ServicePage(items, None)
        if kind == "results":
            raise Refusal(500, "Internal Server Error")
        start = int(query.get("from", 0))
        end = start + int(query["limit"])
        if end >= len(items):
            return ServicePage(items[start:], None)
        following = f"{url}?{urlencode({**query, 'from': end})}"
        if kind == "members":
            return ServicePage(items[start:end], f'<{following}>; rel="next"')
        garbled = f"<{following.replace('&', '&amp;')}>; rel=“next”"
        return ServicePage(items[start:end], garbled.encode().decode("latin-1"))

    def post_score(self, course: Course, column: LineItem, score: Json, now: datetime) -> None:
        stamp = parse_time(score.get("timestamp"))
        enrolment = course.enrolments.get(str(score.get("userId")))
        given, maximum = score.get("scoreGiven"), score.get("scoreMaximum")
        if (
            stamp is None
            or any(score.get(name) is None for name in REQUIRED_SCORE_FIELDS)
            or (given is not None and not (is_number(given) and is_number(maximum) and maximum))
            or not (enrolment and enrolment.gradable)
        ):
            raise Refusal(400, "Incorrect score received")

        stamp = stamp.replace(microsecond=0)
        cell = column.cells.get(enrolment.user.id, Cell())
        if cell.modified and cell.modified.replace(microsecond=0) >= stamp:
            raise Refusal(
                409,
                f"Refusing score with an earlier timestamp for item {column.id} and user {enrolment.user.id}",
            )
        if column.locked:
            raise Refusal(500, "Internal Server Error")
        if cell.by_teacher and column.of_activity:
            return

        value = None
        if given is not None and score["gradingProgress"] == "FullyGraded":
            value = round(min(max(given / score["scoreMaximum"], 0), 1) * column.maximum, DECIMALS)
        comment = score.get("comment") or ""
        if column.of_activity and value is None and not comment:
            column.cells.pop(enrolment.user.id, None)
        elif column.of_activity or (value, comment) != (cell.score, cell.comment) or not cell.modified:
            column.cells[enrolment.user.id] = Cell(value, comment, stamp)

    def result(self, column: LineItem, cell: Cell) -> Json:
        if cell.score is None or cell.modified is None:
            return {}
        fields = {
            "resultScore": cell.score,
            "resultMaximum": column.maximum,
            "timestamp": cell.modified.isoformat(timespec="seconds"),
        }
        return fields | {"comment": cell.comment} if cell.comment else fields

    def refusal(self, refusal: Refusal) -> Response:
        # The cause is in the status line. A refused score has no more than an empty list as its body.
        explained = refusal.status in (401, 403, 404)
        response = jsonify({"status": refusal.status, "reason": refusal.reason} if explained else [])
        response.status = f"{refusal.status} {refusal.reason}"
        return response
