"""One Canvas course, through canvasapi."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from canvasapi.course import Course
from canvasapi.requester import Requester
from requests import PreparedRequest, Response
from requests.adapters import BaseAdapter
from urllib3.util import parse_url

from lti_grader.lti.native.asking import file_gone, foreign_host, send, token_refused
from lti_grader.lti.native.records import Item, Learner, Outcome, RemoteFile, only_one
from lti_grader.lti.platform import origin

PAGE = 100
MOST_REDIRECTS = 5


class _OneCourse(BaseAdapter):
    """Sends canvasapi's requests through our transport, and only those that read this course."""

    def __init__(self, prefix: str, token: str) -> None:
        super().__init__()
        self._prefix, self._token = prefix, token

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        url = request.url or ""
        if request.method != "GET" or not url.startswith(self._prefix):
            raise foreign_host(url.partition("?")[0])
        reply = send("GET", url, headers={"Authorization": f"Bearer {self._token}"})
        if reply.status in (401, 403) and not reply.throttled:
            raise token_refused()
        reply.checked().json()
        response = Response()
        response.status_code, response.url, response._content = reply.status, url, reply.body
        response.headers.update(reply.headers)
        return response

    def close(self) -> None:
        """The transport keeps its own connections."""


class CanvasCourse:
    def __init__(self, url: str, course_id: str, token: str, file_hosts: Sequence[str] = ()) -> None:
        self._origin, self._file_hosts = origin(url), file_hosts
        requester = Requester(self._origin, "")
        adapter = _OneCourse(f"{requester.base_url}courses/{course_id}/", token)
        for scheme in ("http://", "https://"):
            requester._session.mount(scheme, adapter)
        self._course = Course(requester, {"id": course_id})

    def learners(self) -> list[Learner]:
        sections = {section.id: section.name for section in self._course.get_sections(per_page=PAGE)}
        users = self._course.get_users(enrollment_type=["student"], include=["enrollments"], per_page=PAGE)
        return [
            Learner(
                str(user["id"]),
                user["name"],
                user.get("email") or "",
                user.get("sis_user_id") or "",
                only_one(
                    {sections.get(each["course_section_id"], "") for each in user.get("enrollments", [])}
                ),
            )
            for user in map(vars, users)
        ]

    def items(self) -> list[Item]:
        return [
            Item(
                key,
                found["name"],
                "online_upload" in found["submission_types"],
                maximum=found.get("points_possible") or None,
                opens_at=_moment(found.get("unlock_at")),
                due_at=_moment(found.get("due_at")),
            )
            for key, assignment in self._assignments.items()
            if (found := vars(assignment)).get("published", True) and not found.get("anonymize_students")
        ]

    def outcomes(self, item: Item) -> list[Outcome]:
        submissions = self._assignments[item.key].get_submissions(include=["group"], per_page=PAGE)
        return [_outcome(vars(submission), item) for submission in submissions]

    def download(self, file: RemoteFile) -> bytes:
        """A file's address carries its own permission, so the token is not sent with it."""
        url = file.url
        for _ in range(MOST_REDIRECTS if url else 0):
            self._check_host(url)
            reply = send("GET", url, headers={"Accept": "*/*"})
            if not 300 <= reply.status < 400:
                if reply.status in (404, 410):
                    break
                return reply.checked().body
            url = urljoin(url, reply.headers.get("Location", ""))
        raise file_gone()

    def _check_host(self, url: str) -> None:
        site = origin(url)
        host = f".{parse_url(site).host}"
        if site != self._origin and not any(host.endswith(f".{allowed}") for allowed in self._file_hosts):
            raise foreign_host(site)

    @cached_property
    def _assignments(self) -> dict[str, Any]:
        return {f"assignment-{each.id}": each for each in self._course.get_assignments(per_page=PAGE)}


def _outcome(submission: dict[str, Any], item: Item) -> Outcome:
    # Work on paper or in another tool is only ever graded. A zero there is usually for work never done.
    graded_only = not item.takes_files and submission.get("score") and not submission.get("missing")
    group = (submission.get("group") or {}).get("id")
    attachments = map(vars, submission.get("attachments") or [])
    return Outcome(
        str(submission["user_id"]),
        None if submission.get("excused") or submission.get("missing") else submission.get("score"),
        submission.get("posted_at") is not None,
        _moment(submission.get("submitted_at") or (submission.get("graded_at") if graded_only else None)),
        [RemoteFile(file["display_name"], file["size"], file["url"]) for file in attachments],
        submission.get("attempt"),
        str(group) if group else None,
        _moment(submission.get("cached_due_date")),
        bool(submission.get("excused")),
    )


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
