"""What a class has been set so far, and how much of it applies to each student."""

from typing import Self

import numpy as np

from lti_grader.assessment.arrays import (
    Floats,
    Ints,
    StoredFloats,
    days,
    first_known,
    group_median,
    group_quantiles,
    ratio,
)
from lti_grader.assessment.ledger import Cut, Files, Key, Ledger
from lti_grader.assessment.records import Exercise
from lti_grader.assessment.results import Record

# A section with fewer active students follows the whole class's pace.
SMALL_SECTION = 5
# Until it is due, an exercise counts in proportion to how many have done it, and in full from this share.
FULL_UPTAKE = 0.5
# The class has reached an exercise once it is due or this share has done it.
REACHED_UPTAKE = 0.25
DAYS_TO_DO = 10
BEGUN_UPTAKE = 0.04
EARLY_SHARE = 0.6
DISTANT_DAYS = 14


class Schedule(Record):
    """Tables have a row for each exercise set, and a column for each section and then the whole class."""

    keys: tuple[Key, ...]
    concepts: tuple[tuple[str, ...], ...]
    sections: tuple[str, ...]
    weight: StoredFloats
    opens: StoredFloats
    due: StoredFloats
    early: StoredFloats
    """When the first 60% of the work had come in."""
    done_at: StoredFloats
    reached_at: StoredFloats
    """By exercise: when the middle file came in, and when the class reached it."""
    reached: int
    start: float | None
    end: float | None
    """The span of the class's work, without its stragglers."""

    @property
    def exercises(self) -> list[Exercise]:
        return [Exercise(*key, concepts) for key, concepts in zip(self.keys, self.concepts, strict=True)]

    @property
    def elapsed(self) -> float:
        return 0.0 if self.start is None or self.end is None else self.end - self.start

    def moved(self, offset: float) -> Self:
        """The same timetable in another term."""
        times = ("opens", "due", "early", "done_at", "reached_at", "start", "end")
        known = {name: value for name in times if (value := getattr(self, name)) is not None}
        return self.model_copy(update={name: value + offset for name, value in known.items()})

    def as_of(self, now: float) -> Self:
        """The timetable as it stood earlier. An exercise counts in full once half its files were in."""
        if self.start is None or self.end is None or now >= self.end:
            return self
        done_at = self.done_at[:, None]
        under_way = first_known(ratio(now - self.opens, np.maximum(done_at - self.opens, 0)), 0.0)
        share = np.where((done_at <= now) | (self.due <= now), 1.0, np.clip(under_way, 0, 1) ** 2)
        return self.model_copy(update={"weight": self.weight * share, "end": max(now, self.start)})

    def by_student(self, table: Floats, ledger: Ledger) -> Floats:
        """One of the tables, with a row for each of the ledger's students and a column for each exercise."""
        columns = {section: column for column, section in enumerate(self.sections)}
        sections = np.array([columns.get(section, -1) for section in ledger.sections], dtype=np.intp)
        result = np.full((len(sections), len(ledger.keys)), np.nan)
        if self.keys:
            result[:, [ledger.column[key] for key in self.keys]] = table[:, sections].T
        return result[ledger.section]


def schedule_of(ledger: Ledger, files: Files, cut: Cut) -> Schedule:
    width = len(ledger.sections) + 1
    shape = len(ledger.keys), width
    size = shape[0] * width
    # Each file counts in its section's slot, and again in the whole class's.
    slots = np.concatenate(
        [files.exercise * width + ledger.section[files.student], (files.exercise + 1) * width - 1]
    )
    time = np.tile(files.time, 2)
    first, early = (each.reshape(shape) for each in group_quantiles(slots, time, size, [0, EARLY_SHARE]).T)
    done = np.bincount(slots[~np.tile(files.draft, 2)], minlength=size).reshape(shape)
    students = np.unique(files.student)
    active = np.append(np.bincount(ledger.section[students], minlength=width - 1), len(students))
    uptake = ratio(done, active, 0.0)
    due = group_median(slots, np.tile(files.due, 2), size).reshape(shape)
    small = active < SMALL_SECTION
    seen = np.bincount(slots, minlength=size).reshape(shape)
    first, early, uptake, seen = (
        np.where(small, each[:, -1:], each) for each in (first, early, uptake, seen)
    )
    due = np.where(small, first_known(due, due[:, -1:]), due)

    stated_opens, stated_due = _stated_windows(ledger)
    due = first_known(stated_due, due)
    dated = files.time[~np.isnan(files.time)]
    limit = np.append(cut.by_section, cut.by_section.max(initial=-np.inf))
    now = np.where(np.isinf(limit), dated.max() if dated.size else np.inf, limit)
    overdue = due <= now
    begun = _begun(ledger, files, active)
    begun = np.where(small, begun[:, -1:], begun)
    under_way = np.nan_to_num((now - begun) / DAYS_TO_DO, posinf=1)
    opens = first_known(stated_opens, begun, first)
    undated = (_by_assignment(ledger, seen.astype(float)) > 0) & np.isnan(_by_assignment(ledger, first))
    weight = np.clip(np.maximum(uptake / FULL_UPTAKE, under_way), 0, 1) * ~(stated_opens > now)
    weight[overdue | undated] = 1
    # Without stated dates, sections that have begun share a yardstick, or a slow one would look diligent.
    weight = np.where(np.isnan(stated_opens) & ~np.isnan(begun), weight.max(axis=1, keepdims=True), weight)

    reached_at = np.fmin(
        np.where(overdue[:, -1], due[:, -1], np.nan), _time_of_uptake(files, shape[0], len(students))
    )
    is_set = ((weight > 0) | (opens <= now)).any(axis=1)
    start, end = np.quantile(dated, [0.01, 0.99]).tolist() if dated.size else (None, None)
    return Schedule(
        keys=tuple(key for key, kept in zip(ledger.keys, is_set, strict=True) if kept),
        concepts=tuple(each.concepts for each, kept in zip(ledger.exercises, is_set, strict=True) if kept),
        sections=tuple(ledger.sections),
        weight=weight[is_set].round(4),
        opens=opens[is_set].round(5),
        due=due[is_set],
        early=early[is_set].round(5),
        done_at=group_median(files.exercise, files.time, shape[0])[is_set].round(5),
        reached_at=reached_at[is_set],
        reached=int((weight[:, -1] >= REACHED_UPTAKE / FULL_UPTAKE).sum()),
        start=start,
        end=end,
    )


