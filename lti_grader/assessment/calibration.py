"""Intervals from out-of-fold errors, and the test that a model must pass before it gives any grade."""

from math import isclose
from typing import Any, Self

import numpy as np
from scipy.special import expit

from lti_grader.assessment.arrays import Floats, Ints, group_mean
from lti_grader.assessment.results import TIE, Record

COVERAGE = 0.8
# Errors are taken as logistic, whose 80% interval reaches this many log odds each way.
LOG_ODDS = np.log((1 + COVERAGE) / (1 - COVERAGE))
# Before any are seen, sections are taken to differ by this share of a student's error, and terms by as much
# again. The first belief counts as this many sections.
USUAL_CLASS_SPREAD, USUAL_CLASSES = 0.35, 3
FEWEST_IN_CLASS = 5
# Every fold takes the test, so each takes it at 1% to hold the model as a whole to about 5%.
SIGNIFICANCE = 0.01
PERMUTATIONS = 499
NEWTON_STEPS = 8


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def class_spread(errors: Floats, classes: Ints, n_terms: int, usual: float) -> float:
    """How far a new class may sit from these: the deviation of their mean errors, beyond chance."""
    counts = np.bincount(classes)
    large = counts >= FEWEST_IN_CLASS
    means, count = group_mean(classes, errors, len(counts))[large], max(large.sum(), 1)
    seen = 0.0
    if count > 1:
        seen = max(means.var(ddof=1) - np.mean(errors.var() / counts[large]), 0)
    variance = (USUAL_CLASSES * usual**2 + (count - 1) * seen) / (USUAL_CLASSES + count - 1)
    # Sections of one term cannot show how terms differ.
    return float(np.sqrt(variance * (1 + 1 / count) + usual**2 / n_terms))


class Calibration(Record):
    """Turns predictions into intervals and chances of passing. Marks here run from 0 to 1."""

    error: float
    bend: float
    """How much errors narrow toward the ends of the scale: 0 is not at all."""
    factor: float
    """The conformal quantile of the errors, each divided by its expected size."""
    class_spread: float = 0.6
    """How far a new class's marks may sit from these, as a share of ``error``."""
    pass_curve: tuple[float, float, float] | None = None
    """A pass mark, and the intercept and slope that correct the log odds of reaching it."""

    @classmethod
    def fit(cls, predicted: Floats, marks: Floats, imprecision: Floats) -> "Calibration":
        """Calibrate on out-of-fold predictions. ``marks`` has a low and a high end for each student."""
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

    def with_pass_curve(
        self, predicted: Floats, marks: Floats, imprecision: Floats, pass_share: float
    ) -> Self:
        """Fit the chance of passing.

        Marks are often skewed or bunched at the pass mark, so errors alone would mislead.
        """
        odds = LOG_ODDS * (predicted - pass_share) / self.half_width(predicted, imprecision)
        passed = marks.mean(axis=1) >= pass_share - 1e-9
        intercept, slope = logistic(np.column_stack([np.ones(len(odds)), odds]), passed, (0, 1), (1, 0.3))
        return self.model_copy(update={"pass_curve": (pass_share, float(intercept), max(float(slope), 0.1))})

    def pass_chance(self, predicted: Floats, half_width: Floats, pass_share: float) -> Floats:
        """The chance of passing, for a student who sits the exam."""
        odds = LOG_ODDS * (predicted - pass_share) / half_width
        if self.pass_curve and isclose(self.pass_curve[0], pass_share):
            odds = self.pass_curve[1] + self.pass_curve[2] * odds
        return expit(odds)


def logistic(design: Floats, outcomes: Any, means: Any, deviations: Any) -> Floats:
    """The weights of a logistic regression, under a normal prior."""
    weights, precision = np.array(means, dtype=float), np.diag(np.power(deviations, -2.0))
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ weights)
        curvature = (design.T * chances * (1 - chances)) @ design + precision
        step = np.linalg.solve(curvature, design.T @ (outcomes - chances) - precision @ (weights - means))
        weights += step / max(np.abs(step).max(), 1)
    return weights


def beats_average(predicted: Floats, average: Floats, actual: Floats, seed: int) -> bool:
    """Whether out-of-fold predictions err less than the class's average, and pass a permutation test."""
    if rmse(predicted - actual) >= (1 - TIE) * rmse(average - actual):
        return False
    shuffled = np.random.default_rng(seed).permuted(np.tile(actual, (PERMUTATIONS, 1)), axis=1)
    as_good = (shuffled @ predicted >= actual @ predicted).sum()
    return bool((as_good + 1) / (PERMUTATIONS + 1) <= SIGNIFICANCE)
