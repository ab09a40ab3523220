"""The outputs of an assessment. Each is stored with ``model_dump(mode="json")``."""

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from lti_grader.assessment.options import Family
from lti_grader.messages import Message, msg


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Status(StrEnum):
    LEARNED = "learned"
    FALLBACK = "fallback"
    ABSTAINS = "abstains"
    UNVALIDATED = "unvalidated"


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


class ConceptLevel(Record):
    concept: str
    level: float | None
    """Credit earned as a share of the work set, from 0 to 1. None when nothing counts yet."""
    label: Message
    set: int
    handed_in: int
    solved: int


class Estimate(Record):
    grade: float
    low: float
    high: float
    """``low`` to ``high`` is an 80% interval."""
    fail_chance: float
    reasons: tuple[Reason, ...]
    scale: tuple[float, float]
    pass_mark: float
    shared_doubt: float = 0.0
    """The deviation of the error that the whole class shares, in log odds of passing."""


class Assessment(Record):
    student: str
    estimate: Estimate | None
    why_none: Message | None = None
    status: Status | None = None
    """Of the sub-model that made it. None without a model."""
    model_id: str | None = None
    progress: float | None
    """Credit earned as a share of the work set so far, from 0 to 1. It is not a grade."""
    set: int
    handed_in: int
    solved: int
    last_work_at: datetime | None
    flags: tuple[Flag, ...]
    concepts: tuple[ConceptLevel, ...]


class PassRate(Record):
    """The share of the students with an estimate who are expected to pass, with an 80% interval."""

    expected: float
    low: float
    high: float
    students: int


class Score(Record):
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
    scores: tuple[Score, ...] = ()
    coverage: float | None = None
    points: tuple[Point, ...] = ()
    weights: tuple[Weight, ...] = ()
    rules: tuple[RuleSummary, ...] = ()
    ranks: tuple[FuzzyRank, ...] = ()
    memberships: tuple[Membership, ...] = ()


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
