"""Canvas's rules, followed from its documentation and source."""

import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from urllib.parse import urlencode

from flask import Response, jsonify

from lti_grader.demo.lms.names import VOCABULARY
from lti_grader.demo.lms.records import Cell, Course, Json, Launch, LineItem, Refusal, Role, Tool
from lti_grader.demo.lms.rules import REQUIRED_SCORE_FIELDS, PlatformRules, ServicePage, is_number, parse_time

EXTENSION = "https://canvas.instructure.com/lti/submission"
COURSE_ROLES = {
    Role.TEACHER: [f"{VOCABULARY}membership#Instructor"],
    Role.ASSISTANT: [
        f"{VOCABULARY}membership#Instructor",
        f"{VOCABULARY}membership/Instructor#TeachingAssistant",
    ],
    Role.STUDENT: [f"{VOCABULARY}membership#Learner"],
    Role.TEST_STUDENT: [
        f"{VOCABULARY}membership#Learner",
        "http://purl.imsglobal.org/vocab/lti/system/person#TestUser",
    ],
    Role.OBSERVER: [f"{VOCABULARY}membership#Mentor"],
}
PAGE_SIZES = {"lineitems": 10, "results": 10, "members": 50}
MAX_PAGE_SIZE = 50
# The capital letters catch a client that changes the case of a page's URL.
BOOKMARK = "bookmark:Page"


