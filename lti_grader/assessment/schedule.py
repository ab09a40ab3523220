"""What a class was set, and by when each student is expected to have done it."""

from typing import Self

import numpy as np

from lti_grader.assessment.arrays import Floats, StoredFloats, days, first_known
from lti_grader.assessment.attempts import Attempts, CourseTable, Cut, Key
from lti_grader.assessment.records import Exercise
from lti_grader.assessment.results import Record

# Where no plan says so, work is taken to be set once this many students have done it.
SHOWS_IT_IS_SET = 3
# An exercise that the model's class was not set is an extra, unless this share of the class did it.
COMMON = 0.3
# A section that did none of an assignment was not set it, if this many would have at the class's rate.
WOULD_HAVE_DONE = 4
# Work with no deadline is expected this many days after the class began it.
DAYS_TO_DO = 10
# Files that name a deadline this long after the class began were left open, and are expected sooner.
LEFT_OPEN_DAYS, LEFT_OPEN_EXPECTED = 21, 14


class Schedule(Record):
    """A class's dates.

    Tables have a row for each exercise set, and a column for each section and then the whole class.
    """

    keys: tuple[Key, ...]
    concepts: tuple[tuple[str, ...], ...]
    sections: tuple[str, ...]
    begun: StoredFloats
    """By exercise: when the class began its assignment."""
    opens: StoredFloats
    due: StoredFloats
    """The deadline as it was stated, if it was."""
    expected: StoredFloats
    """When the work starts to count: 0 if it is undated, and NaN if it is not set."""

    @property
    def exercises(self) -> list[Exercise]:
        return [Exercise(*key, concepts) for key, concepts in zip(self.keys, self.concepts, strict=True)]

    @property
    def dates(self) -> Floats:
        """When each dated exercise starts to count for the class, in order."""
        dates = self.expected.reshape(-1, len(self.sections) + 1)[:, -1]
        return np.sort(dates[dates > 0])

    def reached(self, now: float) -> tuple[int, float]:
        """How many exercises count by then, and the days from the first to the last of them."""
        dates = self.dates[self.dates <= now]
        count = (self.expected.reshape(-1, len(self.sections) + 1)[:, -1] <= now).sum()
        return int(count), float(np.ptp(dates)) if dates.size else 0.0

    def moved(self, offset: float) -> Self:
        """The same timetable in another term."""
        times = ("begun", "opens", "due", "expected")
        return self.model_copy(
            update={name: getattr(self, name) + offset * (getattr(self, name) > 0) for name in times}
        )

    def aligned(self, values: Floats, table: CourseTable) -> Floats:
        """One of the tables, for a course's exercises and sections."""
        rows = {key: row for row, key in enumerate(self.keys)}
        columns = {section: column for column, section in enumerate(self.sections)}
        width = len(self.sections) + 1
        padded = np.vstack([values.reshape(-1, width), np.full(width, np.nan)])
        padded = padded[np.array([rows.get(key, -1) for key in table.keys], dtype=np.intp)]
        return padded[:, [*(columns.get(section, -1) for section in table.sections), -1]]


