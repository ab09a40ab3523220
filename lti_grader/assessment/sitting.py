"""Who will sit the exam: an index of the same features, through a logistic curve."""

import numpy as np
from scipy.special import expit, logit

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.calibration import beats_average, class_spread, logistic
from lti_grader.assessment.evidence import Evidence, TrainingSet
from lti_grader.assessment.features import Use
from lti_grader.assessment.index import ProgressIndex, fit_index
from lti_grader.assessment.results import Record

# Prior deviations in log odds: of the curve's level and rise, and between classes.
PRIOR_DEVIATION, USUAL_CLASS_SPREAD = 2.0, 0.55


class AttendanceModel(Record):
    index: ProgressIndex
    """In log odds of sitting."""
    levels: tuple[float, ...]
    """What each term adds to it."""
    error: float
    class_spread: float
    """In log odds: the standard error of the level, and how far a new class may sit from it."""
    beats_average: bool

    def chance(self, evidence: Evidence, term: int | None) -> Floats:
        return expit(
            self.index(self.index.standardised(evidence)) + (0 if term is None else self.levels[term])
        )


def fit_sitting(students: TrainingSet, use: Use, seed: int) -> AttendanceModel | None:
    """Fit the chance of sitting the exam.

    None where nobody is known to have been absent. The curve is fitted to out-of-fold values.
    """
    sat = students.sat.astype(float)
    if sat.all() or not sat.any():
        return None
    evidence, terms = students.evidence.informative(), students.terms
    held_out, average = np.empty((2, len(sat)))
    for held in students.inner_folds(seed):
        inner = fit_index(evidence.rows(~held), sat[~held], terms[~held], use)
        held_out[held], average[held] = inner(inner.standardised(evidence.rows(held))), sat[~held].mean()
    index = fit_index(evidence, sat, terms, use).keeping(())
    # Each fold's own average would pass for a signal, of the wrong sign.
    signal = held_out - average
    spread = signal.std() or 1.0
    dummies = terms[:, None] == np.arange(len(students.comparable))
    means = np.append(0, np.full(dummies.shape[1], logit(sat.mean())))
    fitted = logistic(
        np.column_stack([signal / spread, dummies]), sat, means, np.full(len(means), PRIOR_DEVIATION)
    )
    slope, levels = max(fitted[0], 0), fitted[1:]
    chances = expit(slope * signal / spread + levels[terms])
    level = np.mean(levels[students.anchors])
    information = np.mean(chances * (1 - chances))
    curve = {
        "weights": index.weights * slope / spread,
        "intercept": float(level + (index.intercept - sat.mean()) * slope / spread),
    }
    by_term = np.array([sat[each].mean() if each.any() else 0 for each in dummies.T])[terms]
    between = (sat - chances) / information + levels[terms] - level
    return AttendanceModel(
        index=index.model_copy(update=curve),
        levels=(levels - level).tolist(),
        error=(information * len(sat)) ** -0.5,
        class_spread=class_spread(between, students.classes, len(set(terms)), USUAL_CLASS_SPREAD),
        beats_average=beats_average(chances - by_term, 0 * sat, sat - by_term, seed),
    )
