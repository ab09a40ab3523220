"""The practice LMS's state, and what its administrator and teachers can do to it."""

import itertools
import secrets
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from flask import current_app

from lti_grader.demo.lms.canvas import Canvas
from lti_grader.demo.lms.faults import Faults
from lti_grader.demo.lms.keys import SigningKey, ToolKeys
from lti_grader.demo.lms.moodle import Moodle
from lti_grader.demo.lms.records import (
    AccessToken,
    AutoPostForm,
    Cell,
    Course,
    Enrolment,
    Exchange,
    Json,
    Launch,
    LineItem,
    ResourceLink,
    Role,
    SubmittedFile,
    Tool,
    User,
)
from lti_grader.demo.lms.rules import PlatformRules


class PracticeLMS:
    """One LMS site. Start it with :func:`lti_grader.demo.lms.running`."""

    def __init__(self, url: str, flavour: str = "moodle") -> None:
        self.url = url
        self.issuer = url
        self.rules: PlatformRules = Canvas() if flavour == "canvas" else Moodle()
        self.faults = Faults()
        self.keys = [SigningKey()]
        self.tool_keys = ToolKeys(self.rules.required_key_fields)
        self.tools: dict[str, Tool] = {}
        self.users: dict[str, User] = {}
        self.courses: dict[str, Course] = {}
        self.launches: dict[str, Launch] = {}
        self.grants: dict[str, AccessToken] = {}
        self.used_assertions: set[str] = set()
        self.registration_tokens: set[str] = set()
        self.exchanges: list[Exchange] = []
        self.scores: list[Json] = []
        """Every score that reached the gradebook's rules, accepted or not."""
        self.api_token = secrets.token_hex(16)
        self.files_url = url
        self.files: dict[int, SubmittedFile] = {}
        self.uploaded_names: dict[User, list[str]] = {}
        self.downloads: list[str | None] = []
        """The token that came with each request for a stored file."""
        self.lock = threading.RLock()
        self._numbers = itertools.count(2)

    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=self.faults.clock_skew)

    # The administrator

    def add_tool(self, base_url: str, custom: dict[str, str] | None = None) -> Tool:
        """Register lti-grader by hand, given its public URL."""
        launch_url = f"{base_url}/lti/launch"
        jwks_url = f"{base_url}/.well-known/jwks.json"
        tool = self.install(f"{base_url}/lti/login", launch_url, jwks_url, [launch_url])
        tool.custom = custom or {}
        return tool

    def install(self, login_url: str, launch_url: str, jwks_url: str, redirect_urls: list[str]) -> Tool:
        client_id, deployment_id = secrets.token_hex(8), str(len(self.tools) + 1)
        self.tools[client_id] = Tool(client_id, deployment_id, login_url, launch_url, jwks_url, redirect_urls)
        return self.tools[client_id]

    def details(self, tool: Tool) -> dict[str, str]:
        """What an administrator copies into ``lti-grader platform add``."""
        return {
            "issuer": self.issuer,
            "client_id": tool.client_id,
            "deployment_id": tool.deployment_id,
            "auth_url": f"{self.url}/lti/auth",
            "token_url": f"{self.url}/lti/token",
            "jwks_url": f"{self.url}/lti/keys",
        }

    def registration_url(self, invitation_url: str) -> str:
        """The page that the administrator's browser opens to start dynamic registration."""
        token = secrets.token_urlsafe()
        self.registration_tokens.add(token)
        query = {"openid_configuration": f"{self.url}/lti/openid-configuration", "registration_token": token}
        return invitation_url + ("&" if "?" in invitation_url else "?") + urlencode(query)

    def rotate_key(self, keep_old: bool = False) -> None:
        self.keys = [SigningKey(), *(self.keys if keep_old else [])]

    def expire_tokens(self) -> None:
        self.grants.clear()

    # Teachers

    def add_course(self, title: str = "Sample course", description: str = "") -> Course:
        number = next(self._numbers)
        course = Course(self.rules.new_id(number), number, title, description)
        self.courses[course.id] = course
        return course

    def add_user(
        self, course: Course, role: Role, name: str = "", username: str = "", section: str = ""
    ) -> User:
        """Create an account and enrol it."""
        number = next(self._numbers)
        name, username = name or f"Sample {role} {number}", username or f"sample{number}"
        user = User(self.rules.new_id(number), number, name, username)
        self.users[user.id] = user
        self.enrol(course, user, role, section)
        return user

    def enrol(self, course: Course, user: User, role: Role, section: str = "") -> None:
        course.enrolments[user.id] = Enrolment(user, role, section)

    def add_link(
        self,
        course: Course,
        title: str = "Sample activity",
        maximum: float | None = None,
        custom: dict[str, str] | None = None,
        tool: Tool | None = None,
    ) -> ResourceLink:
        """Add an activity, by default for the newest tool. With a maximum, it has a gradebook column."""
        tool = tool or list(self.tools.values())[-1]
        link = ResourceLink(
            self.rules.new_id(next(self._numbers)), course, tool, title, tool.launch_url, custom or {}
        )
        course.links[link.id] = link
        if maximum is not None:
            column = self.add_column(course, tool, title, maximum)
            column.link_id, column.of_activity = link.id, True
        return link

    def add_column(self, course: Course, tool: Tool | None, label: str, maximum: float) -> LineItem:
        column = LineItem(str(next(self._numbers)), tool, label, maximum)
        course.columns[column.id] = column
        return column

    def delete_column(self, course: Course, column: LineItem) -> None:
        del course.columns[column.id]

    def edit_grade(self, column: LineItem, user: User, score: float | None) -> None:
        """A teacher types a grade into the gradebook. ``None`` empties the cell and lifts the override."""
        with self.lock:
            cell = column.cells.setdefault(user.id, Cell())
            cell.score, cell.by_teacher = score, score is not None
            if self.rules.dates_edits or cell.modified is None:
                cell.modified = self.now()

    def excuse(self, column: LineItem, user: User) -> None:
        """Excuse a student. Canvas's result service shows nothing of it, but for the loss of any score."""
        cell = column.cells.setdefault(user.id, Cell())
        cell.score, cell.excused = None, True

    def hand_in(self, column: LineItem, user: User, files: dict[str, bytes], at: datetime) -> Cell:
        """A student uploads to one of the LMS's own assignments."""
        cell, names = column.cells.setdefault(user.id, Cell()), self.uploaded_names.setdefault(user, [])
        cell.files, cell.submitted_at, cell.attempts = [], at, cell.attempts + 1
        for name, data in files.items():
            upload = SubmittedFile(next(self._numbers), self.rules.stored_name(name, names.count(name)), data)
            names.append(name)
            cell.files.append(self.files.setdefault(upload.id, upload))
        return cell

    def duplicate_link(self, link: ResourceLink, into: Course | None = None) -> ResourceLink:
        """Duplicate an activity.

        The copy repeats the custom parameters, tags and resource ids, under new link and column ids.
        """
        course = into or link.course
        copy = replace(link, id=self.rules.new_id(next(self._numbers)), course=course)
        course.links[copy.id] = copy
        for column in link.columns:
            self._copy_column(column, course, copy.id)
        return copy

    def copy_course(self, original: Course, title: str = "Sample course, copied") -> Course:
        """Copy the activities, empty columns and staff."""
        course = self.add_course(title, original.description)
        course.copied_from = (original.id, *original.copied_from)
        course.enrolments = {id: replace(one) for id, one in original.enrolments.items() if not one.gradable}
        for link in original.links.values():
            self.duplicate_link(link, course)
        for column in original.columns.values():
            if column.link_id is None:
                self._copy_column(column, course, None)
        return course

    def reset_course(self, course: Course) -> None:
        """Remove the students and their grades. Every id stays."""
        for student in course.students:
            del course.enrolments[student.id]
        for column in course.columns.values():
            column.cells.clear()

    def _copy_column(self, column: LineItem, course: Course, link_id: str | None) -> None:
        copy = replace(column, id=str(next(self._numbers)), link_id=link_id, cells={}, own_due_dates={})
        course.columns[copy.id] = copy

    # Launches and service URLs

    def begin(self, launch: Launch) -> AutoPostForm:
        """The form that starts an OIDC login at the tool."""
        hint = secrets.token_urlsafe(12)
        self.launches[hint] = launch
        fields = {
            "iss": self.issuer,
            "target_link_uri": launch.link.url if launch.link else launch.tool.launch_url,
            "login_hint": launch.user.id,
            "lti_message_hint": hint,
            "client_id": launch.tool.client_id,
            "lti_deployment_id": launch.tool.deployment_id,
        }
        if self.rules.family == "canvas":
            fields["lti_storage_target"] = "post_message_forwarding"
        return AutoPostForm(launch.tool.login_url, fields)

    def columns_url(self, course: Course, tool: Tool) -> str:
        return f"{self.url}{self.rules.service_path(course)}/lineitems{self.rules.service_query(tool)}"

    def column_url(self, course: Course, column: LineItem) -> str:
        query = self.rules.service_query(column.tool) if column.tool else ""
        return f"{self.url}{self.rules.service_path(course)}/lineitems/{column.id}/lineitem{query}"

    def roster_url(self, course: Course) -> str:
        return f"{self.url}{self.rules.service_path(course)}/memberships"


def current_lms() -> PracticeLMS:
    """The LMS that is answering this request."""
    return current_app.extensions["practice_lms"]
