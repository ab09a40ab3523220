"""``course.json``: what was set and when, the exams, and the course's settings. Every part is optional."""

import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from lti_grader import deadlines
from lti_grader.errors import UserError
from lti_grader.formats.dates import parse_date, parse_deadline
from lti_grader.formats.headers import fold
from lti_grader.languages import all_languages

VERSION = 2
POLICY_KEYS = frozenset({"counted", "grace_minutes", "penalty_per_day", "max_penalty"})
"""The keys of an assignment that decide which attempt counts."""

Value = TypeVar("Value")


def _read_with(parse: Callable[[str, tzinfo], datetime]) -> BeforeValidator:
    def read(value: Any, info: ValidationInfo) -> Any:
        try:
            return parse(value, info.context or UTC) if isinstance(value, str) else value
        except UserError as error:
            raise ValueError(str(error)) from error

    return BeforeValidator(read)


def _known_language(key: str) -> str:
    if key not in all_languages():
        raise ValueError(f"must be one of {', '.join(all_languages())}")
    return key


LanguageKey = Annotated[str, AfterValidator(_known_language)]
Percent = Annotated[float, Field(ge=0, le=100)]
Moment = Annotated[AwareDatetime, _read_with(parse_date)]
Deadline = Annotated[AwareDatetime, _read_with(parse_deadline)]


def renamed(by_student: Mapping[str, Value], names: Mapping[str, str]) -> dict[str, Value]:
    # Sorted, since the original order would give away who is behind a pseudonym.
    return dict(sorted((names[student], value) for student, value in by_student.items() if student in names))


class PlanRecord(BaseModel):
    # A misspelt key would silently drop a deadline.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Dates(PlanRecord):
    opens_at: Moment | None = None
    due_at: Deadline | None = None


class ExercisePlan(PlanRecord):
    id: str
    title: str = ""
    concepts: list[str] = []
    starter: str = ""
    """The code that students were given."""
    language: LanguageKey | None = None
    """Of its lines that name no file, if not the course's."""


class AssignmentPlan(Dates):
    id: str
    title: str = ""
    concepts: list[str] = []
    exercises: list[ExercisePlan] = []
    sections: dict[str, Dates] = {}
    extensions: dict[str, Deadline] = {}
    """A later deadline, by student."""
    own_due_at: dict[str, Deadline | None] = {}
    """A student's own deadline in the LMS, even an earlier one, or none."""
    excused: list[str] = []
    overrides: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    """The teacher's own mark, by student."""
    opened: bool = True
    """False if students could never open it, so that nobody is missing it."""
    counted: Literal["best", "latest"] = "best"
    """Which of a student's attempts at an exercise counts."""
    grace_minutes: Annotated[int, Field(ge=0, le=10**7)] = 0
    penalty_per_day: Percent = 0
    max_penalty: Percent = 100

    def rename_students(self, names: Mapping[str, str]) -> None:
        """Give the students new ids, and drop those who have none."""
        self.extensions = renamed(self.extensions, names)
        self.own_due_at = renamed(self.own_due_at, names)
        self.overrides = renamed(self.overrides, names)
        self.excused = list(renamed(dict.fromkeys(self.excused), names))

    def dates_for(self, section: str | None, student: str | None = None) -> deadlines.Dates:
        own = self.sections.get(section or "")
        return deadlines.Dates(self.opens_at, self.due_at).for_student(
            deadlines.Dates(own.opens_at, own.due_at) if own else None,
            deadlines.Dates(due_at=self.own_due_at[student]) if student in self.own_due_at else None,
            self.extensions.get(student or ""),
        )


class ExamPlan(PlanRecord):
    id: str
    """Its column in grades.csv."""
    title: str = ""
    minimum: float = 0.0
    maximum: float | None = None
    pass_mark: float | None = None
    held_at: Moment | None = None
    sections: dict[str, Moment] = {}
    """When a section sat it, if not at ``held_at``."""
    shown: bool = True
    """Whether students have seen their marks."""
    zero_is_absent: bool = False
    absent: list[str] | None = None
    """Who did not sit it. Without the list, that is everyone with no mark in a section that has marks."""

    @model_validator(mode="after")
    def _scale_rises(self) -> Self:
        if self.maximum is not None and self.maximum <= self.minimum:
            raise ValueError("maximum must be above minimum")
        return self


class CoursePlan(PlanRecord):
    version: int = VERSION
    title: str = ""
    time_zone: str = "UTC"
    """For dates in the folder that name no offset."""
    language: LanguageKey | None = None
    """Of the lines that name no file."""
    concepts: list[str] = []
    assignments: list[AssignmentPlan] = []
    """In teaching order."""
    exams: list[ExamPlan] = []
    target: dict[str, Annotated[float, Field(gt=0)]] = {}
    """The exams that the model estimates, with their weights."""
    marked_at: Moment | None = None
    """When the target's marks came in, which ends the evidence if it has no date."""
    started: dict[str, Moment] = {}
    """When a student joined, for those who came late."""
    left: dict[str, Moment] = {}
    settings: dict[str, Any] = {}

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        groups = [[each.id for each in self.assignments], [each.id for each in self.exams]]
        groups += [[exercise.id for exercise in each.exercises] for each in self.assignments]
        for ids in groups:
            if len(set(ids)) < len(ids):
                raise ValueError("two assignments, exercises or exams have the same id")
        return self

    def exam(self, column: str) -> ExamPlan | None:
        alike = [exam for exam in self.exams if fold(exam.id) == fold(column)]
        return next((exam for exam in alike if exam.id == column), alike[0] if alike else None)


def parse_plan(text: str) -> CoursePlan:
    try:
        raw = json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(
            "course.json, line %(line)s is not valid JSON: %(cause)s.", line=error.lineno, cause=error.msg
        ) from error
    except (ValueError, RecursionError):
        raw = None
    if not isinstance(raw, dict):
        raise UserError("course.json must hold one JSON object.")
    if isinstance(version := raw.get("version"), int) and version > VERSION:
        raise UserError("course.json was written by a later release of lti-grader. Upgrade to read it.")
    try:
        zone = ZoneInfo(raw.get("time_zone", "UTC"))
    except (LookupError, ValueError, TypeError, OSError) as error:
        raise UserError("course.json: time_zone must be a name such as Europe/Madrid.") from error
    try:
        return CoursePlan.model_validate(raw, context=zone)
    except UnicodeError as error:
        raise UserError("course.json holds a broken \\u escape.") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            "course.json, at %(place)s: %(cause)s",
            place=".".join(map(str, first["loc"])) or "/",
            cause=first["msg"].removeprefix("Value error, "),
        ) from error
