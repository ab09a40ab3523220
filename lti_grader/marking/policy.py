"""An assignment's rules: an attempt's score, late penalties, and which attempt counts. Scores run 0 to 1."""

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from lti_grader.deadlines import days_begun, deadline
from lti_grader.marking.criteria import Criteria, Record
from lti_grader.marking.results import Evaluation

Percent = Annotated[float, Field(ge=0, le=100)]
CountedAttempt = Literal["best", "latest"]
_SOLVED_FROM = 0.8


class Policy(Record):
    """An assignment's rules. It is stored as JSON, with a version."""

    version: Literal[1] = 1
    counted: CountedAttempt = "best"
    max_attempts: Annotated[int, Field(ge=1)] | None = None
    group_size: Annotated[int, Field(ge=1, le=20)] = 1
    grace_minutes: Annotated[int, Field(ge=0)] = 0
    penalty_per_day: Percent = 0
    max_penalty: Percent = 100

    def days_late(self, submitted_at: datetime | None, due_at: datetime | None, zone: tzinfo) -> int:
        """How many days late an attempt is. Each day that has begun counts, and undated work is not late."""
        if submitted_at is None or due_at is None or submitted_at <= due_at:
            return 0
        return days_begun(deadline(due_at) + timedelta(minutes=self.grace_minutes), submitted_at, zone)

    def penalty(self, days_late: int) -> float:
        """The share of the score that is lost for being this many days late."""
        return min(self.penalty_per_day * days_late, self.max_penalty) / 100


def needs_ruling(criteria: Criteria, evaluation: Evaluation) -> bool:
    """Whether the score waits for a teacher's answer to a question about constructs."""
    return bool(criteria.construct_penalty and evaluation.unclear_rules and not evaluation.broken_rules)


def attempt_score(criteria: Criteria, evaluation: Evaluation, manual: float | None = None) -> float | None:
    """The weighted score. There is none without criteria, or while a part or a ruling is missing."""
    parts = evaluation.parts if manual is None else {**evaluation.parts, "manual": manual}
    if evaluation.parts.keys() == {"tests"}:
        # A score that came with no code stands in for the criteria that would read the code.
        parts = dict.fromkeys(("structure", "rubric"), parts["tests"]) | parts
    shares = criteria.shares()
    if not shares or not shares.keys() <= parts.keys() or needs_ruling(criteria, evaluation):
        return None
    score = sum(share * parts[name] for name, share in shares.items())
    return round(score * (1 - criteria.construct_penalty * bool(evaluation.broken_rules)), 9)


def is_solved(score: float | None, test_score: float | None) -> bool:
    """Whether an attempt passes every test, if any, and loses little to style or a marker's points."""
    return score is not None and score >= _SOLVED_FROM and (test_score is None or test_score >= 1)


def expected_score(criteria: Criteria, evaluation: Evaluation) -> float | None:
    """The score if a marker agreed with the tests, and gave the benefit of any doubt."""
    settled = evaluation.model_copy(update={"unclear_rules": []})
    return attempt_score(criteria, settled, evaluation.parts.get("tests", 1))


class PenalisedScore(NamedTuple):
    """What an attempt earned, and the share of that which it loses for being late."""

    value: float | None
    penalty: float = 0
    provisional: bool = False
    """The value is a stand-in, such as the tests' result while a marker is awaited."""

    @property
    def after_penalty(self) -> float:
        value = self.value or 0
        return round(value * (1 - self.penalty), 9) if self.penalty else value


def counting(scores: Iterable[PenalisedScore], counted: CountedAttempt) -> list[bool]:
    """For a student's attempts at an exercise, oldest first: whether each took over as the one that counts.

    That is the best after penalties (the later of equals) or the latest, so the last True counts now. An
    attempt that waits for its score never displaces one that has it.
    """
    leader, took_over = (False, False, 0.0), []
    for score in scores:
        known = score.value is not None
        rank = (known, known and not score.provisional, score.after_penalty if counted == "best" else 0.0)
        took_over.append(takes_over := rank >= leader)
        if takes_over:
            leader = rank
    return took_over