def _stated_windows(ledger: Ledger) -> tuple[Floats, Floats]:
    table = np.full((2, len(ledger.keys), len(ledger.sections) + 1), np.nan)
    columns = {section: column for column, section in enumerate(ledger.sections)}
    for row, exercise in enumerate(ledger.exercises):
        table[:, row] = [[days(moment)] for moment in exercise.window]
        for section, window in exercise.section_windows.items():
            if section in columns:
                own = np.array([days(moment) for moment in window])
                table[:, row, columns[section]] = first_known(own, table[:, row, -1])
    return table[0], table[1]


def _by_assignment(ledger: Ledger, table: Floats) -> Floats:
    """For each exercise, the highest value among those of its assignment."""
    highest = np.full(table.shape, np.nan)
    np.fmax.at(highest, ledger.assignment, table)
    return highest[ledger.assignment]


def _begun(ledger: Ledger, files: Files, active: Ints) -> Floats:
    """When each section had begun each exercise's assignment. One student far ahead does not begin it."""
    names, assignment = ledger.assignments, ledger.assignment
    firsts = np.full((len(ledger.students), len(names)), np.nan)
    np.fmin.at(firsts, (files.student, assignment[files.exercise]), files.time)
    sections = [firsts[ledger.section == section] for section in range(len(ledger.sections))]
    needed = np.maximum(np.round(BEGUN_UPTAKE * active), 1).astype(np.intp)
    begun = [
        np.sort(times, axis=0)[count - 1] if len(times) else np.full(len(names), np.nan)
        for times, count in zip([*sections, firsts], needed, strict=True)
    ]
    return np.column_stack(begun)[assignment]


def _time_of_uptake(files: Files, n_exercises: int, active: int) -> Floats:
    dated = files[~np.isnan(files.time)]
    counts: Ints = np.bincount(dated.exercise, minlength=n_exercises)
    needed = max(int(np.ceil(REACHED_UPTAKE * active)), 1)
    ordered = np.append(dated.time[np.lexsort((dated.time, dated.exercise))], np.nan)
    return ordered[np.where(counts >= needed, counts.cumsum() - counts + needed - 1, -1)]


class Duties:
    """A row for each student and a column for each exercise."""

    def __init__(self, ledger: Ledger, schedule: Schedule, files: Files, cut: Cut) -> None:
        now = np.where(np.isinf(cut.by_section), schedule.end or np.inf, cut.by_section)[ledger.section]
        self.opens = schedule.by_student(schedule.opens, ledger)
        self.due = schedule.by_student(schedule.due, ledger)
        self.weight = np.nan_to_num(schedule.by_student(schedule.weight, ledger))
        """How far each exercise counts in the student's denominators."""
        self.early = schedule.by_student(schedule.early, ledger)
        self.distant = self.due - self.early > DISTANT_DAYS
        """A deadline long after most work has come in says nothing of who is early."""
        self.class_total = self.weight.sum(axis=1)
        self.excused = np.zeros(self.weight.shape, dtype=bool)
        stated = ~np.isnan(files.due)
        self.due[files.student[stated], files.exercise[stated]] = files.due[stated]

        assignments = ledger.assignments[ledger.assignment]
        optional = np.zeros(self.weight.shape, dtype=bool)
        for row, student in enumerate(ledger.students):
            if student.joined_at:
                optional[row] = first_known(self.opens[row], self.due[row]) < days(student.joined_at)
            for assignment, deadline in student.deadlines.items():
                own = row, assignments == assignment
                # An extension only gives time: a deadline that has since moved past it stands.
                self.due[own] = np.fmax(self.due[own], days(deadline))
                optional[own] |= days(deadline) > now[row]
            for assignment in student.excused:
                self.excused[row, assignments == assignment] = True

        handed_in = files.student[~files.draft], files.exercise[~files.draft]
        optional[handed_in] = False
        self.weight[optional | self.excused] = 0
        self.owed = self.weight * ~((self.due > now[:, None]) & ~self.distant)
        """Leaves out what the student still has time to do."""
