"""The outputs of an assessment. Each is stored with ``model_dump(mode="json")``."""

from datetime import datetime
from enum import StrEnum
from math import inf
from typing import Self

from pydantic import BaseModel, ConfigDict, computed_field

from lti_grader.assessment.options import Family
from lti_grader.messages import Message, msg
from lti_grader.metrics import DEFAULT_CONCEPTS


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Status(StrEnum):
    LEARNED = "learned"
    FALLBACK = "fallback"
    """A line through one measure, in records that 0.1.0 stored."""
    ABSTAINS = "abstains"
    UNVALIDATED = "unvalidated"


class Verdict(StrEnum):
    """What a model's estimates are fit for."""

    GRADING = "grading"
    FINDING_HELP = "finding_help"
    NOTHING_YET = "nothing_yet"


VERDICT_LABELS: dict[Verdict, Message] = {
    Verdict.GRADING: msg("These estimates are fit for deciding a grade."),
    Verdict.FINDING_HELP: msg(
        "These estimates are fit for finding who needs help, not for deciding a grade."
    ),
    Verdict.NOTHING_YET: msg("These estimates are not fit for anything yet."),
}
# To decide a grade: the fewest students tested on, the largest error as a share of the scale, and the least
# share of marks inside their 80% intervals.
GRADING_STUDENTS, GRADING_ERROR, GRADING_COVERAGE = 30, 0.1, 0.7
# It may trail the best simple guess only by what chance explains.
GRADING_BEHIND = 1.05
# Errors within this share of each other are a tie.
TIE = 0.02


LEVEL_NAMES = msg("very low"), msg("low"), msg("average"), msg("high"), msg("very high")


class Flag(StrEnum):
    NOTHING_HANDED_IN = "nothing_handed_in"
    MISSING_WORK = "missing_work"
    DOES_NOT_PARSE = "does_not_parse"
    FAILING_TESTS = "failing_tests"
    GONE_QUIET = "gone_quiet"


FLAG_LABELS: dict[Flag, Message] = {
    Flag.NOTHING_HANDED_IN: msg("Nothing handed in"),
    Flag.MISSING_WORK: msg("Most work is missing"),
    Flag.DOES_NOT_PARSE: msg("Recent code does not parse"),
    Flag.FAILING_TESTS: msg("Recent work fails its tests"),
    Flag.GONE_QUIET: msg("Nothing handed in for three weeks"),
}


class Reason(Record):
    """One part of a grade. The first is the starting point, and the amounts add up to the grade."""

    sentence: Message
    amount: float
    features: tuple[str, ...] = ()
    families: tuple[Family, ...] = ()
    staff_only: bool = False


def concept_label(concept: str) -> Message:
    return DEFAULT_CONCEPTS.get(concept) or msg("%(concept)s", concept=concept.replace("_", " "))


class ConceptLevel(Record):
    concept: str
    level: float | None
    """Credit earned as a share of the work set, from 0 to 1. None when nothing counts yet."""
    label: Message
    set: int
    handed_in: int
    solved: int


class Risk(Record):
    fail_chance: float
    """Of failing the exam, or not sitting it."""
    absent_chance: float = 0.0
    """The part of ``fail_chance`` that is not sitting."""
    shared_doubt: float = 0.0
    """The deviation of the error that the whole class shares, in log odds of passing."""


class Estimate(Risk):
    grade: float
    """The mark expected if the student sits the exam."""
    low: float
    high: float
    """``low`` to ``high`` is an 80% interval."""
    reasons: tuple[Reason, ...]
    """The starting point, at most five reasons that have ``features``, and whatever else moved the grade."""
    scale: tuple[float, float]
    pass_mark: float


class Assessment(Record):
    student: str
    estimate: Estimate | None
    why_none: Message | None = None
    risk: Risk | None = None
    """Known without an estimate too: for a student with no work, or where only sitting can be forecast."""
    status: Status | None = None
    """Of the sub-model that made it. None without a model."""
    model_id: str | None = None
    progress: float | None
    """Credit earned as a share of the work set so far, from 0 to 1. It is not a grade."""
    set: int
    due: int = 0
    """The exercises whose time is over for this student. ``set`` adds those handed in early."""
    handed_in: int
    solved: int
    last_work_at: datetime | None
    flags: tuple[Flag, ...]
    concepts: tuple[ConceptLevel, ...]


