"""A course's attempts as columns of numbers, which can be cut at any date."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from lti_grader.assessment.arrays import Bools, Floats, Ints, days
from lti_grader.assessment.options import Family
from lti_grader.assessment.records import Course, Exam, Exercise, Work
from lti_grader.metrics import LIVE_METRICS

Key = tuple[str, str]


@dataclass(frozen=True)
class Files:
    """A row for each attempt, ordered by student, exercise and time. NaN is unknown."""

    student: Ints
    exercise: Ints
    time: Floats
    placed: Floats
    """The time, or else one by which the work is known to have existed."""
    due: Floats
    score: Floats
    attempts: Floats
    draft: Bools
    parses: Floats
    size: Floats
    """Distinct live statements."""
    digest: Ints
    work: NDArray[np.object_]

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.student)

    def follows_same_exercise(self) -> Bools:
        return (np.diff(self.student, prepend=-1) == 0) & (np.diff(self.exercise, prepend=-1) == 0)

    def live_metrics(self) -> NDArray[np.float32]:
        """A column for each of LIVE_METRICS. A file that does not parse is too roughly measured to use."""
        table = np.full((len(self), len(LIVE_METRICS)), np.nan, dtype=np.float32)
        measured = self.parses == 1
        packed = b"".join(work.code.live_bytes for work in self.work[measured])
        table[measured] = np.frombuffer(packed, "<f4").reshape(-1, len(LIVE_METRICS))
        return table


@dataclass(frozen=True)
class Cut:
    """How far each section's evidence reaches, in days."""

    by_section: Floats
    keeps_undated: bool


class Ledger:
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
        self.keys = sorted(exercises, key=_natural_order)
        self.exercises = [exercises[key] for key in self.keys]
        self.column = {key: column for column, key in enumerate(self.keys)}
        names = np.array([assignment for assignment, _ in self.keys], dtype=str)
        self.assignments, self.assignment = np.unique(names, return_inverse=True)
        self.attempts = _without_reuploads(self._tabulate(work))

    def cut(self, as_of: float, exams: Sequence[Exam] = ()) -> Cut:
        """At ``as_of``, or when a section sat the last of ``exams`` if that is earlier."""
        sat = [
            max((days(exam.date_for(section), np.inf) for exam in exams), default=np.inf)
            for section in self.sections
        ]
        return Cut(np.minimum(sat, as_of), keeps_undated=as_of == np.inf)

    def before(self, cut: Cut) -> Files:
        time = self.attempts.placed
        before = time <= cut.by_section[self.section[self.attempts.student]]
        return self.attempts[before | (np.isnan(time) & cut.keeps_undated)]

    def latest(self, cut: Cut) -> Files:
        """Each student's last attempt at each exercise, with the number of attempts that it took."""
        files = self.before(cut)
        starts = np.flatnonzero(~files.follows_same_exercise())
        counts = np.diff(starts, append=len(files))
        latest = files[starts + counts - 1]
        latest.attempts[:] = np.where(latest.draft, np.nan, np.fmax(latest.attempts, counts))
        return latest

    def _tabulate(self, work: Sequence[Work]) -> Files:
        def floats(values: list[Any]) -> Floats:
            return np.array(values, dtype=float)

        size, digest = np.full(len(work), np.nan), np.full(len(work), -1, dtype=np.intp)
        for row, each in enumerate(work):
            if each.code:
                statements = each.code.fingerprint
                size[row], digest[row] = len(statements), crc32(each.code.live_bytes, sum(statements) % 2**32)
        scored = Family.SCORES not in self.without
        files = Files(
            student=np.array([self.row[each.student] for each in work], dtype=np.intp),
            exercise=np.array([self.column[each.assignment, each.exercise] for each in work], dtype=np.intp),
            time=floats([days(each.submitted_at) for each in work]),
            placed=floats([days(each.submitted_at or each.existed_by) for each in work]),
            due=floats([days(each.due_at) for each in work]),
            score=floats([each.score if scored else None for each in work]),
            attempts=floats([each.attempts for each in work]),
            draft=np.array([each.attempts == 0 and each.score is None for each in work], dtype=bool),
            parses=floats([each.code and each.code.parses for each in work]),
            size=size,
            digest=digest,
            work=np.fromiter(work, dtype=object, count=len(work)),
        )
        time = np.nan_to_num(files.placed, nan=-np.inf)
        return files[np.lexsort((digest, files.score, time, files.exercise, files.student))]


def _shows_something(work: Work) -> bool:
    """An empty file, bare padding or untouched starter code is not work."""
    return work.code is None or work.code.has_work or bool(work.score)


def _without_reuploads(files: Files) -> Files:
    """Handing in the same live code again, with the same result, changes nothing."""
    score = np.nan_to_num(files.score, nan=-1)
    same = (np.diff(files.digest, prepend=-2) == 0) & (np.diff(score, prepend=-2) == 0) & (files.digest >= 0)
    after_dated = np.roll(~np.isnan(files.time), 1)
    return files[~(files.follows_same_exercise() & same & after_dated)]


def _natural_order(key: Key) -> tuple[list[str], Key]:
    """lab2 comes before lab10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(12), part) for part in key], key
