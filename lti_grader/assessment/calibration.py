"""Intervals from out-of-fold errors, and the test that a model must pass before it gives any grade."""

import numpy as np

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.results import Record

COVERAGE = 0.8
# How far another class's marks may sit from this one's, as a share of the model's error: before and after
# that class has sat an exam.
NEW_CLASS_SHIFT, CORRECTED_SHIFT = 0.6, 0.45
# Every fold takes the test, so each takes it at 1% to hold the model as a whole to about 5%.
SIGNIFICANCE = 0.01
PERMUTATIONS = 499
# Beating the class mean by less than this is not worth a grade.
LEAST_GAIN = 0.02


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


class Calibration(Record):
    """Marks here run from 0 to 1."""

    error: float
    bend: float
    """How much errors narrow toward the ends of the scale: 0 is not at all."""
    factor: float
    """The conformal quantile of the errors, each divided by its expected size."""

    @classmethod
    def fit(cls, predicted: Floats, marks: Floats, imprecision: Floats) -> "Calibration":
        """``marks`` has a low and a high end for each student."""
        errors = np.hypot(predicted - marks.mean(axis=1), np.ptp(marks, axis=1) / np.sqrt(12))

        def surprise(candidate: Calibration) -> float:
            sizes = candidate.expected_size(predicted, imprecision)
            return float(np.log(sizes).mean() + np.log(rmse(errors / sizes) + 1e-9))

        error = max(rmse(errors), 1e-4)
        best = min((cls(error=error, bend=bend, factor=1) for bend in (0.0, 0.35, 0.7)), key=surprise)
        level = min(COVERAGE * (1 + 1 / len(errors)), 1)
        factor = np.quantile(errors / best.expected_size(predicted, imprecision), level)
        return cls(error=error, bend=best.bend, factor=max(factor, 1e-3))

    def expected_size(self, predicted: Floats, imprecision: Floats) -> Floats:
        share = (np.clip(predicted, 0, 1) + 0.1) / 1.2
        return np.hypot(self.error * (4 * share * (1 - share)) ** self.bend, imprecision)

    def half_width(self, predicted: Floats, imprecision: Floats, shift: Floats | float = 0.0) -> Floats:
        return self.factor * self.expected_size(predicted, imprecision) * np.hypot(1, shift)


def beats_class_mean(candidates: Floats, chosen: int, mean: Floats, marks: Floats, seed: int) -> bool:
    """A permutation test on out-of-fold predictions, a row for each candidate.

    The chosen one must beat the best of them all on shuffled marks, or a choice could pass by luck.
    """
    if rmse(candidates[chosen] - marks) > (1 - LEAST_GAIN) * rmse(mean - marks):
        return False
    centred = candidates - candidates.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12
    shuffled = np.random.default_rng(seed).permuted(np.tile(marks, (PERMUTATIONS, 1)), axis=1)
    as_good = ((centred @ shuffled.T).max(axis=0) >= centred[chosen] @ marks).sum()
    return bool((as_good + 1) / (PERMUTATIONS + 1) <= SIGNIFICANCE)