def schedule_of(table: CourseTable, attempts: Attempts, known: Schedule | None = None) -> Schedule:
    """Work out a class's schedule.

    A plan's dates stand as they are. Otherwise the files show them, after a ``known`` timetable.
    """
    shape = len(table.keys), len(table.sections) + 1
    firsts = attempts[attempts.firsts()]
    section = table.section[firsts.student]
    students = np.unique(firsts.student)
    enough = int(np.clip(len(students) // 2, 1, SHOWS_IT_IS_SET))

    # The earliest that any file names, because an extension is a later one.
    due = np.full(shape, np.nan)
    np.fmin.at(due, (attempts.exercise, table.section[attempts.student]), attempts.due)
    due[:, -1] = np.fmin.reduce(due, axis=1)
    done = np.zeros(shape)
    np.add.at(done, (firsts.exercise, section), 1)
    uptake = done.sum(axis=1, keepdims=True) / max(len(students), 1)
    started, usual = (_by_assignment(table, np.fmax, each) for each in (done, uptake))
    active = np.bincount(table.section[students], minlength=shape[1])
    is_set = (started > 0) | (usual * active < WOULD_HAVE_DONE)
    common = (done.sum(axis=1, keepdims=True) >= enough) & (uptake >= COMMON * table.borrowed.any())
    is_set &= common | (table.borrowed[:, None] & (usual > 0))
    begun = _begun(table, attempts, enough)
    if known:
        due = np.fmin(due, known.aligned(known.due, table))
        is_set |= ~np.isnan(known.aligned(known.expected, table))
        begun = first_known(known.aligned(known.begun.repeat(len(known.sections) + 1), table)[:, 0], begun)
    due = first_known(due, _by_assignment(table, np.fmin, due), due[:, -1:])

    start = begun[:, None]
    expected = np.where(due - start > LEFT_OPEN_DAYS, start + LEFT_OPEN_EXPECTED, due)
    expected = np.where(is_set, first_known(expected, start + DAYS_TO_DO, 0.0), np.nan)
    opens, planned = _planned_windows(table)
    expected = first_known(planned, np.where(np.isnan(expected), np.nan, np.fmax(expected, opens)))
    kept = np.flatnonzero(~np.isnan(expected).all(axis=1))
    return Schedule(
        keys=tuple(table.keys[row] for row in kept),
        concepts=tuple(table.exercises[row].concepts for row in kept),
        sections=tuple(table.sections),
        begun=begun[kept],
        opens=first_known(opens, start)[kept],
        due=first_known(planned, due)[kept],
        expected=expected[kept],
    )


def _planned_windows(table: CourseTable) -> tuple[Floats, Floats]:
    windows = np.full((2, len(table.keys), len(table.sections) + 1), np.nan)
    columns = {section: column for column, section in enumerate(table.sections)}
    for row, exercise in enumerate(table.exercises):
        windows[:, row] = [[days(moment)] for moment in exercise.window]
        for section, window in exercise.section_windows.items():
            if section in columns:
                own = np.array([days(moment) for moment in window])
                windows[:, row, columns[section]] = first_known(own, windows[:, row, -1])
    windows[..., -1] = first_known(windows[..., -1], np.fmin.reduce(windows, axis=2))
    return windows[0], windows[1]


def _by_assignment(table: CourseTable, extreme: np.ufunc, values: Floats) -> Floats:
    """For each exercise, the highest or the lowest value among those of its assignment."""
    result = np.full(values.shape, np.nan)
    extreme.at(result, table.assignment, values)
    return result[table.assignment]


def _begun(table: CourseTable, attempts: Attempts, enough: int) -> Floats:
    """When enough students had begun each exercise's assignment. One who is far ahead does not begin it."""
    firsts = np.full((max(len(table.students), enough), len(table.assignments)), np.nan)
    np.fmin.at(firsts, (attempts.student, table.assignment[attempts.exercise]), attempts.time)
    return np.sort(firsts, axis=0)[enough - 1][table.assignment]


class Deadlines:
    """A schedule at one moment, with a row for each student and a column for each exercise."""

    def __init__(
        self, table: CourseTable, schedule: Schedule, attempts: Attempts, cut: Cut, day: float
    ) -> None:
        opens, due, expected = (
            schedule.aligned(each, table).T[table.section]
            for each in (schedule.opens, schedule.due, schedule.expected)
        )
        now = np.minimum(cut.by_section, day)[table.section, None]
        slot = attempts.student, attempts.exercise
        # Where every deadline follows the exam, the exam is the deadline.
        none_due = cut.at_exam[table.section, None] & ~(expected <= now).any(axis=1, keepdims=True)
        expected = np.where(none_due & (opens <= now), np.minimum(expected, now), expected)
        own = np.full(due.shape, np.nan)
        np.fmax.at(own, slot, attempts.due)
        self.excused = np.zeros(due.shape, dtype=bool)
        joined = np.array([days(each.joined_at) for each in table.students])[:, None]
        assignments = table.assignments[table.assignment]
        for row, student in enumerate(table.students):
            for assignment, deadline in student.deadlines.items():
                own[row, assignments == assignment] = days(deadline, np.inf)
            for assignment in student.excused:
                self.excused[row, assignments == assignment] = True
        self.expected = np.where(expected > 0, expected, np.nan)
        """When the section is expected to have done it."""
        own[own == due] = np.nan

        # An extension changes nothing for work that was already in.
        in_time = np.zeros(due.shape, dtype=bool)
        np.logical_or.at(
            in_time, slot, ~attempts.draft & ~(attempts.placed > first_known(due, self.expected)[slot])
        )
        asked = ~self.excused & ~(first_known(opens, due) < joined) & ~np.isnan(expected)
        has_time = (own > now) & ~in_time
        self.own = np.where(due > expected, self.expected, first_known(own, self.expected))
        """The same, with the student's own deadline."""
        self.required = asked & (np.fmin(expected, own) <= now) & ~has_time
        """What the student's shares are out of. Other work counts only where it helps."""
        self.still_open = first_known(own, due) > now
        """What has a stated deadline that is still to come."""
        self.overdue = self.required & ~self.still_open
        """What is missing if it is not in."""
