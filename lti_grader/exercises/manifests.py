"""``exercise.toml`` and ``assignment.toml``. Their keys are those of the records that the pages edit."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from lti_grader.errors import UserError
from lti_grader.formats.dates import END_OF_DAY, YEARS
from lti_grader.marking.criteria import Case, Criteria, Record, Weight
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.marking.policy import Policy

EXERCISE, ASSIGNMENT = "exercise.toml", "assignment.toml"
VERSION = 1
# The parts of the criteria that a folder keeps in files, or under another key.
ELSEWHERE = {"cases", "references", "wrong_answers", "data_files", "checker"}

Label = Annotated[str, Field(max_length=300)]


def _end_of_day(value: object) -> object:
    return datetime.combine(value, END_OF_DAY) if type(value) is date else value


def _in_range(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError("the year is out of range")
    return moment


Moment = Annotated[datetime, AfterValidator(_in_range)]
Deadline = Annotated[Moment, BeforeValidator(_end_of_day)]


class ListedTest(Case):
    """A test. What it does not state is read from tests/FILE.in, .out and .py, and the folder tests/FILE."""

    file: str | None = None
    """By default, its name."""


class ExerciseManifest(Criteria):
    """An exercise. Its statement, starter code, solutions and data are files beside this one."""

    id: Label | None = None
    title: Label = ""
    concepts: list[Label] = Field(default_factory=list)
    weight: Weight = 1
    solutions: list[str] = Field(default_factory=list)
    """Those that come first, by name. The first of all gives the expected answers that tests lack."""
    tests: list[ListedTest] = Field(default_factory=list)


class AssignmentManifest(Record):
    """An assignment. Its exercises are the folders beside this file."""

    version: Literal[1] = 1
    id: Label | None = None
    title: Label = ""
    position: int | None = None
    maximum: Annotated[float, Field(gt=0, le=1e6)] | None = None
    exercises: list[str] = Field(default_factory=list)
    """The folders that come first."""
    opens_at: Moment | None = None
    due_at: Deadline | None = None
    closes_at: Deadline | None = None
    marks_held_until: Moment | None = None
    policy: Policy | None = None
    exam: ExamRules | None = None


def parse(text: str) -> dict[str, Any]:
    try:
        keys = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError("It is not valid TOML: %(cause)s.", cause=str(error)) from error
    if isinstance(version := keys.get("version"), int) and version > VERSION:
        raise UserError("It was written by a later release. Upgrade lti-grader to open it.")
    return keys


def as_toml(keys: Mapping[str, Any]) -> bytes:
    # A string of several lines would lose its carriage returns.
    return tomli_w.dumps({"version": VERSION, **keys}, multiline_strings="\\r" not in repr(keys)).encode()


@contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Say where a fault lies, also one that a record's validation finds."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        if first["type"] == "extra_forbidden":
            raise UserError("%(place)s: “%(key)s” is not a known key.", place=place, key=key) from error
        raise UserError("%(place)s: %(key)s: %(cause)s.", place=place, key=key, cause=first["msg"]) from error
    except UserError as error:
        raise UserError("%(place)s: %(cause)s", place=place, cause=error.message) from error


def json_schema(name: str) -> dict[str, Any]:
    """The manifest's JSON Schema, against which editors check it as it is typed."""
    schema = (ExerciseManifest if name == EXERCISE else AssignmentManifest).model_json_schema()
    schema["properties"] = {key: one for key, one in schema["properties"].items() if key not in ELSEWHERE}
    records = schema.get("$defs", {})
    for record in (schema, *records.values()):
        record["additionalProperties"] = False
    if "Generator" in records:
        records["Generator"]["required"].remove("source")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
