"""A course's attempts as columns of numbers, which can be cut at any date."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lti_grader.assessment import history
from lti_grader.assessment.arrays import Bools, Floats, Ints, days
from lti_grader.assessment.options import Family
from lti_grader.assessment.records import Course, Exam, Exercise, Work
from lti_grader.metrics import LIVE_METRICS

Key = tuple[str, str]


@dataclass(frozen=True)
class Attempts:
    """A row for each attempt, ordered by student, exercise and time. NaN is unknown."""

    student: Ints
    exercise: Ints
    time: Floats
    placed: Floats
    """The time, or else one by which the work is known to have existed."""
    due: Floats
    score: Floats
    solved: Floats
    counts: Bools
    draft: Bools
    parses: Floats
    size: Floats
    """Live statements."""
    digest: Ints
    metrics: NDArray[np.float32]
    """A column for each of LIVE_METRICS. A file that does not parse is too roughly measured to use."""
    history: NDArray[np.float32]
    """A column for each field of ``history.History``."""
    work: NDArray[np.object_]

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.student)

    def firsts(self) -> Bools:
        """Marks each student's first row for each exercise."""
        return (np.diff(self.student, prepend=-1) != 0) | (np.diff(self.exercise, prepend=-1) != 0)

    def metric(self, name: str) -> Floats:
        return self.metrics[:, LIVE_METRICS.index(name)].astype(float)

    def so_far(self, name: str) -> Floats:
        """A field of the history that led to each attempt."""
        return self.history[:, history.History._fields.index(name)].astype(float)


@dataclass(frozen=True)
class Cut:
    """How far each section's evidence reaches, in days."""

    by_section: Floats
    dated: bool
    """Whether a date was asked for. That leaves out work which has none."""
    at_exam: Bools
    """By section: whether it is the exam that ends the evidence."""


class CourseTable:
    """A course with its students, sections and exercises numbered."""

    def __init__(
        self, course: Course, without: Collection[Family] = (), also: Sequence[Exercise] = ()
    ) -> None:
        """``also`` holds exercises that the class has and this course, perhaps of one student, may lack."""
        self.course, self.without = course, frozenset(without)
        self.students = course.students
        self.sections = sorted({student.section for student in self.students})
        numbers = {section: number for number, section in enumerate(self.sections)}
        self.section = np.array([numbers[student.section] for student in self.students], dtype=np.intp)
        self.row = {student.id: row for row, student in enumerate(self.students)}

        work = [each for each in course.work if each.student in self.row and _shows_something(each)]
        exercises = {key: Exercise(*key) for key in {(each.assignment, each.exercise) for each in work}}
        exercises |= {(each.assignment, each.name): each for each in (*also, *course.exercises)}
        borrowed = {(each.assignment, each.name) for each in also}
        self.keys = sorted(exercises, key=_natural_order)
        self.exercises = [exercises[key] for key in self.keys]
        self.borrowed = np.array([key in borrowed for key in self.keys], dtype=bool)
        self.column = {key: column for column, key in enumerate(self.keys)}
        names = np.array([assignment for assignment, _ in self.keys], dtype=str)
        self.assignments, self.assignment = np.unique(names, return_inverse=True)
        if Family.SCORES in self.without:
            work = [each if each.score is None else each._replace(score=None) for each in work]
        self.attempts = self._tabulate(list(history.traced(work, course.runs)))

    def cut(self, as_of: float, exams: Sequence[Exam] = ()) -> Cut:
        """At ``as_of``, or when a section sat the last of ``exams`` if that is earlier."""
        sat = [
            max((days(exam.date_for(section), np.inf) for exam in exams), default=np.inf)
            for section in self.sections
        ]
        return Cut(np.minimum(sat, as_of), as_of < np.inf, np.less(sat, as_of))

    def before(self, cut: Cut) -> Attempts:
        time = self.attempts.placed
        before = time <= cut.by_section[self.section[self.attempts.student]]
        return self.attempts[before | (np.isnan(time) & (not cut.dated))]

    def lacking(self, cut: Cut) -> frozenset[Family]:
        """The kinds of evidence of which the work shows nothing."""
        attempts = self.before(cut)
        shown = {
            Family.SCORES: ~np.isnan(attempts.score),
            Family.ATTEMPTS: attempts.so_far("tries") > 1,
            Family.TIMELINESS: ~np.isnan(attempts.time),
            Family.STATIC: ~np.isnan(attempts.parses),
        }
        return frozenset(family for family, rows in shown.items() if not rows.any())

    def _tabulate(self, traced: Sequence[tuple[Work, history.History]]) -> Attempts:
        def floats(values: list[Any]) -> Floats:
            return np.array(values, dtype=float)

        work = [each for each, _ in traced]
        statements = [each.code.fingerprint if each.code else None for each in work]
        parses = floats([each.code and each.code.parses for each in work])
        metrics = np.full((len(work), len(LIVE_METRICS)), np.nan, dtype=np.float32)
        packed = b"".join(each.code.live_bytes for each in work if each.code and each.code.parses)
        metrics[parses == 1] = np.frombuffer(packed, "<f4").reshape(-1, len(LIVE_METRICS))
        histories = np.array([each for _, each in traced], dtype=np.float32)
        attempts = Attempts(
            student=np.array([self.row[each.student] for each in work], dtype=np.intp),
            exercise=np.array([self.column[each.assignment, each.exercise] for each in work], dtype=np.intp),
            time=floats([days(each.submitted_at) for each in work]),
            placed=floats([days(each.submitted_at or each.existed_by) for each in work]),
            due=floats([days(each.due_at) for each in work]),
            score=floats([each.score for each in work]),
            solved=floats([None if each.score is None else each.solved for each in work]),
            counts=np.array([each.counts for each in work], dtype=bool),
            draft=np.array([each.attempts == 0 and each.score is None for each in work], dtype=bool),
            parses=parses,
            size=floats([None if each is None else len(each) for each in statements]),
            digest=np.array([sum(each or ()) for each in statements], dtype=np.intp),
            metrics=metrics,
            history=histories.reshape(-1, len(history.History._fields)),
            work=np.fromiter(work, dtype=object, count=len(work)),
        )
        return attempts[np.lexsort((attempts.exercise, attempts.student))]


def _shows_something(work: Work) -> bool:
    """An empty file, bare padding or untouched starter code is not work."""
    return work.code is None or work.code.has_work or bool(work.score)


def _natural_order(key: Key) -> tuple[list[str], Key]:
    """lab2 comes before lab10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(12), part) for part in key], key
