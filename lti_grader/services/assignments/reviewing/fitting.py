"""Fitting an exercise's weights to the attempts that staff have marked."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Result, Review
from lti_grader.db.tables.courses import Member, Role
from lti_grader.errors import UserError
from lti_grader.marking.criteria import Weights
from lti_grader.marking.results import Evaluation
from lti_grader.marking.weights import Example, FittedWeights, error_with, fit_weights
from lti_grader.services.assignments import authoring
from lti_grader.services.assignments.rules import criteria_of, draft_of


class WeightsProposal(NamedTuple):
    fitted: FittedWeights
    marked: int
    current: dict[str, float]
    """The automatic criteria's shares of their own total."""
    current_error: float | None

    @property
    def percentages(self) -> dict[str, int]:
        """The shares as whole numbers that sum to 100."""
        rounded = {name: round(100 * share) for name, share in self.fitted.weights.items()}
        rounded[max(rounded, key=rounded.__getitem__)] += 100 - sum(rounded.values())
        return rounded


def propose(db: Session, exercise: Exercise) -> WeightsProposal:
    """Fit weights to the marks given by hand. Raises UserError while there is too little to fit."""
    first_student = func.min(Member.id)
    credited = (
        select(first_student).join(Credit).where(Credit.attempt_id == Attempt.id, Member.role == Role.STUDENT)
    )
    query = (
        select(credited.scalar_subquery(), Result.report, Review.adjusted_score, Review.rulings)
        .select_from(Attempt)
        .join(Result)
        .join(Review)
    )
    examples = []
    with_code = query.where(Attempt.exercise_id == exercise.id, Attempt.files.any())
    for student, report, mark, rulings in db.execute(with_code.order_by(Attempt.id)):
        evaluation = Evaluation.model_validate(report).ruled(rulings)
        # A broken rule has a penalty of its own, which the weights should not learn as well.
        if student and mark is not None and evaluation.parts and not evaluation.broken_rules:
            examples.append(Example(student, evaluation.parts, mark))
    fitted = fit_weights(examples)
    shares = {name: share for name, share in criteria_of(exercise).shares().items() if name != "manual"}
    current = {name: share / sum(shares.values()) for name, share in shares.items()}
    return WeightsProposal(fitted, len(examples), current, error_with(current, examples) if current else None)


def adopt(db: Session, exercise: Exercise, actor: Member, seen: str) -> None:
    """Put the proposed weights in the draft. A manual part beside automatic ones keeps its share."""
    percentages = propose(db, exercise).percentages
    if seen != str(percentages):
        raise UserError(
            "The marks changed while you were looking. Open the page again to see the new weights."
        )
    shares = draft_of(exercise).shares()
    manual = shares.get("manual", 0) if len(shares) > 1 else 0
    weights = dict.fromkeys(Weights.model_fields, 0.0) | {"manual": round(100 * manual, 2)}
    weights |= {name: round(percent * (1 - manual), 2) for name, percent in percentages.items()}
    authoring.edit(db, exercise, actor, weights=Weights(**weights))
