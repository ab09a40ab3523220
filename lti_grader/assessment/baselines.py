"""The simple forecasts that a model is shown beside."""

from collections.abc import Sequence

import numpy as np

from lti_grader.assessment.arrays import Floats, Ints, group_mean
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.targets import count_held, held_marks
from lti_grader.messages import msg

LABELS = {
    "model": msg("This model"),
    "mean": msg("The class's average mark"),
    "solved": msg("A line through the number of exercises solved"),
    "scores": msg("A line through the average score"),
    "last_exam": msg("A line through the last exam"),
}


def baseline_inputs(work: Coursework, known: Sequence[str] = ()) -> dict[str, Floats]:
    """The one number for each student that each baseline draws its line through."""
    best = work.gains[work.best]
    inputs = {"mean": np.zeros(work.size), "solved": work.highest(work.solved).sum(axis=1)}
    if not np.isnan(best.score).all():
        inputs["scores"] = group_mean(best.student, best.score, work.size)
    for exam in filter(None, map(work.table.course.exam, known)):
        if count_held(exam, work.table, work.cut):
            inputs["last_exam"] = held_marks(exam, work.table, work.cut).mean(axis=1)
    return inputs


def line_through(inputs: Floats, marks: Floats, new_inputs: Floats) -> Floats:
    """Fit a least-squares line. An unknown input counts as the average one."""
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
