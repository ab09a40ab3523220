"""What can be said of a student without any model: progress, levels by concept and plain flags."""

from collections.abc import Iterator

import numpy as np

from lti_grader.assessment.arrays import Bools, Floats, group_mean, moment_of
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.results import Assessment, ConceptLevel, Flag
from lti_grader.messages import Message, msg

RECENT_FILES = 3
QUIET_DAYS = 21
_LEVELS = ((0.8, msg("Secure")), (0.5, msg("Developing")), (0.0, msg("Needs work")))


def progress_of(work: Coursework) -> list[Assessment]:
    """An assessment without an estimate, for everyone on the roster."""
    last = np.full(work.size, np.nan)
    np.fmax.at(last, work.attempts.student, work.attempts.time)
    overdue, credit = work.deadlines.overdue, work.highest(work.credit)
    handed_in, solved = work.highest(~work.gains.draft) > 0, work.highest(work.solved) > 0
    # Work that is not yet due weighs only what it has earned, so an early try costs nothing.
    weight = np.where(work.deadlines.still_open, credit, overdue | handed_in)

    def counts(within: Bools) -> list[tuple[float | None, int, int, int]]:
        """Each student's share of the credit, and the exercises set, handed in and solved."""
        totals = (weight * within).sum(axis=1).tolist()
        numbers = (np.array([overdue | handed_in, handed_in, solved]) & within).sum(axis=2).T.tolist()
        return [
            (round(earned / total, 4) if total else None, n_set, n_handed_in, n_solved)
            for earned, total, (n_set, n_handed_in, n_solved) in zip(
                (credit * within).sum(axis=1).tolist(), totals, numbers, strict=True
            )
        ]

    overall = counts(np.ones(overdue.shape, dtype=bool))
    by_concept = {
        concept: counts(tagged | (work.highest(shown) > 0))
        for concept, (shown, tagged) in work.concepts.items()
    }
    flags = dict(_flags(work, handed_in, last))
    return [
        Assessment(
            student=student.id,
            estimate=None,
            progress=overall[row][0],
            set=overall[row][1],
            due=overdue[row].sum(),
            handed_in=overall[row][2],
            solved=overall[row][3],
            last_work_at=moment_of(last[row]),
            flags=tuple(flag for flag, raised in flags.items() if raised[row]),
            concepts=tuple(
                _level(concept, *each[row]) for concept, each in by_concept.items() if each[row][1]
            ),
        )
        for row, student in enumerate(work.table.students)
    ]


def _level(concept: str, level: float | None, n_set: int, handed_in: int, solved: int) -> ConceptLevel:
    label: Message = next(label for least, label in _LEVELS if (level or 0) >= least)
    label = label if handed_in else msg("Nothing handed in")
    return ConceptLevel(
        concept=concept, level=level, label=label, set=n_set, handed_in=handed_in, solved=solved
    )


def _flags(work: Coursework, handed_in: Bools, last: Floats) -> Iterator[tuple[Flag, Bools]]:
    rows = np.flatnonzero(work.best & ~work.gains.draft)
    rows = rows[np.lexsort((np.nan_to_num(work.gains.time[rows]), work.gains.student[rows]))]
    students = work.gains.student[rows]
    rows = rows[np.searchsorted(students, students, side="right") - np.arange(len(rows)) <= RECENT_FILES]
    recent = work.gains[rows]
    scores = np.minimum(recent.score, work.credit[rows])
    due, missing = work.deadlines.overdue.sum(axis=1), (work.deadlines.overdue & ~handed_in).sum(axis=1)
    deadlines = np.where(work.deadlines.overdue, work.deadlines.expected, np.nan)
    yield Flag.NOTHING_HANDED_IN, ~work.has_work & (due > 0)
    yield Flag.MISSING_WORK, work.has_work & (missing > due / 2)
    yield Flag.DOES_NOT_PARSE, group_mean(recent.student, recent.parses, work.size) <= 0.5
    yield Flag.FAILING_TESTS, group_mean(recent.student, scores, work.size) < 0.5
    yield (
        Flag.GONE_QUIET,
        (last < np.fmax.reduce(deadlines, axis=1, initial=np.nan) - QUIET_DAYS) & (missing > 0),
    )
