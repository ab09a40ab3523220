"""The LMS's own API, which a teacher's token opens: Moodle's web services, or Canvas's REST API."""

from collections.abc import Callable
from datetime import datetime

from flask import Blueprint, abort, jsonify, redirect, request
from flask.typing import ResponseReturnValue

from lti_grader.demo.lms.platform import current_lms
from lti_grader.demo.lms.records import Cell, Course, Json, LineItem, SubmittedFile, User

blueprint = Blueprint("api", __name__)


@blueprint.before_request
def inject_errors() -> None:
    if status := current_lms().faults.injected_status():
        abort(status)


# Canvas


@blueprint.get("/api/v1/courses/<int:number>/<path:what>")
def canvas_list(number: int, what: str) -> ResponseReturnValue:
    lms = current_lms()
    if not _has_bearer_token():
        return {"errors": [{"message": "Invalid access token."}]}, 401
    course = lms.courses[lms.rules.new_id(number)]
    rows: list[Json]
    match what.split("/"):
        case ["sections"]:
            rows = [{"id": id, "name": name} for id, name in course.section_names.items()]
        case ["users"]:
            rows = [
                {"id": user.number, "name": user.name, "email": user.email}
                | {"enrollments": [{"course_section_id": course.enrolments[user.id].section}]}
                for user in course.students
            ]
        case ["assignments"]:
            rows = [_canvas_assignment(column) for column in course.columns.values()]
        case ["assignments", column_id, "submissions"]:
            rows = [_canvas_submission(course.columns[column_id], user) for user in course.students]
        case _:
            abort(404)
    # Two rows a page, whatever is asked for, so that a client's paging is always tried.
    page = lms.rules.page("api", rows, request.base_url, {**request.args, "per_page": "2"})
    return jsonify(page.items), {"Link": page.link_header or ""}


@blueprint.get("/files/<int:file_id>/download")
def canvas_file(file_id: int) -> ResponseReturnValue:
    """The address carries no verifier. With the token it leads to a signed one, on the file host."""
    lms = current_lms()
    if lms.faults.files_refused or not _has_bearer_token():
        return redirect("/sign-in")
    return redirect(f"{lms.files_url}/webservice/pluginfile.php/{file_id}")


def _has_bearer_token() -> bool:
    return request.headers.get("Authorization") == f"Bearer {current_lms().api_token}"


def _canvas_assignment(column: LineItem) -> Json:
    kind = "external_tool" if column.link_id else "online_upload" if column.takes_files else "none"
    return {
        "id": int(column.id),
        "name": column.label,
        "submission_types": [kind],
        "points_possible": column.maximum,
        "due_at": _iso(column.due_at),
        "published": column.published,
        "anonymize_students": column.anonymous,
        "lti_context_id": column.link_id or f"unlinked-{column.id}",
    }


def _canvas_submission(column: LineItem, user: User) -> Json:
    lms, cell = current_lms(), column.cells.get(user.id, Cell())
    return {
        "user_id": user.number,
        "score": column.grade(user),
        "posted_at": None if column.hidden else _iso(cell.modified),
        "submitted_at": _iso(cell.submitted_at),
        "attempt": cell.attempts or None,
        "group": {"id": cell.team},
        "cached_due_date": _iso(column.due_for(user)),
        "excused": cell.excused,
        "attachments": [
            {"display_name": file.name, "size": len(file.data), "url": f"{lms.url}/files/{file.id}/download"}
            for file in cell.files
        ],
    }


