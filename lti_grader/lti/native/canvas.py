"""One Canvas course, through its REST API."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urljoin, urlsplit

from lti_grader.lti.connector import MAX_PAGES
from lti_grader.lti.failures import Misconfigured, Unavailable
from lti_grader.lti.gradebook import LineItem
from lti_grader.lti.native.asking import file_gone, foreign_host, send, token_refused
from lti_grader.lti.native.records import Item, ItemResult, Learner, RemoteFile, only_one
from lti_grader.lti.platform import origin
from lti_grader.lti.records import moment, parse
from lti_grader.lti.transport import Reply
from lti_grader.messages import msg

PAGE = 100
MOST_REDIRECTS = 5


class CanvasCourse:
    def __init__(self, url: str, course_id: str, token: str, file_hosts: Sequence[str] = ()) -> None:
        self._origin, self._token, self._file_hosts = origin(url), token, file_hosts
        self._course_url = f"{self._origin}/api/v1/courses/{course_id}/"

    def learners(self) -> list[Learner]:
        sections = {section["id"]: section["name"] for section in self._list("sections")}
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
            for user in self._list("users", "enrollment_type[]=student&include[]=enrollments")
        ]

    def group_names(self) -> dict[str, str]:
        """No names, since Canvas's launches name the sections."""
        return {}

    def items(self) -> list[Item]:
        return [
            Item(
                key,
                found["name"],
                "online_upload" in found["submission_types"],
                maximum=found.get("points_possible") or None,
                opens_at=moment(found.get("unlock_at")),
                due_at=moment(found.get("due_at")),
                link_id=found.get("lti_context_id") or "",
            )
            for key, found in self._assignments.items()
            if found.get("published", True) and not found.get("anonymize_students")
        ]

    def item_of(self, column: LineItem, items: Collection[Item]) -> Item | None:
        """The Canvas assignment behind a line item.

        A line item with no activity has an assignment that takes no files, and shares its name.
        """
        if column.resource_link_id:
            return next((item for item in items if item.link_id == column.resource_link_id), None)
        return next((item for item in items if item.title == column.label and not item.takes_files), None)

    def outcomes(self, item: Item) -> list[ItemResult]:
        submissions = self._list(
            f"assignments/{self._assignments[item.key]['id']}/submissions", "include[]=group"
        )
        return [_outcome(submission, item) for submission in submissions]

    def download(self, file: RemoteFile) -> bytes:
        url = file.url
        for _ in range(MOST_REDIRECTS if url else 0):
            reply = self._get(url, "*/*")
            if reply.status in (404, 410):
                break
            if not 300 <= reply.status < 400:
                return _whole(file, reply.checked())
            url = urljoin(url, reply.headers.get("Location", ""))
        raise file_gone()

    @cached_property
    def _assignments(self) -> dict[str, Any]:
        # By default the dates are those that apply to the token's owner, which may be a section's.
        found = self._list("assignments", "override_assignment_dates=false")
        return {f"assignment-{each['id']}": each for each in found}

    def _list(self, path: str, query: str = "") -> list[dict[str, Any]]:
        """Every page of one of the course's lists."""
        url, rows = f"{self._course_url}{path}?per_page={PAGE}&{query}", []
        for _ in range(MAX_PAGES):
            if not url.startswith(self._course_url):
                raise foreign_host(url.partition("?")[0])
            reply = self._get(url, "application/json").checked()
            rows += parse(list[dict[str, Any]], reply.json())
            if reply.next_url is None:
                return rows
            url = reply.next_url
        raise Unavailable(msg("%(site)s sent pages without end.", site=self._origin))

    def _get(self, url: str, accept: str) -> Reply:
        """The token goes to Canvas's own origin alone. Its file hosts get an address that is signed."""
        site = origin(url)
        if site != self._origin:
            host = f".{urlsplit(site).hostname}"
            if not any(host.endswith(f".{allowed}") for allowed in self._file_hosts):
                raise foreign_host(site)
            return send("GET", url, headers={"Accept": accept})
        reply = send("GET", url, headers={"Accept": accept, "Authorization": f"Bearer {self._token}"})
        if reply.status in (401, 403) and not reply.throttled:
            raise token_refused()
        return reply


def _whole(file: RemoteFile, reply: Reply) -> bytes:
    """Canvas's sign-in page answers 200 too, so only the size shows that this is the file."""
    if len(reply.body) != file.size:
        raise Misconfigured(
            msg(
                "Canvas sent something else in place of %(file)s, as it does when a token may not download "
                "files. Enter a new token.",
                file=file.path,
            )
        )
    return reply.body


def _outcome(submission: dict[str, Any], item: Item) -> ItemResult:
    # Work on paper or in another tool is only ever graded. A zero there is usually for work never done.
    graded_only = not item.takes_files and submission.get("score") and not submission.get("missing")
    group = (submission.get("group") or {}).get("id")
    attachments = submission.get("attachments") or []
    return ItemResult(
        str(submission["user_id"]),
        None if submission.get("excused") or submission.get("missing") else submission.get("score"),
        submission.get("posted_at") is not None,
        moment(submission.get("submitted_at") or (submission.get("graded_at") if graded_only else None)),
        [RemoteFile(file["display_name"], file["size"], file["url"]) for file in attachments],
        submission.get("attempt"),
        str(group) if group else None,
        moment(submission.get("cached_due_date")),
        bool(submission.get("excused")),
    )
