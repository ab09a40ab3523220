"""A class's work at one moment, and the few ways in which it is summed up for each student."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lti_grader.assessment import likeness
from lti_grader.assessment.arrays import (
    Bools,
    Floats,
    Ints,
    StoredFloats,
    first_known,
    group_mean,
    group_median,
    ratio,
)
from lti_grader.assessment.attempts import Attempts, CourseTable, Cut, Key
from lti_grader.assessment.likeness import Repeats
from lti_grader.assessment.results import Record
from lti_grader.assessment.schedule import Deadlines, Schedule, schedule_of

# Without a date, the course has reached the day after this share of the work came in.
NEARLY_ALL = 0.99
FULL = 1 - 1e-9


class Norms(Record):
    keys: tuple[Key, ...]
    tables: dict[str, StoredFloats]
    """Each has a value for each of ``keys``."""
    ratios: dict[str, float]
    repeats: Repeats = Repeats()

    def table(self, name: str, keys: Sequence[Key]) -> Floats:
        """NaN for an exercise that this class did not do."""
        rows = {key: row for row, key in enumerate(self.keys)}
        values = np.append(self.tables.get(name, np.full(len(rows), np.nan)), np.nan)
        return values[np.array([rows.get(key, -1) for key in keys], dtype=np.intp)]


class FeatureValues(NamedTuple):
    """A value for each student, and its standard error. NaN is unknown."""

    values: Floats
    errors: Floats


class Coursework:
    """The input from which every feature is computed.

    Of each student's attempts at an exercise, ``gains`` holds the first and those that earned more.

    Nothing else is evidence, so a later failure changes nothing. ``best`` marks the last of them.
    """

    def __init__(
        self,
        table: CourseTable,
        cut: Cut,
        schedule: Schedule | None = None,
        norms: Norms | None = None,
        now: float | None = None,
    ) -> None:
        """Without a ``schedule``, ``norms`` or ``now``, the class's own work supplies them."""
        self.table, self.cut, self.size = table, cut, len(table.students)
        self._given = norms
        self._tables: dict[str, Floats] = {}
        self._ratios: dict[str, float] = {}
        attempts = table.before(cut)
        self.schedule = schedule or schedule_of(table, attempts)
        credit, solved = self._credit(attempts)
        # Each exercise starts above the last one's highest, so one running maximum serves them all.
        rising = np.maximum.accumulate(
            credit + 1e-6 * (solved + ~attempts.draft) + 2 * attempts.firsts().cumsum()
        )
        gained = np.diff(rising, prepend=-1) > 0
        self.now = _date_reached(attempts[gained], cut) if now is None else now
        self.deadlines = Deadlines(table, self.schedule, attempts, cut, self.now)

        asked = ~self.deadlines.excused[attempts.student, attempts.exercise]
        self.attempts = attempts[asked & ~attempts.draft]
        kept = asked & gained
        self.gains, self.credit, self.solved = attempts[kept], credit[kept], solved[kept]
        self.slot = self.gains.student, self.gains.exercise
        self.best: Bools = np.roll(self.gains.firsts(), -1)
        self.has_work: Bools = np.bincount(self.attempts.student, minlength=self.size) > 0
        self.has_due: Bools = self.deadlines.required.any(axis=1)

    @property
    def moment(self) -> float:
        """How far the course has got. Infinite where nothing is dated."""
        return float(min(self.cut.by_section.max(initial=-np.inf), self.now))

    def _credit(self, attempts: Attempts) -> tuple[Floats, Bools]:
        """The score, up to that of the attempt which counts, and whether it solves the exercise.

        Without a score, a file earns the class's usual one if it parses and is not a mere stub.
        """
        group = attempts.firsts().cumsum() - 1
        counting = np.flatnonzero(attempts.counts & ~np.isnan(attempts.score))
        counting = counting[np.diff(group[counting], append=-1) != 0]
        limit = np.ones(len(attempts))
        limit[group[counting]] = attempts.score[counting]

        scored = attempts[counting]
        valid = attempts[attempts.parses == 1]
        valid = valid[valid.firsts()]
        score = self.usual("usual_score", scored.exercise, scored.score)
        size = self.usual("size", valid.exercise, valid.size, group_median)
        score = first_known(score, self.usual_ratio("usual_score", scored.score, scored.counts) or 1.0)
        size = first_known(size, np.fmin.reduce(size, initial=np.nan))
        substance = first_known(np.minimum(ratio(2 * attempts.size, size[attempts.exercise]), 1), 1.0)
        unscored = score[attempts.exercise] * first_known(attempts.parses, 1.0) * substance
        earned = np.where(attempts.draft, 0.0, first_known(attempts.score, unscored))
        solved = (first_known(attempts.solved, earned) >= FULL) & (earned <= limit[group])
        return np.minimum(earned, limit[group]), solved

    def usual(
        self,
        name: str,
        exercises: Ints,
        values: Floats,
        statistic: Callable[[Ints, Floats, int], Floats] = group_mean,
    ) -> Floats:
        """A statistic for each exercise: from the norms that were given, or else from these values."""
        if self._given:
            return self._given.table(name, self.table.keys)
        if name not in self._tables:
            self._tables[name] = statistic(exercises, values, len(self.table.keys)).round(4)
        return self._tables[name]

    def usual_ratio(self, name: str, part: Any, whole: Any) -> float:
        if self._given:
            return self._given.ratios.get(name, 0.0)
        return self._ratios.setdefault(name, round(float(ratio(np.nansum(part), np.nansum(whole), 0.0)), 4))

    @cached_property
    def repeats(self) -> Repeats:
        return (
            self._given.repeats if self._given else likeness.find_repeats(self.table, self.gains[self.best])
        )

    @property
    def norms(self) -> Norms:
        """Those that were given, or else every one that has been asked for."""
        if self._given:
            return self._given
        done = np.unique(self.gains.exercise)
        return Norms(
            keys=tuple(self.table.keys[column] for column in done),
            tables={name: values[done] for name, values in self._tables.items()},
            ratios=self._ratios,
            repeats=vars(self).get("repeats", Repeats()),
        )

    @cached_property
    def days_ahead(self) -> Floats:
        """Of the section's deadline, by gain. An extension forgives lateness, and buys no head start."""
        ahead, own = (
            each[self.slot] - self.gains.time for each in (self.deadlines.expected, self.deadlines.own)
        )
        return np.where(ahead >= 0, ahead, np.minimum(own, 0))

    def highest(self, values: Any) -> Floats:
        """A row for each student and a column for each exercise: the most that any gain reached."""
        result = np.zeros(self.deadlines.required.shape)
        np.maximum.at(result, self.slot, values)
        return result

    def share(self, earned: Any) -> FeatureValues:
        """What was earned, as a share of the work required. Other work counts only where it raises that.

        No attempt can lower it, and no classmate's work enters it.
        """
        earned, required = self.highest(earned), self.deadlines.required
        counted = required
        while True:
            share = ratio((earned * counted).sum(axis=1), counted.sum(axis=1))
            helps = required | (earned > share[:, None] + 1e-12)
            if np.array_equal(helps, counted):
                break
            counted = helps
        count = counted.sum(axis=1) + 2
        smoothed = (share * (count - 2) + 1) / count
        return FeatureValues(share, np.sqrt(smoothed * (1 - smoothed) / count))

    def mean(self, name: str, values: Floats, among: Any = True, prior_files: float = 2.0) -> FeatureValues:
        """How each student's best attempts differ from the class's for the same exercises.

        It is drawn toward zero as if the student had ``prior_files`` more, all of them usual.
        """
        rows = self.best & ~np.isnan(values)
        students, exercises = self.gains.student[rows], self.gains.exercise[rows]
        deviations = values[rows] - self.usual(name, exercises, values[rows])[exercises]
        known = ~np.isnan(deviations)
        variance = self.usual_ratio(f"{name} variance", deviations**2, known)
        known &= np.broadcast_to(among, rows.shape)[rows]
        counts = np.bincount(students[known], minlength=self.size)
        totals = np.bincount(students[known], deviations[known], self.size)
        return FeatureValues(
            np.where(counts > 0, totals / (counts + prior_files), np.nan),
            np.sqrt(variance / (counts + prior_files)),
        )

    @cached_property
    def concepts(self) -> dict[str, tuple[Bools, Bools]]:
        """For each concept reached so far, which gains show it and which exercises are tagged with it."""
        exercises, gains = self.table.exercises, self.gains
        tags = [each.concepts for each in exercises]
        untagged = np.array([not each for each in tags], dtype=bool)[gains.exercise]
        used = [work.code.concepts if work.code else () for work in gains.work[untagged]]
        reached = self.deadlines.required.any(axis=0) | (np.bincount(gains.exercise, minlength=len(tags)) > 0)
        named = [name for column in np.flatnonzero(reached) for name in tags[column]]
        result = {}
        for concept in dict.fromkeys([*named, *sorted(set().union(*set(used)))]):
            tagged = np.array([concept in each for each in tags], dtype=bool)
            shown = tagged[gains.exercise]
            shown[untagged] = [concept in each for each in used]
            result[concept] = shown, tagged
        return result


def _date_reached(gains: Attempts, cut: Cut) -> float:
    times = gains.time[~np.isnan(gains.time)]
    return np.inf if cut.dated or not times.size else float(np.quantile(times, NEARLY_ALL)) + 1
