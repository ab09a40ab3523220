"""One Moodle course, through its REST web services."""

import html
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from lti_grader.lti import transport
from lti_grader.lti.failures import Gone, Misconfigured
from lti_grader.lti.gradebook import LineItem
from lti_grader.lti.native.asking import file_gone, foreign_host, send, token_refused
from lti_grader.lti.native.records import Item, ItemResult, Learner, RemoteFile, only_one
from lti_grader.lti.platform import origin
from lti_grader.messages import msg

TOKEN_ERRORS = ("invalidtoken", "nopermissions", "requireloginerror", "nopermissiontoviewgrades")


class MoodleCourse:
    def __init__(self, url: str, course_id: str, token: str) -> None:
        self._url, self._course_id, self._token = url.rstrip("/"), course_id, token

    def learners(self) -> list[Learner]:
        """The course's students.

        The gradebook lists the students alone. The enrolments add their addresses and groups.
        """
        students = {user["userid"] for user in self._grades}
        return [
            Learner(
                str(user["id"]),
                html.unescape(user["fullname"]),
                user.get("email") or "",
                user.get("idnumber") or "",
                only_one([html.unescape(group["name"]) for group in user.get("groups", [])]),
                [str(group["id"]) for group in user["groups"]] if "groups" in user else None,
            )
            for user in self._enrolled
            if user["id"] in students
        ]

    def group_names(self) -> dict[str, str]:
        groups = (group for user in self._enrolled for group in user.get("groups", []))
        return {str(group["id"]): html.unescape(group["name"]) for group in groups}

    def items(self) -> list[Item]:
        columns = {_key(column): column for user in self._grades for column in user["gradeitems"]}
        items = []
        for key, assignment in self._assignments.items():
            column = columns.pop(key, {})
            if not assignment.get("blindmarking") or assignment.get("revealidentities"):
                dates = (
                    _moment(assignment.get("allowsubmissionsfromdate")),
                    _moment(assignment.get("duedate")),
                )
                items.append(Item(key, html.unescape(assignment["name"]), True, *_scale(column), *dates))
        return items + [
            Item(key, html.unescape(column["itemname"] or key), False, *_scale(column))
            for key, column in columns.items()
            if column["itemtype"] in ("mod", "manual")
        ]

    def item_of(self, column: LineItem, items: Collection[Item]) -> Item | None:
        """The grade item behind a line item, whose address holds its id."""
        found = re.search(r"/lineitems/(\d+)/", column.url)
        return next((item for item in items if found and item.key == f"item-{found[1]}"), None)

    def outcomes(self, item: Item) -> list[ItemResult]:
        outcomes = {
            user["userid"]: ItemResult(
                str(user["userid"]),
                column.get("graderaw"),
                not (column.get("gradeishidden") or column.get("gradehiddenbydate")),
                None if item.takes_files else _done_at(column),
            )
            for user in self._grades
            for column in user["gradeitems"]
            if _key(column) == item.key
        }
        if item.takes_files:
            for user, submission in self._submissions(self._assignments[item.key]):
                outcomes[user] = outcomes.get(user, ItemResult(str(user)))._replace(
                    submitted_at=_moment(submission["timemodified"]),
                    files=_files(submission),
                    tries=submission["attemptnumber"] + 1,
                    group=str(submission["groupid"]) if submission["groupid"] else None,
                )
            for user, due_at in self._own_due_dates(item, outcomes).items():
                outcomes[user] = outcomes.get(user, ItemResult(str(user)))._replace(due_at=due_at)
        return list(outcomes.values())

    def download(self, file: RemoteFile) -> bytes:
        if not file.url.startswith(f"{self._url}/webservice/pluginfile.php"):
            raise foreign_host(origin(file.url))
        reply = self._post(file.url, {"token": self._token})
        if len(reply.body) == file.size:
            return reply.body
        # Moodle reports a failure as JSON with status 200.
        if b'"accessexception"' in reply.body[:2000]:
            raise Misconfigured(
                msg("In Moodle, tick “Can download files” for the service that this token is for.")
            )
        raise file_gone()

    @cached_property
    def _enrolled(self) -> list[Any]:
        fields = {"options[0][name]": "userfields", "options[0][value]": "id,fullname,email,idnumber,groups"}
        return self._call("core_enrol_get_enrolled_users", {"courseid": self._course_id, **fields})

    @cached_property
    def _grades(self) -> list[Any]:
        return self._call("gradereport_user_get_grade_items", {"courseid": self._course_id})["usergrades"]

    @cached_property
    def _assignments(self) -> dict[str, Any]:
        reply = self._call("mod_assign_get_assignments", {"courseids[0]": self._course_id})
        if not reply["courses"]:
            raise token_refused()
        return {f"assign-{each['id']}": each for each in reply["courses"][0]["assignments"]}

    def _submissions(self, assignment: Any) -> list[tuple[int, Any]]:
        """Each student's latest, leaving out drafts."""
        wanted = {"assignmentids[0]": assignment["id"], "status": "submitted"}
        found = self._call("mod_assign_get_submissions", wanted)["assignments"]
        submissions = [submission for each in found for submission in each["submissions"]]
        if not assignment.get("teamsubmission"):
            return [(submission["userid"], submission) for submission in submissions]
        # A team's files hang on a submission with no user. Students in no group form group 0.
        teams = {each["groupid"]: each for each in submissions if not each["userid"]}
        who = {"assignid": assignment["id"], "groupid": 0, "filter": "", "onlyids": 1}
        return [
            (participant["id"], teams[participant.get("groupid", 0)])
            for participant in self._call("mod_assign_list_participants", who)
            if participant.get("groupid", 0) in teams
        ]

    def _own_due_dates(self, item: Item, outcomes: Mapping[int, ItemResult]) -> dict[int, datetime | None]:
        """Extensions, and the user or group overrides of those whose work would otherwise be late."""
        assignment_id = self._assignments[item.key]["id"]
        found = self._call("mod_assign_get_user_flags", {"assignmentids[0]": assignment_id})["assignments"]
        flags = (flag for each in found for flag in each["userflags"] if flag["extensionduedate"])
        dates = {flag["userid"]: _moment(flag["extensionduedate"]) for flag in flags}
        # Moodle shows an override for one user at a time.
        for user in outcomes.keys() - dates.keys():
            if item.due_at and (at := outcomes[user].submitted_at) and at > item.due_at:
                who = {"assignid": assignment_id, "userid": user}
                with suppress(Gone):
                    dates[user] = _moment(self._call("mod_assign_get_participant", who)["duedate"])
        return dates

    def _call(self, function: str, arguments: dict[str, Any]) -> Any:
        fields = {"wstoken": self._token, "wsfunction": function, "moodlewsrestformat": "json", **arguments}
        answer = self._post(f"{self._url}/webservice/rest/server.php", fields).json()
        if not isinstance(answer, dict) or "exception" not in answer:
            return answer
        if answer.get("errorcode") in TOKEN_ERRORS:
            raise token_refused()
        if answer.get("errorcode") == "usernotincourse":
            raise Gone(msg("This student does not take part in the assignment."))
        raise Misconfigured(
            msg(
                "Moodle refused %(function)s (%(code)s). Check that the token is in date, that its service "
                "has this function, and that its owner has the capability webservice/rest:use.",
                function=function,
                code=str(answer.get("errorcode"))[:60],
            )
        )

    def _post(self, url: str, fields: dict[str, Any]) -> transport.Reply:
        """The token goes in the body, which keeps it out of access logs."""
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        reply = send("POST", url, headers=headers, body=urlencode(fields))
        if reply.status == 403:
            raise Misconfigured(
                msg("Moodle's web services are off. Its administrator must enable them, with REST.")
            )
        return reply.checked()


def _key(column: Any) -> str:
    is_assignment = column.get("itemmodule") == "assign" and not column.get("itemnumber")
    return f"assign-{column['iteminstance']}" if is_assignment else f"item-{column['id']}"


def _scale(column: Any) -> tuple[float, float | None]:
    return float(column.get("grademin") or 0), float(column.get("grademax") or 0) or None


def _done_at(column: Any) -> datetime | None:
    if column.get("graderaw") is None:
        return None
    return _moment(column.get("gradedatesubmitted") or column.get("gradedategraded"))


def _moment(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def _files(submission: Any) -> list[RemoteFile]:
    return [
        RemoteFile(file["filepath"] + file["filename"], file["filesize"], file["fileurl"])
        for plugin in submission.get("plugins", [])
        if plugin["type"] == "file"
        for area in plugin.get("fileareas", [])
        for file in area.get("files", [])
    ]
