"""How a student got to each attempt. Only what came before an attempt is part of its history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf, nan
from typing import NamedTuple

from lti_grader.assessment.arrays import days
from lti_grader.assessment.records import Run, Work

# An earlier version is a step toward an answer if they share this much of the longer one's statements.
SHARED_STATEMENTS = 0.5


class History(NamedTuple):
    tries: int
    """Attempts so far, this one included. Trial runs are not attempts."""
    first_score: float
    stepwise: bool
    """Whether an earlier version ran without error, and was then changed into this one."""
    mended: float
    """The share of errors that the next change got rid of. NaN without any."""


class _Version(NamedTuple):
    """A program by its live statements, so names, comments and dead code never make a new one."""

    statements: frozenset[int] | None
    fails: bool

    @classmethod
    def of(cls, event: Work | Run) -> "_Version":
        if event.code is None:
            return cls(None, bool(event.error))
        return cls(frozenset(event.code.fingerprint), bool(event.error) or not event.code.parses)


class _Trail:
    """The versions of one student's answer to one exercise."""

    def __init__(self) -> None:
        self.last = _Version(None, fails=False)
        self.working: set[frozenset[int]] = set()
        self.errors = self.mended = 0

    def add(self, version: _Version) -> None:
        if self.last.fails and (version != self.last or version.statements is None):
            self.errors += 1
            self.mended += not version.fails
        if version.statements and not version.fails:
            self.working.add(version.statements)
        self.last = version

    def is_stepwise(self) -> bool:
        final = self.last.statements or frozenset()
        return any(
            draft != final and len(draft & final) >= SHARED_STATEMENTS * max(len(draft), len(final))
            for draft in self.working
        )


def traced(work: Iterable[Work], runs: Iterable[Run]) -> Iterator[tuple[Work, History]]:
    """Each student's attempts at each exercise, oldest first, without repeats of the one before."""
    attempts: dict[tuple[str, str, str], list[Work]] = defaultdict(list)
    trials: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for each in work:
        attempts[each[:3]].append(each)
    for run in runs:
        trials[run[:3]].append(run)
    for key, own in attempts.items():
        own.sort(key=lambda each: (days(each.submitted_at or each.existed_by, -inf), each.score or 0))
        yield from _traced(own, trials.get(key, ()))


def _traced(attempts: Sequence[Work], runs: Sequence[Run]) -> Iterator[tuple[Work, History]]:
    trail, tries, previous = _Trail(), 0, None
    waiting = sorted(runs, key=lambda run: run.ran_at)[::-1]
    first_score = next((each.score for each in attempts if each.score is not None), nan)
    for work in attempts:
        while waiting and work.submitted_at and waiting[-1].ran_at <= work.submitted_at:
            trail.add(_Version.of(waiting.pop()))
        trail.add(version := _Version.of(work))
        if previous == (version, work.score):
            continue
        previous = (version, work.score) if work.code and work.submitted_at else None
        tries += work.attempts != 0
        yield (
            work,
            History(
                max(tries, work.attempts or 1),
                nan if work.score is None else first_score,
                trail.is_stepwise(),
                trail.mended / trail.errors if trail.errors else nan,
            ),
        )
