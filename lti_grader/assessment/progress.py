"""What can be said of a student without any model: progress, levels by concept and plain flags."""

from collections.abc import Iterator

import numpy as np

from lti_grader.assessment.arrays import Bools, Floats, group_mean, moment_of
from lti_grader.assessment.evidence import Portfolio
from lti_grader.assessment.results import Assessment, ConceptLevel, Flag
from lti_grader.messages import Message, msg

RECENT_FILES = 3
QUIET_DAYS = 21
_LEVELS = ((0.8, msg("Secure")), (0.5, msg("Developing")), (0.0, msg("Needs work")))


def progress_of(portfolio: Portfolio) -> list[Assessment]:
    """An assessment without an estimate, for everyone on the roster."""
    files = portfolio.files
    handed_in = ~files.draft
    last = np.full(portfolio.size, np.nan)
    np.fmax.at(last, files.student[handed_in], files.time[handed_in])
    counts = _counts(portfolio, np.ones(portfolio.duties.weight.shape, dtype=bool))
    by_concept = {concept: _counts(portfolio, portfolio.within(concept)) for concept in portfolio.concepts}
    flags = dict(_flags(portfolio, last))
    return [
        Assessment(
            student=student.id,
            estimate=None,
            progress=counts[row][0],
            set=counts[row][1],
            due=(portfolio.duties.owed[row] > 0).sum(),
            handed_in=counts[row][2],
            solved=counts[row][3],
            last_work_at=moment_of(last[row]),
            flags=tuple(flag for flag, raised in flags.items() if raised[row]),
            concepts=tuple(
                _level(concept, *each[row]) for concept, each in by_concept.items() if each[row][1]
            ),
        )
        for row, student in enumerate(portfolio.ledger.students)
    ]


def _counts(portfolio: Portfolio, within: Bools) -> list[tuple[float | None, int, int, int]]:
    """Each student's share of the credit, and the exercises set, handed in and solved."""
    files = portfolio.files
    counted = within[files.student, files.exercise] & ~files.draft
    weight = portfolio.duties.owed.copy()
    weight[files.student[counted], files.exercise[counted]] = 1
    weight *= within
    totals = weight.sum(axis=1).tolist()
    credit = portfolio.count(portfolio.credit * counted).tolist()
    numbers = np.array(
        [(weight > 0).sum(axis=1), portfolio.count(counted), portfolio.count(counted & portfolio.solved)]
    )
    return [
        (round(earned / total, 4) if total else None, n_set, n_handed_in, n_solved)
        for earned, total, (n_set, n_handed_in, n_solved) in zip(
            credit, totals, numbers.T.astype(int).tolist(), strict=True
        )
    ]


def _level(concept: str, level: float | None, n_set: int, handed_in: int, solved: int) -> ConceptLevel:
    label: Message = next(label for least, label in _LEVELS if (level or 0) >= least)
    label = label if handed_in else msg("Nothing handed in")
    return ConceptLevel(
        concept=concept, level=level, label=label, set=n_set, handed_in=handed_in, solved=solved
    )


def _flags(portfolio: Portfolio, last: Floats) -> Iterator[tuple[Flag, Bools]]:
    files = portfolio.files[~portfolio.files.draft]
    files = files[np.lexsort((np.nan_to_num(files.time), files.student))]
    from_the_end = np.searchsorted(files.student, files.student, side="right") - np.arange(len(files))
    recent = files[from_the_end <= RECENT_FILES]
    expected = portfolio.duties.owed.sum(axis=1)
    missing = expected - np.bincount(files.student, minlength=portfolio.size)
    yield Flag.NOTHING_HANDED_IN, ~portfolio.has_work & (expected > 0)
    yield Flag.MISSING_WORK, portfolio.has_work & (missing > expected / 2)
    yield Flag.DOES_NOT_PARSE, group_mean(recent.student, recent.parses, portfolio.size) <= 0.5
    yield Flag.FAILING_TESTS, group_mean(recent.student, recent.score, portfolio.size) < 0.5
    yield Flag.GONE_QUIET, (last < (portfolio.schedule.end or -np.inf) - QUIET_DAYS) & (missing >= 1)