class Canvas(PlatformRules):
    family = "canvas"
    launch_lifetime = 3600
    launches_once = False
    tool_token_max_age = 300
    required_key_fields = ("kid", "alg", "use")
    foreign_column_status = 412
    dates_edits = False

    def new_id(self, number: int) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))

    def service_path(self, course: Course) -> str:
        return f"/api/lti/courses/{course.number}"

    def stored_name(self, name: str, earlier_uploads: int) -> str:
        stem, dot, suffix = name.partition(".")
        addition = earlier_uploads if earlier_uploads < 8 else uuid.uuid4()
        return f"{stem}-{addition}{dot}{suffix}" if addition else name

    def service_query(self, tool: Tool) -> str:
        return ""

    def launch_roles(self, role: Role) -> list[str]:
        # Institution roles come along in every course. Here everybody also teaches somewhere else.
        institution = [f"{VOCABULARY}institution/person#{name}" for name in ("Instructor", "Student")]
        return [*institution, *COURSE_ROLES[role], f"{VOCABULARY}system/person#User"]

    def roster_roles(self, role: Role) -> list[str]:
        return COURSE_ROLES[role]

    def variables(self, launch: Launch) -> dict[str, str]:
        enrolment = launch.course.enrolments.get(launch.user.id)
        return {
            "$Canvas.user.id": str(launch.user.number),
            "$Canvas.user.loginId": launch.user.username,
            "$Canvas.course.sectionIds": enrolment.section if enrolment else "",
            "$Canvas.course.sectionRestricted": str(bool(enrolment and enrolment.limited_to_section)).lower(),
            "$Person.address.timezone": "Etc/UTC",
        } | _due_dates(launch)

    def check_content_items(self, items: list[Json]) -> None:
        if any(not isinstance(value, str) for item in items for value in item.get("custom", {}).values()):
            raise Refusal(400, "Custom values must be strings")

    def page(self, kind: str, items: list[Json], url: str, query: Mapping[str, str]) -> ServicePage:
        size = min(int(query.get("limit") or query.get("per_page") or PAGE_SIZES[kind]), MAX_PAGE_SIZE)
        bookmark = query.get("page", f"{BOOKMARK}0")
        if not bookmark.startswith(BOOKMARK):
            raise Refusal(400, "Invalid page")
        start = int(bookmark.removeprefix(BOOKMARK))
        links = [f'<{url}?{urlencode({**query, "page": bookmark})}>; rel="current"']
        if start + size < len(items):
            links.append(f'<{url}?{urlencode({**query, "page": f"{BOOKMARK}{start + size}"})}>; rel="next"')
        return ServicePage(items[start : start + size], ",".join(links))

    def post_score(self, course: Course, column: LineItem, score: Json, now: datetime) -> None:
        if course.concluded:
            raise Refusal(422, "This course has concluded. AGS requests will no longer be accepted.")
        if missing := [name for name in REQUIRED_SCORE_FIELDS if not score.get(name)]:
            raise Refusal(400, f"{missing[0]} is missing")
        enrolment = course.enrolments.get(score["userId"])
        if not enrolment or not enrolment.gradable or enrolment.suspended:
            raise Refusal(422, "User not found in course or is not a student")
        if not column.published:
            raise Refusal(422, "This assignment is still unpublished")

        cell = column.cells.get(enrolment.user.id, Cell())
        stamp = parse_time(score["timestamp"])
        if stamp is None or (cell.modified and cell.modified > stamp):
            raise Refusal(400, f"Provided timestamp of {score['timestamp']} before last updated timestamp")
        given, maximum = score.get("scoreGiven"), score.get("scoreMaximum")
        clears = given is None or score["gradingProgress"] not in ("FullyGraded", "PendingManual")
        if not clears and not (is_number(given) and is_number(maximum)):
            raise Refusal(422, "ScoreMaximum not supplied when ScoreGiven present.")
        if not clears and (score["scoreGiven"] < 0 or score["scoreMaximum"] <= 0):
            raise Refusal(422, "ScoreGiven must be greater than or equal to 0")

        extension = score.get(EXTENSION, {})
        submitted_at = parse_time(
            score.get("submission", {}).get("submittedAt") or extension.get("submitted_at")
        )
        if submitted_at and submitted_at > now + timedelta(minutes=1):
            raise Refusal(400, f"Provided submitted_at timestamp of {submitted_at} in the future")
        if extension.get("new_submission", extension.get("submission_type") != "none"):
            if column.attempt_limit is not None and cell.attempts >= column.attempt_limit:
                raise Refusal(422, "The maximum number of allowed attempts has been reached")
            cell.attempts += 1
            cell.submitted_at = submitted_at or now

        column.cells[enrolment.user.id] = cell
        cell.modified, cell.comment = stamp, score.get("comment") or ""
        yields = extension.get("prioritize_non_tool_grade") and cell.score is not None and not clears
        if not (extension.get("preserve_score") or yields):
            cell.score = None if clears else score["scoreGiven"] / score["scoreMaximum"] * column.maximum
            cell.posted_maximum, cell.by_teacher = maximum, False
            cell.excused = cell.excused and clears

    def result(self, column: LineItem, cell: Cell) -> Json:
        if cell.score is None:
            return {}
        # Results keep the scale that the tool posted on, and carry no time.
        maximum = cell.posted_maximum or column.maximum
        fields: Json = {"resultScore": cell.score / column.maximum * maximum, "resultMaximum": maximum}
        return fields | {"comment": cell.comment} if cell.comment else fields

    def refusal(self, refusal: Refusal) -> Response:
        response = jsonify(errors={"type": "error", "message": refusal.reason})
        response.status_code = refusal.status
        return response


def _due_dates(launch: Launch) -> dict[str, str]:
    """Every student's date, and the one of whoever launches. A teacher's is the latest."""
    if not (launch.link and launch.link.columns):
        return {}
    column, students = launch.link.columns[0], launch.course.students
    dates = dict.fromkeys(column.due_for(student) for student in students)
    values = {"$Canvas.assignment.allDueAts.iso8601": ",".join(at.isoformat() if at else "" for at in dates)}
    own = [column.due_for(launch.user)] if launch.user in students else [column.due_at, *dates]
    if all(own):
        values["$Canvas.assignment.dueAt.iso8601"] = max(filter(None, own)).isoformat()
    return values
