"""The points on which one LMS differs from another."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from flask import Response

from lti_grader.demo.lms.records import Cell, Course, Json, Launch, LineItem, Refusal, Role, Tool


class ServicePage(NamedTuple):
    items: list[Json]
    link_header: str | None


class PlatformRules(ABC):
    family: str
    launch_lifetime: int
    launches_once: bool
    """Whether the authorisation endpoint forgets a message hint at its first use."""
    tool_token_max_age: float
    required_key_fields: tuple[str, ...]
    foreign_column_status: int
    dates_edits: bool
    """Whether a teacher's change to a cell moves the time that the next score must follow."""

    @abstractmethod
    def new_id(self, number: int) -> str:
        """The id that tools see for a user, course or link."""

    def service_path(self, course: Course) -> str:
        return f"/services/{course.id}"

    def stored_name(self, name: str, earlier_uploads: int) -> str:
        """What a file is called once its student has uploaded so many others of that name."""
        return name

    @abstractmethod
    def service_query(self, tool: Tool) -> str:
        """What follows the path in a line item's URL."""

    @abstractmethod
    def launch_roles(self, role: Role) -> list[str]: ...

    @abstractmethod
    def roster_roles(self, role: Role) -> list[str]: ...

    @abstractmethod
    def variables(self, launch: Launch) -> dict[str, str]:
        """Values for the substitution variables that only this LMS knows."""

    def custom_claim(self, custom: dict[str, str]) -> dict[str, str]:
        return custom

    @abstractmethod
    def check_content_items(self, items: list[Json]) -> None: ...

    @abstractmethod
    def page(self, kind: str, items: list[Json], url: str, query: Mapping[str, str]) -> ServicePage:
        """One page of ``lineitems``, ``results`` or ``members``."""

    @abstractmethod
    def post_score(self, course: Course, column: LineItem, score: Json, now: datetime) -> None:
        """Store a score, or raise the LMS's refusal."""

    @abstractmethod
    def result(self, column: LineItem, cell: Cell) -> Json:
        """The fields that the results service shows for a cell."""

    @abstractmethod
    def refusal(self, refusal: Refusal) -> Response: ...


def parse_time(text: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


REQUIRED_SCORE_FIELDS = ("userId", "timestamp", "activityProgress", "gradingProgress")
