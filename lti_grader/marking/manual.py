"""The part of a score that staff give by hand, from the lines of a rubric."""

import math
from collections.abc import Mapping, Sequence

from lti_grader.marking.criteria import RubricItem


def rubric_score(rubric: Sequence[RubricItem], points: Mapping[str, float]) -> float | None:
    """The rubric's score, from 0 to 1. A half-filled rubric has none yet: a blank is not a zero."""
    if not rubric or any(item.title not in points for item in rubric):
        return None
    return sum(points[item.title] for item in rubric) / sum(item.points for item in rubric)


def predates_rubric(rubric: Sequence[RubricItem], points: Mapping[str, float], score: float | None) -> bool:
    """Whether a mark was given under another rubric, so that its points do not add up to it."""
    if score is None or not rubric:
        return False
    now = rubric_score(rubric, points)
    return (
        now is None or not math.isclose(now, score) or any(points[one.title] > one.points for one in rubric)
    )


def full_points(rubric: Sequence[RubricItem]) -> float:
    """What a mark by hand is out of."""
    return sum(item.points for item in rubric) or 100
