"""A student's mark for an assignment, as a pure function of the facts. Scores run from 0 to 1."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Literal, NamedTuple

from lti_grader.deadlines import Dates
from lti_grader.marking.policy import PenalisedScore, Policy, counting

Status = Literal["excused", "unassigned", "in", "late", "missing", "none"]
_UNDATED = datetime.min.replace(tzinfo=UTC)


class Rules(NamedTuple):
    """What holds for everyone who does the assignment."""

    policy: Policy
    zone: tzinfo
    weights: Mapping[int, float]
    """By id, for the exercises that have criteria. The others are left out of the mark."""


class CreditedAttempt(NamedTuple):
    """An attempt that is credited to the student."""

    attempt_id: int
    submitted_at: datetime | None
    score: float | None
    """By all criteria, before any late penalty. None while a part is missing."""
    expected: float
    """The score if a marker agreed with the tests. Until they have run, it is full marks."""
    is_tested: bool
    """The automatic criteria have been applied, so only a marker can owe it a score."""


class StudentFacts(NamedTuple):
    dates: Dates
    submissions: Mapping[int, Sequence[CreditedAttempt]]
    """By exercise id, for the exercises that have any."""
    excused: bool = False
    override: float | None = None
    override_reason: str = ""
    zeroed: bool = False
    """The instructor posted a zero for missing work."""
    unassigned: bool = False
    """The LMS does not assign it to them, so no work is missing."""
    drawn: Collection[int] | None = None
    """The ids of the exercises that an exam gave them. The others are no part of their mark."""


class Counted(NamedTuple):
    """The attempt that counts. ``score`` is after the penalty."""

    attempt_id: int
    score: float
    penalty: float
    submitted_at: datetime | None


@dataclass
class AssignmentMark:
    """One student's mark and all that explains it. The dictionaries are by exercise id."""

    dates: Dates
    excused: bool
    override: float | None
    override_reason: str
    has_time: bool
    """Their own deadline is still ahead, or they have none."""
    lacks_work: bool
    """Nothing is in for any exercise that bears on the mark or, where none does, for any at all."""
    is_zeroed: bool
    """A zero for missing work holds: it was posted, and there is neither such work nor time."""
    unassigned: bool = False
    earned: float | None = None
    """What the work has earned so far, whatever the teacher has set."""
    counted: dict[int, Counted] = field(default_factory=dict)
    awaited: dict[int, int] = field(default_factory=dict)
    """The attempt that has no score yet, and may count once it has."""
    needs_marker: bool = False
    """An exercise has work, and no score until a marker gives one."""
    to_review: dict[int, int] = field(default_factory=dict)
    """The attempt that a marker should see, for each exercise with work."""
    is_late: bool = False
    """An exercise had nothing in on time, or what counts bears a penalty."""
    attempts: int = 0
    last_submitted_at: datetime | None = None

    @property
    def score(self) -> float | None:
        """The mark. None leaves the gradebook's cell empty."""
        if self.excused:
            return None
        if self.override is not None:
            return self.override
        if self.needs_marker:
            # A total would count that work as a zero, perhaps for weeks. Tests take only seconds.
            return None
        return 0 if self.is_zeroed else self.earned

    @property
    def has_work(self) -> bool:
        return self.attempts > 0

    @property
    def waiting(self) -> bool:
        """Some work has yet to be marked, so the mark may still move."""
        return bool(self.awaited) and self.override is None and not self.excused

    @property
    def submitted_at(self) -> datetime | None:
        """When the last of the attempts that count came in."""
        return max(filter(None, (one.submitted_at for one in self.counted.values())), default=None)

    @property
    def status(self) -> Status:
        if self.excused:
            return "excused"
        if not self.lacks_work:
            return "late" if self.is_late else "in"
        if self.unassigned:
            return "unassigned"
        if not self.has_time:
            return "missing"
        return "in" if self.has_work else "none"


def assignment_mark(rules: Rules, student: StudentFacts, now: datetime) -> AssignmentMark:
    """Decide which attempts count, what is late, what waits and what the mark is."""
    if (drawn := student.drawn) is not None:
        rules = rules._replace(weights={key: one for key, one in rules.weights.items() if key in drawn})
        student = student._replace(
            submissions={key: one for key, one in student.submissions.items() if key in drawn}
        )
    has_time = not rules.policy.days_late(now, student.dates.expected_by, rules.zone)
    bearing = {exercise_id for exercise_id, weight in rules.weights.items() if weight}
    lacks_work = (bearing or student.submissions.keys()).isdisjoint(student.submissions)
    mark = AssignmentMark(
        student.dates,
        student.excused,
        student.override,
        student.override_reason,
        has_time,
        lacks_work,
        is_zeroed=student.zeroed and lacks_work and not (has_time or student.unassigned),
        unassigned=student.unassigned,
    )
    for exercise_id, submissions in student.submissions.items():
        _add_exercise(mark, rules, exercise_id, submissions)
    # An exercise with nothing handed in earns nothing, but with no score at all there is no mark.
    if not bearing.isdisjoint(mark.counted):
        earned = sum(rules.weights[exercise_id] * one.score for exercise_id, one in mark.counted.items())
        mark.earned = round(earned / sum(rules.weights.values()), 9)
    return mark


def _add_exercise(
    mark: AssignmentMark, rules: Rules, exercise_id: int, submissions: Sequence[CreditedAttempt]
) -> None:
    policy = rules.policy
    ordered = sorted(submissions, key=lambda one: (one.submitted_at or _UNDATED, one.attempt_id))
    days_late = [policy.days_late(one.submitted_at, mark.dates.due_at, rules.zone) for one in ordered]
    penalties = [days and policy.penalty(days) for days in days_late]

    def winner(values: Sequence[float | None]) -> tuple[CreditedAttempt, PenalisedScore]:
        scores = list(map(PenalisedScore, values, penalties))
        place = -1 - counting(scores, policy.counted)[::-1].index(True)
        return ordered[place], scores[place]

    actual, expected = [one.score for one in ordered], [one.expected for one in ordered]
    chosen, score = winner(actual)
    likeliest = chosen if expected == actual else winner(expected)[0]
    if likeliest.score is not None and actual[-1] is None:
        # A newer attempt may beat the mark that was given. Older ones stay down, or each would need marking.
        newer = 1 + max(place for place, value in enumerate(actual) if value is not None)
        likeliest = winner([*actual[:newer], *expected[newer:]])[0]
    mark.to_review[exercise_id] = likeliest.attempt_id
    if exercise_id in rules.weights:
        if score.value is not None:
            counted = Counted(chosen.attempt_id, score.after_penalty, score.penalty, chosen.submitted_at)
            mark.counted[exercise_id] = counted
            mark.is_late |= score.penalty > 0
        if likeliest.score is not None:
            mark.to_review[exercise_id] = chosen.attempt_id
        elif rules.weights[exercise_id]:
            mark.awaited[exercise_id] = likeliest.attempt_id
            mark.needs_marker |= score.value is None and any(one.is_tested for one in ordered)
    mark.is_late |= all(days_late)
    mark.attempts += len(ordered)
    mark.last_submitted_at = max(
        filter(None, (mark.last_submitted_at, ordered[-1].submitted_at)), default=None
    )
