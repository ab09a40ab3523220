"""What a course's estimates are fit for today."""

from enum import StrEnum
from typing import NamedTuple

from sqlalchemy.orm import Session

from lti_grader.assessment.results import (
    GRADING_COVERAGE,
    GRADING_ERROR,
    GRADING_STUDENTS,
    TIE,
    VERDICT_LABELS,
    Card,
    Status,
    Verdict,
)
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.estimates import METHOD_VERSION, Purpose
from lti_grader.messages import Message, msg
from lti_grader.services.forecasting import class_forecast, exam_checks
from lti_grader.services.forecasting.exam_checks import ExamProblem


class Badge(StrEnum):
    BETTER = "better"
    TIED = "tied"
    WORSE = "worse"
    UNTESTED = "untested"
    ABSTAINS = "abstains"


class BaselineComparison(NamedTuple):
    """A model beside the best simple guess. The badge follows from the two errors."""

    badge: Badge
    error: float | None = None
    rival: float | None = None


class Suitability(NamedTuple):
    verdict: Verdict
    reasons: list[Message]
    off_the_scale: list[ExamProblem]

    @property
    def label(self) -> Message:
        return VERDICT_LABELS[self.verdict]


def compare(card: Card) -> BaselineComparison:
    errors = {score.key: score.rmse for score in card.scores}
    error = errors.pop("model", None)
    if card.status == Status.ABSTAINS:
        return BaselineComparison(Badge.ABSTAINS)
    if error is None or not errors:
        return BaselineComparison(Badge.UNTESTED)
    rival = min(errors.values())
    badge = (
        Badge.BETTER
        if error < (1 - TIE) * rival
        else Badge.TIED
        if error <= (1 + TIE) * rival
        else Badge.WORSE
    )
    return BaselineComparison(Badge.UNTESTED if card.status == Status.UNVALIDATED else badge, error, rival)


def suitability(db: Session, cohort: Cohort) -> Suitability:
    """Judge what the course's estimates are fit for.

    Grades come from the released model alone, while the forecast may still find who needs help.
    """
    released, staffs = (
        class_forecast.latest(db, cohort, one) for one in (Purpose.RELEASABLE, Purpose.FORECAST)
    )
    problems = exam_checks.marks_off_the_scale(db, cohort.course)
    if not (released and released.model and (card := released.summary.card)):
        return Suitability(Verdict.NOTHING_YET, [msg("There is no model yet.")], problems)
    verdict, reasons = card.verdict, _measured(card)
    if verdict == Verdict.GRADING and (problems or released.summary.warnings):
        verdict = Verdict.FINDING_HELP
        reasons.append(msg("That would do for a grade, but for the warning on this page."))
    elif verdict != Verdict.GRADING and card.status not in (Status.ABSTAINS, Status.UNVALIDATED):
        reasons.append(_needed_for_grades(card))
    if released.model.method_version < METHOD_VERSION:
        verdict = Verdict.FINDING_HELP if verdict == Verdict.GRADING else verdict
        reasons.append(
            msg(
                "An earlier version of the tool trained this model, and measured these errors. With it, more "
                "work can lower an estimate. Train again before you rely on it for grades."
            )
        )
    forecast = staffs.summary.card if staffs else None
    if verdict == Verdict.NOTHING_YET and forecast and forecast.verdict != Verdict.NOTHING_YET:
        verdict = Verdict.FINDING_HELP
        reasons.append(msg("Only the staff's forecast, which has more evidence, tells students apart."))
    return Suitability(verdict, reasons, problems)


def _measured(card: Card) -> list[Message]:
    _, error, rival = compare(card)
    caveats = [] if card.status == Status.LEARNED else [card.summary]
    if error is None or rival is None:
        return caveats
    figures = msg(
        "A released estimate is typically %(error).2f off, out of %(top)s. The best simple guess is "
        "%(rival).2f off.",
        error=error,
        top=card.scale[1],
        rival=rival,
    )
    return [figures, *caveats]


def _needed_for_grades(card: Card) -> Message:
    return msg(
        "Deciding a grade takes an error of at most %(error)s, no worse than the simple guesses, on at least "
        "%(students)d students, with %(coverage)d in 10 of their marks inside their ranges.",
        error=GRADING_ERROR * (card.scale[1] - card.scale[0]),
        students=GRADING_STUDENTS,
        coverage=round(10 * GRADING_COVERAGE),
    )
