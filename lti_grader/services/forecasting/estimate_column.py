"""Comparing the gradebook's column of estimates with what is released."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.gradebook import Delivery, GradeColumn
from lti_grader.messages import Message, msg
from lti_grader.services.gradebook.delivery import status


class Difference(NamedTuple):
    name: str
    released: float | None
    why: Message


class ColumnReport(NamedTuple):
    delivered: int
    """Cells that hold their estimate. One that was cleared holds none."""
    waiting: int
    edited: int
    stuck: int
    differences: list[Difference]
    """The cells that waiting alone may not put right."""


def report(db: Session, cohort: Cohort, column: GradeColumn) -> ColumnReport:
    grades = status.grade_statuses(db, cohort, column)
    states = Counter(one.state for one in grades if one.score is not None or one.state != Delivery.DELIVERED)
    differences = []
    for one in grades:
        why = one.cause
        if one.state == Delivery.KEPT and one.in_gradebook is not None:
            why = msg("It holds %(grade)s, which was entered in the gradebook.", grade=one.in_gradebook)
        elif one.state == Delivery.KEPT:
            why = msg(
                "The student was excused in the gradebook, or their cell was emptied. It is left as it is."
            )
        elif one.state == Delivery.HELD:
            why = msg("The LMS does not let the tool read this cell, so changing it waits for your approval.")
        if why:
            differences.append(Difference(one.member.label, one.score, why))
    counts = [states.pop(state, 0) for state in (Delivery.DELIVERED, Delivery.WAITING, Delivery.KEPT)]
    return ColumnReport(counts[0], counts[1], counts[2], states.total(), differences)
