"""What the practice LMS keeps in memory."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Final, NamedTuple

from lti_grader.demo.lms.names import ALL_SCOPES

Json = dict[str, Any]

ABSENT: Final = object()
"""As the value of a changed claim or header field, leaves it out of the token."""


class Role(StrEnum):
    TEACHER = "teacher"
    ASSISTANT = "assistant"
    STUDENT = "student"
    TEST_STUDENT = "test student"
    OBSERVER = "observer"


@dataclass(eq=False)
class Tool:
    client_id: str
    deployment_id: str
    login_url: str
    launch_url: str
    jwks_url: str
    redirect_urls: list[str]
    scopes: tuple[str, ...] = ALL_SCOPES
    custom: dict[str, str] = field(default_factory=dict)
    shares_names: bool = True


@dataclass(eq=False)
class User:
    id: str
    """The LTI ``sub``."""
    number: int
    """The LMS's own id, which on Canvas is not the ``sub``."""
    name: str
    username: str
    has_sis_id: bool = True

    @property
    def email(self) -> str:
        return f"{self.username}@example.com"


@dataclass
class Enrolment:
    user: User
    role: Role
    section: str = ""
    suspended: bool = False
    limited_to_section: bool = False
    """Canvas's "can interact with users in their section only"."""

    @property
    def gradable(self) -> bool:
        return self.role in (Role.STUDENT, Role.TEST_STUDENT)


class SubmittedFile(NamedTuple):
    id: int
    name: str
    data: bytes


@dataclass
class Cell:
    """One student's entry in one column, on the column's scale."""

    score: float | None = None
    comment: str = ""
    modified: datetime | None = None
    by_teacher: bool = False
    posted_maximum: float | None = None
    attempts: int = 0
    submitted_at: datetime | None = None
    excused: bool = False
    extension: datetime | None = None
    files: list[SubmittedFile] = field(default_factory=list)
    team: int | None = None


@dataclass(eq=False)
class LineItem:
    id: str
    tool: Tool | None
    """None for the LMS's own assignments and columns."""
    label: str
    maximum: float
    tag: str = ""
    resource_id: str = ""
    link_id: str | None = None
    of_activity: bool = False
    """Whether the LMS made it with an activity, rather than the tool through the grade service."""
    review: Json | None = None
    locked: bool = False
    published: bool = True
    attempt_limit: int | None = None
    takes_files: bool = False
    hidden: bool = False
    anonymous: bool = False
    due_at: datetime | None = None
    own_due_dates: dict[User, datetime | None] = field(default_factory=dict)
    """Overrides of the due date."""
    late_policy: float = 0
    """The share of the maximum that Canvas deducts for each day that a submission is late."""
    cells: dict[str, Cell] = field(default_factory=dict)

    def due_for(self, user: User) -> datetime | None:
        return self.own_due_dates.get(user, self.due_at)

    def grade(self, user: User) -> float | None:
        """What the gradebook shows, after the late policy."""
        cell, due_at = self.cells.get(user.id, Cell()), self.due_for(user)
        if not (cell.score and self.late_policy and due_at and cell.submitted_at):
            return cell.score
        days = max(math.ceil((cell.submitted_at - due_at) / timedelta(days=1)), 0)
        return max(cell.score - days * self.late_policy * self.maximum, 0)


@dataclass(eq=False)
class ResourceLink:
    """An activity that opens the tool."""

    id: str
    course: "Course" = field(repr=False)
    tool: Tool
    title: str
    url: str
    custom: dict[str, str]
    hidden: bool = False
    assigned_to: list[User] | None = None
    """Canvas's "Assign to", or Moodle's access restrictions. None means every student."""

    def is_assigned_to(self, enrolment: Enrolment) -> bool:
        return not enrolment.gradable or self.assigned_to is None or enrolment.user in self.assigned_to

    def opens_for(self, enrolment: Enrolment) -> bool:
        return self.is_assigned_to(enrolment) and not (self.hidden and enrolment.gradable)

    @property
    def columns(self) -> list[LineItem]:
        return [column for column in self.course.columns.values() if column.link_id == self.id]


@dataclass(eq=False)
class Course:
    id: str
    number: int
    title: str
    description: str = ""
    copied_from: tuple[str, ...] = ()
    """Ids of the courses that it descends from, newest first. Canvas lists any that supplied content."""
    section_names: dict[str, str] = field(default_factory=dict)
    concluded: bool = False
    enrolments: dict[str, Enrolment] = field(default_factory=dict)
    links: dict[str, ResourceLink] = field(default_factory=dict)
    columns: dict[str, LineItem] = field(default_factory=dict)

    @property
    def students(self) -> list[User]:
        return [enrolment.user for enrolment in self.enrolments.values() if enrolment.gradable]


@dataclass
class Launch:
    """A click in the LMS. Without a link, it opens the tool's chooser by deep linking."""

    user: User
    course: Course
    tool: Tool
    link: ResourceLink | None = None
    review_of: User | None = None
    locale: str = "en"
    accept_multiple: bool = True
    claims: Json = field(default_factory=dict)
    """Changes to the token's claims, for bad launches."""
    header: Json = field(default_factory=dict)
    """Changes to the token's header."""


class AutoPostForm(NamedTuple):
    """A form that the browser posts at once."""

    action: str
    fields: dict[str, str]


class AccessToken(NamedTuple):
    tool: Tool
    scopes: frozenset[str]
    expires: datetime


class Exchange(NamedTuple):
    """A request that the LMS answered."""

    method: str
    path: str
    status: int


class Refusal(Exception):
    """An error reply from a service."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
