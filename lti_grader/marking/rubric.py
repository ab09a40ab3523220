"""The reference-solution rubric: each live metric is Low, Normal or High beside a model solution's."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from lti_grader.languages import PYTHON, Language
from lti_grader.messages import Message, msg
from lti_grader.metrics.measuring import measure_live
from lti_grader.metrics.program import called_names

Level = Literal["low", "normal", "high"]
Metrics = Mapping[str, float]

# A value is wholly Normal within the first factor of the reference's, and not at all beyond the second.
_NORMAL_WITHIN = math.log(1.25)
_NORMAL_UNTIL = math.log(2.5)
# A longer way round is a smaller fault than a missing part.
_CREDIT: dict[Level, float] = {"low": 0, "normal": 1, "high": 0.5}
_MOST_ADVICE = 3

# Each metric that is judged, with the advice when it is Low and when it is High.
_ADVICE = {
    "statements": (
        msg("Your program is much shorter than expected. Check that it does every step of the task."),
        msg("Your program is much longer than it needs to be. Look for steps that repeat."),
    ),
    "mccabe": (
        msg("Your program makes fewer decisions than expected. Check that it handles every case."),
        msg("Your program makes more decisions than it needs. See whether some cases can be merged."),
    ),
    "loops": (
        msg("Your program has fewer loops than expected. Check what has to be repeated."),
        msg("Your program has more loops than it needs. See whether one loop can do the work of two."),
    ),
    "functions": (
        msg("Your program has fewer functions than expected. Give each job a function of its own."),
        msg("Your program is split into more functions than this task needs."),
    ),
    "nesting_depth": (
        msg("Your program is flatter than expected. Check whether one block belongs inside another."),
        msg("Your blocks are nested more deeply than they need to be. Merge conditions, or try a function."),
    ),
    "operators": (
        msg("Your program calculates and compares less than expected. Check that no step is missing."),
        msg("Your program calculates more than it needs to. Keep a result that you use twice in a variable."),
    ),
    "calls": (
        msg("Your program makes fewer calls than expected. Check that it reads and shows all that is asked."),
        msg("Your program makes more calls than it needs. Look for calls that repeat."),
    ),
}


class Judgement(NamedTuple):
    metric: str
    value: float
    expected: float
    memberships: dict[Level, float]

    @property
    def level(self) -> Level:
        return max(self.memberships, key=self.memberships.__getitem__)

    @property
    def credit(self) -> float:
        return sum(_CREDIT[level] * degree for level, degree in self.memberships.items())


class RubricMark(NamedTuple):
    score: float
    """From 0 to 1."""
    advice: list[Message]
    judgements: list[Judgement]


def rubric_mark(
    source: str, references: Sequence[str], starter: str = "", language: Language = PYTHON
) -> RubricMark:
    """Judge a program against the nearest of one or more model solutions."""
    wanted = called_names(references)
    expected = [_reference_metrics(reference, starter, language, wanted) for reference in references]
    return judge(measure_live(source, starter, language, wanted), expected)


def judge(live: Metrics, references: Sequence[Metrics]) -> RubricMark:
    """Judge files that are measured already, as `rubric_mark` does. Each argument is a `Measurement.live`."""
    if not live["statements"]:
        return RubricMark(0, [msg("There is no working code of your own in this file yet.")], [])
    return max((_against(live, reference) for reference in references), key=lambda mark: mark.score)


_reference_metrics = lru_cache(maxsize=256)(measure_live)


def _against(live: Metrics, reference: Metrics) -> RubricMark:
    judgements = []
    for metric in _ADVICE:
        value, expected = (_amount(metrics, metric) for metrics in (live, reference))
        # Having no loop earns nothing where the model solution has none either.
        if value or expected:
            judgements.append(Judgement(metric, value, expected, _memberships(value, expected)))
    faults = sorted((item for item in judgements if item.level != "normal"), key=lambda item: item.credit)
    advice = [_ADVICE[item.metric][item.level == "high"] for item in faults[:_MOST_ADVICE]]
    score = sum(item.credit for item in judgements) / len(judgements)
    return RubricMark(
        score, advice or [msg("Your program is about as long and complex as expected.")], judgements
    )


def _amount(metrics: Metrics, metric: str) -> float:
    return metrics[metric] - (metric == "mccabe")


def _memberships(value: float, expected: float) -> dict[Level, float]:
    """Trapezoids on the logarithm of the ratio. The added half keeps a count of zero on the scale."""
    distance = math.log((value + 0.5) / (expected + 0.5))
    unusual = min(max((abs(distance) - _NORMAL_WITHIN) / (_NORMAL_UNTIL - _NORMAL_WITHIN), 0), 1)
    return {"normal": 1 - unusual, "low": unusual * (distance < 0), "high": unusual * (distance > 0)}