def _iso(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


# Moodle


@blueprint.post("/webservice/rest/server.php")
def moodle_call() -> ResponseReturnValue:
    lms, function = current_lms(), request.form["wsfunction"]
    if request.form["wstoken"] != lms.api_token:
        return {"exception": "moodle_exception", "errorcode": "invalidtoken"}
    if lms.faults.rest_forbidden:
        return {"exception": "webservice_access_exception", "errorcode": "accessexception"}
    if column_id := request.form.get("assignid") or request.form.get("assignmentids[0]"):
        course = next(course for course in lms.courses.values() if column_id in course.columns)
        return jsonify(ASSIGNMENT_FUNCTIONS[function](course, course.columns[column_id]))
    course_id = request.form.get("courseid") or request.form["courseids[0]"]
    return jsonify(COURSE_FUNCTIONS[function](lms.courses[course_id]))


@blueprint.route("/webservice/pluginfile.php/<int:file_id>", methods=["GET", "POST"])
def stored_file(file_id: int) -> ResponseReturnValue:
    lms = current_lms()
    if lms.faults.files_refused:
        return {"errorcode": "accessexception"}
    lms.downloads.append(request.form.get("token") or request.headers.get("Authorization"))
    return lms.files[file_id].data


def _enrolled_users(course: Course) -> list[Json]:
    return [
        {"id": one.user.number, "fullname": one.user.name, "email": one.user.email}
        | {
            "groups": [{"id": int(one.section), "name": course.section_names[one.section]}]
            if one.section
            else []
        }
        for one in course.enrolments.values()
    ]


def _grade_items(course: Course) -> Json:
    def item(column: LineItem, user: User) -> Json:
        module = "lti" if column.of_activity else "assign" if column.takes_files else None
        return {
            "id": int(column.id),
            "itemname": column.label,
            "itemtype": "mod" if module else "manual",
            "itemmodule": module,
            "iteminstance": int(column.id),
            "grademax": column.maximum,
            "graderaw": column.grade(user),
            "gradeishidden": column.hidden,
        }

    total = {"id": 1, "itemtype": "course", "itemname": None, "grademax": 100}
    return {
        "usergrades": [
            {
                "userid": user.number,
                "gradeitems": [total, *(item(one, user) for one in course.columns.values())],
            }
            for user in course.students
        ]
    }


def _assignments(course: Course) -> Json:
    assignments = [
        {"id": int(column.id), "name": column.label, "duedate": _seconds(column.due_at)}
        | {"blindmarking": column.anonymous, "teamsubmission": any(one.team for one in column.cells.values())}
        for column in course.columns.values()
        if column.takes_files
    ]
    return {"courses": [{"assignments": assignments}]}


def _submissions(course: Course, column: LineItem) -> Json:
    submissions = {
        cell.team or user_id: {
            "userid": 0 if cell.team else int(user_id),
            "groupid": cell.team or 0,
            "attemptnumber": cell.attempts - 1,
            "timemodified": _seconds(cell.submitted_at),
            "plugins": [{"type": "file", "fileareas": [{"files": list(map(_moodle_file, cell.files))}]}],
        }
        for user_id, cell in column.cells.items()
        if cell.files
    }
    return {"assignments": [{"submissions": list(submissions.values())}]}


def _moodle_file(file: SubmittedFile) -> Json:
    url = f"{current_lms().files_url}/webservice/pluginfile.php/{file.id}"
    return {"filepath": "/", "filename": file.name, "filesize": len(file.data), "fileurl": url}


def _participants(course: Course, column: LineItem) -> list[Json]:
    teams = ((user, column.cells.get(user.id, Cell()).team) for user in course.students)
    return [{"id": user.number} | ({"groupid": team} if team else {}) for user, team in teams]


def _participant(course: Course, column: LineItem) -> Json:
    """The due date has the user's or their group's override, but not an extension."""
    enrolment = course.enrolments.get(request.form["userid"])
    if enrolment is None or enrolment.suspended:
        return {"exception": "moodle_exception", "errorcode": "usernotincourse"}
    return {"duedate": _seconds(column.due_for(enrolment.user))}


def _user_flags(course: Course, column: LineItem) -> Json:
    flags = [
        {"userid": int(id), "extensionduedate": _seconds(one.extension)} for id, one in column.cells.items()
    ]
    return {"assignments": [{"userflags": flags}] if flags else []}


def _seconds(moment: datetime | None) -> int:
    return int(moment.timestamp()) if moment else 0


COURSE_FUNCTIONS: dict[str, Callable[[Course], object]] = {
    "core_enrol_get_enrolled_users": _enrolled_users,
    "gradereport_user_get_grade_items": _grade_items,
    "mod_assign_get_assignments": _assignments,
}
ASSIGNMENT_FUNCTIONS: dict[str, Callable[[Course, LineItem], object]] = {
    "mod_assign_get_submissions": _submissions,
    "mod_assign_get_user_flags": _user_flags,
    "mod_assign_get_participant": _participant,
    "mod_assign_list_participants": _participants,
}
