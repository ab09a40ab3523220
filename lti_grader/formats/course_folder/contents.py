"""The names of a course folder's files, and what it holds."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lti_grader.formats.course_plan import CoursePlan
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.submissions import Submission

GRADES = ("grades.csv", "grades.tsv", "grades.xlsx", "grades.xls", "grades.ods")
SUBMISSIONS = ("submissions.jsonl", "submissions.jsonl.gz")
RUNS = ("runs.jsonl", "runs.jsonl.gz")
PLAN = "course.json"
EXERCISES = "exercises"
EXAM_DATES = "exam_dates.csv"
PERSONAL_COLUMNS = ("section", "name", "email", "number")


class Student(NamedTuple):
    id: str
    section: str | None = None
    name: str | None = None
    email: str | None = None
    number: str | None = None
    """The institution's own id."""


@dataclass
class CourseContents:
    """What an export writes."""

    roster: Sequence[Student]
    submissions: Iterable[Submission]
    marks: Mapping[str, Mapping[str, MarkInterval | float]] = field(default_factory=dict)
    """By exam, then by student. An absent student is left out."""
    plan: CoursePlan | None = None
    runs: Iterable[Submission] = ()
    exercises: Mapping[str, bytes] = field(default_factory=dict)
    """The files of the exercises' own folders, by path."""
    absent: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By exam, those whose cell records an absence. The plan may list others."""
    maxima: Mapping[str, float] = field(default_factory=dict)
    """By exam, the full marks that a folder states. Only those in the plan are written."""
