"""What both APIs give, in one shape."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from lti_grader.lti.gradebook import LineItem


class Learner(NamedTuple):
    lms_id: str
    name: str = ""
    email: str = ""
    number: str = ""
    section: str = ""
    """Blank for a student who is in none, or in several."""
    group_ids: list[str] | None = None
    """As a launch gives them. None where the roster does that too."""


class Item(NamedTuple):
    """An assignment, a quiz or a column that a teacher fills in."""

    key: str
    title: str
    takes_files: bool = False
    minimum: float = 0.0
    maximum: float | None = None
    opens_at: datetime | None = None
    due_at: datetime | None = None
    link_id: str = ""
    """In Canvas, the id that launches of it carry."""


class RemoteFile(NamedTuple):
    path: str
    size: int
    url: str


class ItemResult(NamedTuple):
    """One student's result on one item."""

    lms_id: str
    mark: float | None = None
    shown: bool = True
    """Whether the student can see the mark."""
    submitted_at: datetime | None = None
    files: Sequence[RemoteFile] = ()
    tries: int | None = None
    group: str | None = None
    due_at: datetime | None = None
    excused: bool = False


class NativeCourse(Protocol):
    def learners(self) -> list[Learner]: ...

    def group_names(self) -> dict[str, str]:
        """Groups' names by id, for the groups that launches do not name."""

    def items(self) -> list[Item]:
        """The course's items. Anonymous assignments are left out until their authors are revealed."""

    def item_of(self, column: LineItem, items: Collection[Item]) -> Item | None:
        """Which of the items one of this tool's line items is."""

    def outcomes(self, item: Item) -> list[ItemResult]: ...

    def download(self, file: RemoteFile) -> bytes: ...


def only_one(sections: Collection[str]) -> str:
    return next(iter(sections)) if len(sections) == 1 else ""