class PassRate(Record):
    """The share of the students who are expected to sit the exam and pass, with an 80% interval."""

    expected: float
    low: float
    high: float
    students: int
    absent: float = 0.0
    """The share expected not to sit it."""


class ErrorSummary(Record):
    """A model's or a baseline's out-of-fold error, in marks."""

    key: str
    """``model``, ``mean``, ``solved``, ``scores`` or ``last_exam``."""
    label: Message
    rmse: float


class Point(Record):
    predicted: float
    actual: float
    low: float
    high: float


class Weight(Record):
    """What one standard deviation of a measure is worth to a typical student, in marks."""

    feature: str
    label: Message
    marks: float


class RuleSummary(Record):
    sentence: Message
    marks: float
    features: tuple[str, ...]


class FuzzyRank(Record):
    """Where the selector places a measure. Position 1 is the most useful."""

    feature: str
    label: Message
    cut_99: tuple[int, int]
    cut_80: tuple[int, int]
    mode: int
    crisp: int


class Membership(Record):
    """The values at which a measure is fully very low, low, average, high and very high."""

    feature: str
    label: Message
    peaks: tuple[float, ...]


class Card(Record):
    """How far a model can be trusted, and what it learned."""

    status: Status
    summary: Message
    students: int
    scale: tuple[float, float]
    pass_mark: float
    scores: tuple[ErrorSummary, ...] = ()
    coverage: float | None = None
    points: tuple[Point, ...] = ()
    weights: tuple[Weight, ...] = ()
    rules: tuple[RuleSummary, ...] = ()
    ranks: tuple[FuzzyRank, ...] = ()
    memberships: tuple[Membership, ...] = ()
    terms: tuple[str, ...] = ()
    """The names of the terms that it learned from, newest first."""
    absent: int = 0
    """How many of their students did not sit the exam."""
    forecasts_sitting: bool = False
    """Whether the work tells who will sit the exam better than chance does."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        errors = {score.key: score.rmse for score in self.scores}
        error = errors.get("model", inf)
        if self.status is Status.ABSTAINS or error > (1 - TIE) * errors.get("mean", 0):
            return Verdict.FINDING_HELP if self.forecasts_sitting else Verdict.NOTHING_YET
        decides = (
            self.status is not Status.UNVALIDATED
            and self.students >= GRADING_STUDENTS
            and error <= GRADING_ERROR * (self.scale[1] - self.scale[0])
            and error <= GRADING_BEHIND * min(errors.values())
            and (self.coverage or 0) >= GRADING_COVERAGE
        )
        return Verdict.GRADING if decides else Verdict.FINDING_HELP

    def on_scale(self, scale: tuple[float, float], pass_mark: float) -> Self:
        """The same card with every mark converted."""
        factor = (scale[1] - scale[0]) / (self.scale[1] - self.scale[0])
        points = (
            Point(**{name: scale[0] + (mark - self.scale[0]) * factor for name, mark in point})
            for point in self.points
        )

        def stretched(records: tuple[Record, ...], name: str) -> tuple[Record, ...]:
            return tuple(each.model_copy(update={name: getattr(each, name) * factor}) for each in records)

        changes = {
            "scale": tuple(scale),
            "pass_mark": pass_mark,
            "points": tuple(points),
            "scores": stretched(self.scores, "rmse"),
            "weights": stretched(self.weights, "marks"),
            "rules": stretched(self.rules, "marks"),
        }
        return self.model_copy(update=changes)


class ClassAssessment(Record):
    students: tuple[Assessment, ...]
    """One for everyone on the roster, in its order."""
    as_of: datetime | None
    """The date of the evidence: the one asked for, or the exam's if that is earlier."""
    model_id: str | None = None
    card: Card | None = None
    """Of the model at the stage that this class has reached."""
    pass_rate: PassRate | None = None
    warnings: tuple[Message, ...] = ()
