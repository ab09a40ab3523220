"""All that a teacher states about an exercise or an assignment, apart from any course."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from lti_grader.formats.headers import words
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.marking.policy import Policy
from lti_grader.messages import Message, msg

DATES = ("opens_at", "due_at", "closes_at", "marks_held_until")


@dataclass(kw_only=True)
class ExerciseDefinition:
    key: str
    """The same in every upload, so that a later one updates the exercise."""
    title: str = ""
    statement: str = ""
    images: dict[str, bytes] = field(default_factory=dict)
    """By the name that the statement gives them."""
    starter: dict[str, str] = field(default_factory=dict)
    concepts: list[str] = field(default_factory=list)
    weight: float = 1
    criteria: Criteria = field(default_factory=Criteria)
    unused: list[str] = field(default_factory=list, compare=False)
    """The files of its folder that play no part, perhaps because they are misnamed."""

    @property
    def starter_text(self) -> str:
        return "\n".join(self.starter.values())

    @property
    def notes(self) -> list[Message]:
        names = ", ".join(self.unused[:10]) + ", …" * (len(self.unused) > 10)
        return [msg("These files are not used: %(names)s.", names=names)] if names else []


@dataclass(kw_only=True)
class AssignmentDefinition:
    key: str
    title: str
    exercises: list[ExerciseDefinition]
    statement: str = ""
    maximum: float | None = None
    """None, as for the policy and the dates, where the file does not state it."""
    policy: Policy | None = None
    exam: ExamRules | None = None
    opens_at: datetime | None = None
    """Like the other dates, it has no zone where the file names none. It is then the course's."""
    due_at: datetime | None = None
    closes_at: datetime | None = None
    marks_held_until: datetime | None = None
    is_implied: bool = False
    """It only holds an exercise that came without an assignment."""


def alone(exercise: ExerciseDefinition) -> AssignmentDefinition:
    title = exercise.title or exercise.key
    return AssignmentDefinition(key=exercise.key, title=title, exercises=[exercise], is_implied=True)


def folder_name(text: str, taken: Collection[str] = (), otherwise: str = "exercise") -> str:
    """A name that every file system takes, and that differs from those taken in more than letter case."""
    is_plain = re.fullmatch(r"\w(?:[\w -]{0,58}\w)?", text)
    stem = text if is_plain else "-".join(words(text[:200]))[:60].rstrip("-") or otherwise
    used = {name.casefold() for name in taken}
    numbered = (f"{stem}-{number}" if number > 1 else stem for number in range(1, len(used) + 2))
    return next(name for name in numbered if name.casefold() not in used)
