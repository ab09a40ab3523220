"""The simple forecasts that a model is shown beside."""

import numpy as np

from lti_grader.assessment.arrays import Floats, Ints, group_mean
from lti_grader.assessment.evidence import Evidence, Portfolio
from lti_grader.assessment.features import EXAM
from lti_grader.messages import msg

LABELS = {
    "model": msg("This model"),
    "mean": msg("The class's average mark"),
    "solved": msg("A line through the number of exercises solved"),
    "scores": msg("A line through the average score"),
    "last_exam": msg("A line through the last exam"),
}


def baseline_inputs(portfolio: Portfolio, evidence: Evidence) -> dict[str, Floats]:
    """The one number for each student that each baseline draws its line through."""
    files = portfolio.files
    inputs = {"mean": np.zeros(portfolio.size), "solved": portfolio.count(portfolio.solved)}
    if not np.isnan(files.score).all():
        inputs["scores"] = group_mean(files.student, files.score, portfolio.size)
    if exams := [name for name in evidence.names if name.startswith(EXAM)]:
        inputs["last_exam"] = evidence.columns(exams[-1:]).values[:, 0]
    return inputs


def line_through(inputs: Floats, marks: Floats, new_inputs: Floats) -> Floats:
    """Least squares. An unknown input counts as the average one."""
    known = inputs[~np.isnan(inputs)]
    centre = known.mean() if known.size else 0.0
    seen, new = np.nan_to_num(inputs - centre), np.nan_to_num(new_inputs - centre)
    return marks.mean() + new * (seen @ marks) / (seen @ seen or np.inf)


def out_of_fold_line(inputs: Floats, marks: Floats, folds: Ints) -> Floats:
    predicted = np.empty(len(marks))
    for fold in np.unique(folds):
        held = folds == fold
        predicted[held] = line_through(inputs[~held], marks[~held], inputs[held])
    return predicted
