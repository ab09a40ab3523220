"""The features that a model may learn from. Each is one record, in ``FEATURES``.

A released grade reads only sums of credit: the most that any attempt at an exercise earned, by a quality
that was settled when that attempt came in. More work cannot lower such a sum, and a classmate cannot move
it. The staff's forecast also reads averages, and measures each student against the class.

A column is named ``feature``, or ``feature@concept`` when it is confined to one concept.
"""

from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lti_grader.assessment import likeness
from lti_grader.assessment.arrays import Bools, Floats, first_known, group_median, ratio
from lti_grader.assessment.coursework import Coursework, FeatureValues
from lti_grader.assessment.options import Family, Options
from lti_grader.assessment.records import Exam
from lti_grader.assessment.results import concept_label
from lti_grader.assessment.targets import held_marks
from lti_grader.messages import Message, msg
from lti_grader.metrics import METRIC_LABELS

EXAM = "exam:"
CODE = "code:"
MOST_TRIES = 50
MOST_BEHIND = 0.2
MOST_DAYS_EARLY, MOST_DAYS_LATE = 21, 14
# The term is taken to start this many days before its first deadline.
LEAD_IN_DAYS = 14


class Use(Flag):
    """Which of a course's two models may read a feature."""

    RELEASE = auto()
    STAFF = auto()
    BOTH = RELEASE | STAFF


def use_of(options: Options) -> Use:
    return Use.RELEASE if options.for_release else Use.STAFF


class Feature(NamedTuple):
    """One input of the model: how it is computed, who may use it, and how a reason words it."""

    name: str
    family: Family
    use: Use
    label: Message
    low: Message
    high: Message
    """How a reason describes work that is low, and high, on it."""
    compute: Callable[[Coursework, Bools], FeatureValues]
    """From a class's work, and which of its gains belong to the concept."""
    direction: int = 1
    """1 if more is better, and 0 if the marks decide."""
    prior: tuple[float, float] | None = None
    """Its weight in the index until marks say otherwise: for release, and for staff. None keeps it out."""
    grows_with_credit: bool = False
    """The staff's forecast, and every reason, take out the part that plain credit explains."""
    by_concept: bool = False
    least_deviation: float = 0.02
    """A feature that varies less in one class is not magnified to match the others."""


def _on_time(work: Coursework) -> Floats:
    """1 up to the deadline, and next to nothing three days after it."""
    late = np.minimum(np.nan_to_num(work.days_ahead), 0) * (Family.TIMELINESS not in work.table.without)
    return expit(2 * late + 3) / expit(3)


def _prompt_credit(work: Coursework) -> Floats:
    """Credit, less for lateness and halved by the eleventh attempt."""
    retries = (work.gains.so_far("tries") - 1) * (Family.ATTEMPTS not in work.table.without)
    return work.credit * _on_time(work) / (1 + retries / 10)


def _tries(work: Coursework) -> Floats:
    return np.where(work.gains.draft, np.nan, np.minimum(work.gains.so_far("tries"), MOST_TRIES))


def _solved(work: Coursework) -> Floats:
    """1 for a solved exercise, falling steeply with the score so that there is no cliff."""
    return np.where(np.isnan(work.gains.score), work.credit, np.maximum(work.solved, work.credit**40))


def _own_steps(work: Coursework, _: Bools) -> FeatureValues:
    """Nobody gets less than the middle student's rate, so runs can only add to it."""
    prompt = _prompt_credit(work)
    whole, stepwise = work.share(prompt).values, work.share(prompt * work.gains.so_far("stepwise"))
    rates = stepwise.values[whole > 0] / whole[whole > 0]
    usual = work.usual_ratio("stepwise", np.median(rates) if rates.size else 0.0, 1.0) * whole
    return stepwise._replace(values=np.maximum(stepwise.values, usual))


def _term_so_far(work: Coursework) -> tuple[Floats, Floats]:
    """For each student, when the term began and how long it is to the last deadline that they have passed."""
    dates = np.where(work.deadlines.required, work.deadlines.expected, np.nan)
    start = np.fmin.reduce(dates, axis=1, initial=np.nan) - LEAD_IN_DAYS
    return start, np.fmax.reduce(dates, axis=1, initial=np.nan) - start


