"""The geometry of a student's line over time, in percent of the plot. ``macros/dashboards.html`` draws it."""

from collections.abc import Sequence
from datetime import date
from itertools import accumulate, pairwise
from typing import NamedTuple

from lti_grader.assessment.results import Estimate
from lti_grader.db.tables.estimates import TrendPoint

# Months without an assessment, after the term's end say, must not squeeze the term into a corner.
LONGEST_GAP_DAYS = 21


class TrendChart(NamedTuple):
    first: date
    last: date
    line: list[tuple[float, float]]
    band: list[tuple[float, float]]
    """The outline of the intervals. Progress has none."""
    pass_mark: float | None


def trend_chart(points: Sequence[TrendPoint], estimate: Estimate | None) -> TrendChart | None:
    """Lay out a student's trend.

    The forecast where the student has one, else their progress. A single point makes no line.
    """
    values = {point.day: point.grade if estimate else point.progress for point in points}
    known = {day: value for day, value in values.items() if value is not None}
    if len(known) < 2:
        return None
    days = list(known)
    gaps = (min((later - day).days, LONGEST_GAP_DAYS) for day, later in pairwise(days))
    along = dict(zip(days, accumulate(gaps, initial=0), strict=True))
    first, last = days[0], days[-1]
    bottom, top = estimate.scale if estimate else (0, 1)

    def height(value: float) -> float:
        return round(100 - 100 * min(max((value - bottom) / (top - bottom), 0), 1), 1)

    def place(day: date, value: float) -> tuple[float, float]:
        return round(100 * along[day] / along[last], 1), height(value)

    line = [place(day, value) for day, value in known.items()]
    if estimate is None:
        return TrendChart(first, last, line, [], None)
    highs = [place(point.day, point.high) for point in points if point.high is not None]
    lows = [place(point.day, point.low) for point in reversed(points) if point.low is not None]
    return TrendChart(first, last, line, highs + lows, height(estimate.pass_mark))
