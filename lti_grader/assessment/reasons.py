"""Split a grade into parts that add up to it, and say each in words.

The parts are the steps from a typical student to this one: first their credit, with whatever usually comes
with it, and then one feature at a time. The output moves with each feature in one direction only, so the sign
of a step always agrees with the words for it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import feature_of, in_concept
from lti_grader.assessment.options import SUSPICION, Family
from lti_grader.assessment.results import Reason
from lti_grader.assessment.rules import Predictor
from lti_grader.assessment.targets import Scale
from lti_grader.messages import Message, msg

MOST_REASONS = 5
# As shares of the scale.
SMALLEST_REASON, SMALLEST_REMAINDER = 0.004, 0.0005


class Adjustment(NamedTuple):
    """A part of the grade that comes from exams and not from the predictor, for each student."""

    sentence: Message
    amounts: Floats


class Explanation:
    """The parts of one predictor's output for a group of students."""

    def __init__(
        self,
        predictor: Predictor,
        evidence: Evidence,
        level: float,
        scale: Scale,
        adjustments: Sequence[Adjustment],
    ) -> None:
        self.index, self.scale, self.adjustments = predictor.index, scale, adjustments
        names, table = self.index.names, self.index.standardised(evidence)
        with_credit = np.array(
            [name == "credit" or feature_of(name).grows_with_credit for name in names], bool
        )
        current = self.index.given_credit(table) * (with_credit | np.isnan(evidence.columns(names).values))
        self.typical = float(predictor(np.zeros((1, len(names))))[0]) + level
        self.steps = np.zeros(table.shape)
        before = np.full(len(table), self.typical - level)
        for column in sorted(range(len(names)), key=lambda at: names[at] != "credit"):
            current[:, column] = table[:, column]
            after = predictor(current)
            self.steps[:, column], before = after - before, after

    def reasons(self, row: int, grade: float) -> tuple[Reason, ...]:
        parts = [
            Reason(sentence=sentence, amount=self._marks(amounts[row]), families=(Family.EXAMS,))
            for sentence, amounts in self.adjustments
            if abs(amounts[row]) >= SMALLEST_REMAINDER
        ]
        steps = self.steps[row]
        for column in np.argsort(-np.abs(steps), kind="stable")[: MOST_REASONS - len(parts)]:
            if abs(steps[column]) >= SMALLEST_REASON:
                high = bool(steps[column] * self.index.deviations[column] > 0)
                reason = _reason(self.index.names[column], high)
                parts.append(reason.model_copy(update={"amount": self._marks(steps[column])}))
        parts.sort(key=lambda reason: -abs(reason.amount))
        start = round(float(self.scale.mark(self.typical)), 4)
        rest = round(grade - start - sum(reason.amount for reason in parts), 4)
        if abs(rest) < SMALLEST_REMAINDER * self.scale.span:
            # It would be shown as a reason worth 0.00.
            start = round(start + rest, 4)
        else:
            parts.append(Reason(sentence=msg("Smaller effects, and the limits of the scale"), amount=rest))
        return Reason(sentence=msg("Starting point: a student whose work is typical"), amount=start), *parts

    def _marks(self, share: float) -> float:
        return round(float(share) * self.scale.span, 4)


@lru_cache(maxsize=4096)
def _reason(column: str, high: bool) -> Reason:
    feature = feature_of(column)
    return Reason(
        sentence=in_concept(feature.high if high else feature.low, column),
        amount=0,
        features=(column,),
        families=(feature.family,),
        staff_only=feature.family in SUSPICION,
    )