def _active_weeks(work: Coursework, _: Bools) -> FeatureValues:
    dated = ~np.isnan(work.gains.time)
    # Weeks start on Mondays, and day 0 was a Thursday.
    weeks, week = np.unique((work.gains.time[dated] + 3) // 7, return_inverse=True)
    active = np.zeros((work.size, len(weeks)))
    np.maximum.at(active, (work.gains.student[dated], week), work.credit[dated])
    start, length = _term_so_far(work)
    since = work.deadlines.expected - start[:, None]
    within = (since >= LEAD_IN_DAYS) & (since <= length[:, None])
    asked = ratio((within & work.deadlines.required).sum(axis=1), within.sum(axis=1))
    expected = np.maximum(length / 7 * asked, 1)
    return FeatureValues(np.minimum(active.sum(axis=1) / expected, 1.5), 0.4 / np.sqrt(expected + 2))


def _keeping_up(work: Coursework, _: Bools) -> FeatureValues:
    """How far into the term the credited work reaches, by the exercises' deadlines."""
    start, length = _term_so_far(work)
    position = np.clip((work.deadlines.expected - start[:, None]) / length[:, None], 0, 1)
    reach = (work.highest(work.credit) * np.nan_to_num(position)).max(axis=1, initial=0)
    return FeatureValues(np.where(np.isnan(length), np.nan, reach), 3.5 / (length + 14))


def _ahead(work: Coursework, _: Bools) -> FeatureValues:
    """Beside the class's usual lead. Waiting for the deadline costs little, however far ahead others are."""
    required = work.deadlines.required
    count, credit = required.sum(axis=1), work.share(work.credit).values
    ahead = ratio((work.highest(work.credit) * ~required).sum(axis=1), count)
    return FeatureValues(
        (ahead - work.usual_ratio("ahead", ahead, credit) * credit).clip(-MOST_BEHIND), ratio(1.0, count)
    )


def _independent(work: Coursework, _: Bools) -> FeatureValues:
    repeated = likeness.repeated(work.table, work.gains, work.repeats)
    usual = work.usual("repeats", work.gains.exercise[work.best], repeated[work.best])[work.gains.exercise]
    return work.share(work.credit * work.best * (1 - first_known(repeated, usual, 0.0)))


def _before_classmates(work: Coursework, _: Bools) -> FeatureValues:
    lead, exercise = work.days_ahead, work.gains.exercise
    usual = work.usual("lead", exercise[work.best], lead[work.best], group_median)[exercise]
    return work.share(work.credit * ~(lead < usual))


def _exam_marks(work: Coursework, name: str) -> FeatureValues:
    marks = held_marks(work.table.course.exam(name) or Exam(name), work.table, work.cut)
    return FeatureValues(marks.mean(axis=1), np.ptp(marks, axis=1) / np.sqrt(12))


def _credit_for(
    quality: Callable[[Coursework], Floats | Bools],
) -> Callable[[Coursework, Bools], FeatureValues]:
    return lambda work, _: work.share(work.credit * quality(work))


def _mean_of(
    name: str, values: Callable[[Coursework], Floats], prior_files: float
) -> Callable[[Coursework, Bools], FeatureValues]:
    return lambda work, among: work.mean(name, values(work), among, prior_files)


def _code(metric: str, low: Message, high: Message) -> Feature:
    def values(work: Coursework) -> Floats:
        return np.sqrt(work.gains.metric(metric))

    name, label = CODE + metric, METRIC_LABELS[metric]
    return Feature(
        name, Family.STATIC, Use.STAFF, label, low, high, _mean_of(name, values, 0.25), 0, by_concept=True
    )


def _plain_code(metric: str, usual: float, label: Message, low: Message, high: Message) -> Feature:
    """Credit, which is halved where the metric has its ``usual`` value for a beginner's program."""
    compute = _credit_for(lambda work: first_known(usual / (usual + work.gains.metric(metric)), 0.5))
    return Feature(
        f"plain:{metric}", Family.STATIC, Use.RELEASE, label, low, high, compute, grows_with_credit=True
    )


_ALL = (
    Feature("credit", Family.COMPLETION, Use.BOTH, msg("Credit earned on the work due"),
        msg("Has earned less of the credit than is usual"),
        msg("Has earned more of the credit than is usual"),
        lambda work, _: work.share(work.credit), prior=(0.2, 7.5)),
    Feature("solved", Family.COMPLETION, Use.RELEASE, msg("Share of the work solved"),
        msg("Leaves more exercises partly solved than is usual"),
        msg("Finishes exercises more often than is usual"),
        lambda work, _: work.share(_solved(work)), prior=(0.2, 0), grows_with_credit=True),
    Feature("ahead", Family.COMPLETION, Use.STAFF, msg("Credit on work that is not yet due"),
        msg("Works ahead less than is usual"), msg("Works ahead more than is usual"),
        _ahead, prior=(0, 8), least_deviation=0.25),
    Feature("score", Family.SCORES, Use.STAFF, msg("Average score"),
        msg("Scores are lower than is usual in the class"),
        msg("Scores are higher than is usual in the class"),
        _mean_of("score", lambda work: np.where(work.gains.draft, 0.0, work.gains.score), 3), prior=(0, 0.4)),
    Feature("high_scores", Family.SCORES, Use.STAFF, msg("Scores near the top"),
        msg("Scores near the top less often than is usual"),
        msg("Scores near the top more often than is usual"),
        _mean_of("high_scores", lambda work: work.gains.score**4, 2), prior=(0, 0.1)),
    Feature("finishing", Family.SCORES, Use.STAFF, msg("Share of the exercises begun that are solved"),
        msg("Leaves more exercises partly solved than is usual"),
        msg("Finishes exercises more often than is usual"),
        _mean_of("finishing", lambda work: np.where(np.isnan(work.gains.score), np.nan, _solved(work)), 2),
        prior=(0, 0.3)),
    Feature("efficient_credit", Family.ATTEMPTS, Use.RELEASE, msg("Credit earned in few attempts"),
        msg("Takes more attempts than is usual"), msg("Takes fewer attempts than is usual"),
        _credit_for(lambda work: work.gains.so_far("tries") ** -0.5), prior=(0.3, 0), grows_with_credit=True),
    Feature("attempts", Family.ATTEMPTS, Use.STAFF, msg("Attempts for each exercise"),
        msg("Takes fewer attempts than is usual"), msg("Takes more attempts than is usual"),
        _mean_of("attempts", _tries, 1),
        direction=0, prior=(0, -0.8)),
    Feature("prompt_credit", Family.TIMELINESS, Use.RELEASE,
        msg("Credit earned in good time, without many attempts"),
        msg("Less of the work than is usual is right in good time, without many attempts"),
        msg("More of the work than is usual is right in good time, without many attempts"),
        lambda work, _: work.share(_prompt_credit(work)), prior=(3.5, 0), grows_with_credit=True),
    Feature("on_time_credit", Family.TIMELINESS, Use.STAFF, msg("Credit earned in good time"),
        msg("Less of the work than is usual comes in good time"),
        msg("More of the work than is usual comes in good time"),
        _credit_for(_on_time), prior=(0, 0.5), grows_with_credit=True),
    Feature("head_start", Family.TIMELINESS, Use.RELEASE, msg("Credit earned well before the deadline"),
        msg("Hands in closer to the deadline than is usual"), msg("Hands in earlier than is usual"),
        _credit_for(lambda work: first_known(expit(work.days_ahead / 2 - 1), 0.5)), prior=(0, 0),
        grows_with_credit=True),
    Feature("days_early", Family.TIMELINESS, Use.STAFF, msg("Days ahead of the deadline"),
        msg("Hands in closer to the deadline than is usual"), msg("Hands in earlier than is usual"),
        _mean_of("days_early", lambda work: np.clip(work.days_ahead, -MOST_DAYS_LATE, MOST_DAYS_EARLY), 0.5),
        prior=(0, 0)),
    Feature("active_weeks", Family.REGULARITY, Use.BOTH, msg("Share of weeks with credited work"),
        msg("Earned credit in fewer weeks than is usual"), msg("Earned credit in more weeks than is usual"),
        _active_weeks, prior=(0.6, 0.8), grows_with_credit=True),
    Feature("keeping_up", Family.REGULARITY, Use.BOTH, msg("How far into the term the credited work reaches"),
        msg("Has kept up with the latest exercises less than is usual"),
        msg("Has kept up with the latest exercises more than is usual"),
        _keeping_up, prior=(0.5, 0.6), grows_with_credit=True),
    Feature("first_credit", Family.HISTORY, Use.BOTH, msg("Credit earned at the first attempt"),
        msg("First attempts score lower than is usual"), msg("First attempts score higher than is usual"),
        lambda work, _: work.share(np.fmin(work.credit, work.gains.so_far("first_score"))), prior=(0.1, 0),
        grows_with_credit=True),
    Feature("own_steps", Family.HISTORY, Use.BOTH, msg("Credit on answers built up in steps, in good time"),
        msg("Fewer answers than is usual are built up in working steps, in good time"),
        msg("More answers than is usual are built up in working steps, in good time"),
        _own_steps, prior=(3, 0.8), grows_with_credit=True),
    Feature("mending", Family.HISTORY, Use.STAFF, msg("Share of errors that the next change mends"),
        msg("Mends errors more slowly than is usual"), msg("Mends errors more quickly than is usual"),
        _mean_of("mending", lambda work: work.gains.so_far("mended"), 3), prior=(0, 0.4)),
    Feature("parses", Family.STATIC, Use.STAFF, msg("Share of files with valid syntax"),
        msg("Files have syntax errors more often than is usual"),
        msg("Files have syntax errors less often than is usual"),
        _mean_of("parses", lambda work: work.gains.parses, 3), prior=(0, 0.2)),
    _code("statements", msg("Programs are shorter than is usual"), msg("Programs are longer than is usual")),
    _code("mccabe", msg("Programs branch less than is usual"), msg("Programs branch more than is usual")),
    _code("nesting_depth", msg("Code is nested less deeply than is usual"),
        msg("Code is nested more deeply than is usual")),
    _code("loops", msg("Uses fewer loops than is usual"), msg("Uses more loops than is usual")),
    _code("functions", msg("Defines fewer functions than is usual"),
        msg("Defines more functions than is usual")),
    _plain_code("statements", 15, msg("Credit on short programs"), msg("Programs are longer than is usual"),
        msg("Programs are shorter than is usual")),
    _plain_code("mccabe", 4, msg("Credit on programs with few branches"),
        msg("Programs branch more than is usual"), msg("Programs branch less than is usual")),
    _plain_code("nesting_depth", 2, msg("Credit on code with shallow nesting"),
        msg("Code is nested more deeply than is usual"), msg("Code is nested less deeply than is usual")),
    Feature("independent_credit", Family.LIKENESS, Use.BOTH, msg("Credit on files unlike earlier ones"),
        msg("Files resemble classmates' earlier ones more often than is usual"),
        msg("Files resemble classmates' earlier ones less often than is usual"),
        _independent, prior=(1, 0.7), grows_with_credit=True),
    Feature("unhurried_credit", Family.BURSTS, Use.BOTH, msg("Credit earned outside bursts"),
        msg("Solutions arrive seconds apart more often than is usual"),
        msg("Solutions arrive seconds apart less often than is usual"),
        _credit_for(lambda work: ~likeness.bursts(work.gains)), prior=(1, 0.8), grows_with_credit=True),
    Feature("early_credit", Family.ORDER, Use.BOTH, msg("Credit earned ahead of most classmates"),
        msg("Tends to hand in after most classmates"), msg("Tends to hand in before most classmates"),
        _before_classmates, prior=(0.3, 0.3), grows_with_credit=True),
)  # fmt: skip
FEATURES = {feature.name: feature for feature in _ALL}


def feature_of(column: str) -> Feature:
    if not column.startswith(EXAM):
        return FEATURES[column.partition("@")[0]]
    exam = column.removeprefix(EXAM)
    return Feature(
        column,
        Family.EXAMS,
        Use.BOTH,
        msg("Mark in %(exam)s", exam=exam),
        msg("The mark in %(exam)s is lower than is usual", exam=exam),
        msg("The mark in %(exam)s is higher than is usual", exam=exam),
        lambda work, _: _exam_marks(work, exam),
        prior=(0, 0),
    )


def concept_of(column: str) -> str:
    return "" if column.startswith(EXAM) else column.partition("@")[2]


def in_concept(words: Message, column: str) -> Message:
    concept = concept_of(column)
    return (
        msg("%(measure)s, in %(concept)s", measure=words, concept=concept_label(concept))
        if concept
        else words
    )


def label_of(column: str) -> Message:
    """A feature's label. Any code metric has one: the paper's experiment ranks them all."""
    metric = column.partition("@")[0].removeprefix(CODE)
    return in_concept(METRIC_LABELS[metric] if column.startswith(CODE) else feature_of(column).label, column)
