"""From scores to a mark: weights, late penalties, and which attempt counts. Scores run from 0 to 1."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from lti_grader.marking.criteria import Criteria, Record
from lti_grader.marking.results import Evaluation

Percent = Annotated[float, Field(ge=0, le=100)]


class Policy(Record):
    """An assignment's rules. It is stored as JSON, with a version."""

    version: Literal[1] = 1
    counted: Literal["best", "latest"] = "best"
    max_attempts: Annotated[int, Field(ge=1)] | None = None
    group_size: Annotated[int, Field(ge=1, le=20)] = 1
    grace_minutes: Annotated[int, Field(ge=0)] = 0
    penalty_per_day: Percent = 0
    max_penalty: Percent = 100

    def penalty(self, submitted_at: datetime, due_at: datetime | None) -> float:
        """The share of the score that is lost. Each day that has begun counts."""
        return min(self.penalty_per_day * self.days_late(submitted_at, due_at), self.max_penalty) / 100

    def days_late(self, submitted_at: datetime, due_at: datetime | None) -> int:
        if due_at is None:
            return 0
        late = submitted_at.astimezone(UTC) - deadline(due_at) - timedelta(minutes=self.grace_minutes)
        return 0 if late < timedelta(0) else math.floor(late / timedelta(days=1)) + 1


def deadline(shown: datetime) -> datetime:
    """The first instant that is too late. Work due at 23:59 is on time while the clock shows 23:59."""
    return shown.astimezone(UTC).replace(second=0, microsecond=0) + timedelta(minutes=1)


class Dates(NamedTuple):
    opens_at: datetime | None = None
    due_at: datetime | None = None
    closes_at: datetime | None = None

    def overridden_by(self, other: "Dates") -> "Dates":
        """Apply a section's dates. A later due date keeps the assignment open until then."""
        opens_at, due_at, closes_at = (theirs or ours for ours, theirs in zip(self, other, strict=True))
        return Dates(opens_at, due_at, max(closes_at, due_at) if closes_at and due_at else closes_at)

    def extended_to(self, due_at: datetime | None) -> "Dates":
        """An extension only gives time: a deadline that has since moved past it stands."""
        if due_at and self.expected_by and due_at <= self.expected_by:
            return self
        return self.overridden_by(Dates(due_at=due_at))

    @property
    def expected_by(self) -> datetime | None:
        """After this, work that is not in is missing."""
        return self.due_at or self.closes_at

    def state(self, now: datetime) -> Literal["upcoming", "open", "late", "closed"]:
        if self.opens_at and now < self.opens_at:
            return "upcoming"
        if self.closes_at and now >= deadline(self.closes_at):
            return "closed"
        return "late" if self.due_at and now >= deadline(self.due_at) else "open"


def attempt_score(criteria: Criteria, evaluation: Evaluation, manual: float | None = None) -> float | None:
    """The weighted score. There is none without criteria, or while a part that counts is missing."""
    parts = evaluation.parts if manual is None else {**evaluation.parts, "manual": manual}
    if evaluation.parts.keys() == {"tests"}:
        # A score that came with no code stands in for the criteria that would read the code.
        parts = dict.fromkeys(("structure", "rubric"), parts["tests"]) | parts
    shares = criteria.shares()
    if not shares or not shares.keys() <= parts.keys():
        return None
    score = sum(share * parts[name] for name, share in shares.items())
    return round(score * (1 - criteria.construct_penalty * bool(evaluation.broken_rules)), 9)


class Scored(NamedTuple):
    attempt_id: int
    submitted_at: datetime
    score: float


class Counted(NamedTuple):
    """The attempt that counts. ``score`` is after the penalty."""

    attempt_id: int
    score: float
    penalty: float


def counted_attempt(attempts: Iterable[Scored], policy: Policy, due_at: datetime | None) -> Counted | None:
    """The best attempt after penalties (the later of equals), or the latest one."""
    candidates = []
    for attempt in sorted(
        attempts, key=lambda attempt: (attempt.submitted_at, attempt.attempt_id), reverse=True
    ):
        penalty = policy.penalty(attempt.submitted_at, due_at)
        candidates.append(Counted(attempt.attempt_id, round(attempt.score * (1 - penalty), 9), penalty))
    if policy.counted == "best":
        return max(candidates, key=lambda candidate: candidate.score, default=None)
    return next(iter(candidates), None)


def assignment_score(exercises: Sequence[tuple[float, float | None]]) -> float | None:
    """Combine ``(points, score)`` pairs. An exercise with no score earns nothing, but no work is no mark."""
    total = sum(points for points, _ in exercises)
    if not total or all(score is None for _, score in exercises):
        return None
    return round(sum(points * (score or 0) for points, score in exercises) / total, 9)
