"""The plain inputs of an assessment. A course folder and the database both map to these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from lti_grader.metrics import Measurement


@dataclass(frozen=True, slots=True)
class Student:
    id: str
    section: str = ""
    joined_at: datetime | None = None
    excused: frozenset[str] = frozenset()
    """Assignments that leave this student's denominators."""
    deadlines: Mapping[str, datetime | None] = field(default_factory=dict)
    """The student's own deadlines, by assignment, where they differ from the section's. None sets none."""


class Window(NamedTuple):
    """When an exercise opens and is due.

    Without ``opens_at``, an exercise counts as set from its section's first submission.
    """

    opens_at: datetime | None = None
    due_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Exercise:
    """An exercise that was set. Keep ``assignment`` and ``name`` the same from year to year."""

    assignment: str
    name: str = ""
    concepts: tuple[str, ...] = ()
    """When empty, each file is tagged from the constructs that it uses."""
    window: Window = field(default_factory=Window)
    section_windows: Mapping[str, Window] = field(default_factory=dict)


class Work(NamedTuple):
    """One attempt. Pass every attempt, in any order."""

    student: str
    assignment: str
    exercise: str = ""
    submitted_at: datetime | None = None
    score: float | None = None
    """From 0 to 1. None when there are no tests, or the model may not see the mark."""
    attempts: int | None = None
    """Tries so far, where the source states them. Zero is a draft that was never handed in."""
    code: Measurement | None = None
    """Of all the attempt's files: see ``metrics.combine``."""
    partners: tuple[str, ...] = ()
    """The other students credited. Each of them has a record of their own."""
    due_at: datetime | None = None
    """Where the source states the deadline file by file."""
    existed_by: datetime | None = None
    """Places undated work against a cut. It says nothing of timeliness."""
    counts: bool = True
    """Whether it became the attempt that counts when it came in. At a cut, the last such attempt counts."""
    error: str | None = None
    """The name of the error that stopped the program, if one did."""
    solved: bool | None = None
    """Where the source says. Otherwise only a full score solves an exercise."""


class Run(NamedTuple):
    """A trial run: the student tried the program without handing it in."""

    student: str
    assignment: str
    exercise: str
    ran_at: datetime
    code: Measurement | None = None
    error: str | None = None


class Interval(NamedTuple):
    """An exam mark. A letter spans several, and an exact one has equal ends."""

    low: float
    high: float

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2


@dataclass(frozen=True, slots=True)
class Exam:
    name: str
    marks: Mapping[str, Interval] = field(default_factory=dict)
    """By student."""
    scale: tuple[float, float] | None = None
    """The lowest and highest possible marks. Inferred from the marks when not stated."""
    held_at: datetime | None = None
    section_dates: Mapping[str, datetime] = field(default_factory=dict)
    absent: frozenset[str] = frozenset()
    """Those known not to have sat it. A student with neither a mark nor an absence teaches nothing."""

    @property
    def is_dated(self) -> bool:
        return bool(self.held_at or self.section_dates)

    def date_for(self, section: str) -> datetime | None:
        return self.section_dates.get(section, self.held_at)


@dataclass(frozen=True, slots=True)
class Course:
    """One class in one term."""

    students: Sequence[Student]
    exercises: Sequence[Exercise]
    work: Sequence[Work]
    exams: Sequence[Exam] = ()
    cohort: str | None = None
    """Tells a model its own class from another. Without it, the students' first work does."""
    name: str = ""
    """What people call the term."""
    runs: Sequence[Run] = ()

    def exam(self, name: str) -> Exam | None:
        return next((exam for exam in self.exams if exam.name == name), None)
