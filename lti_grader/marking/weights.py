"""Weights for the automatic criteria, fitted to marks that a teacher gave."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lti_grader.errors import UserError

FEWEST_STUDENTS = 8
_FOLDS = 10
# How heavily the least squares count the one equation that makes the weights sum to 1.
_SUM_TO_ONE = 1e4


class Example(NamedTuple):
    """One marked attempt, all on a scale of 0 to 1. Examples of one `student` stay in one fold."""

    student: int | str
    parts: Mapping[str, float]
    mark: float


class FittedWeights(NamedTuple):
    """Fitted weights and their errors, which are root mean squares on the scale of 0 to 1."""

    weights: dict[str, float]
    error: float
    """Of weights fitted without the student being marked."""
    mean_error: float
    """Of giving each student the others' average."""
    errors_alone: dict[str, float]
    """Of each criterion as the whole mark."""


def fit_weights(examples: Sequence[Example]) -> FittedWeights:
    """Least squares over the criteria that every example has. The weights are shares: none is negative."""
    students = {student: index for index, student in enumerate(dict.fromkeys(e.student for e in examples))}
    if len(students) < FEWEST_STUDENTS:
        raise UserError(
            "Weights need your own marks for at least %(needed)s students, and %(marked)s have one.",
            needed=FEWEST_STUDENTS,
            marked=len(students),
        )
    names = [name for name in examples[0].parts if all(name in example.parts for example in examples)]
    if len(names) < 2:
        raise UserError("Weights need two or more criteria. Add a model solution, or tests.")
    parts = np.array([[example.parts[name] for name in names] for example in examples])
    marks = np.array([example.mark for example in examples])
    folds = np.array([students[example.student] % _FOLDS for example in examples])
    predicted, averages = np.empty(len(marks)), np.empty(len(marks))
    for fold in np.unique(folds):
        held_out = folds == fold
        predicted[held_out] = parts[held_out] @ _shares(parts[~held_out], marks[~held_out])
        averages[held_out] = marks[~held_out].mean()
    return FittedWeights(
        dict(zip(names, _shares(parts, marks).tolist(), strict=True)),
        _root_mean_square(predicted - marks),
        _root_mean_square(averages - marks),
        {name: _root_mean_square(column - marks) for name, column in zip(names, parts.T, strict=True)},
    )


def error_with(weights: Mapping[str, float], examples: Sequence[Example]) -> float:
    """The error of weights that were not fitted to these examples, in any unit."""
    total = sum(weights.values())
    marks = [sum(weight * e.parts.get(name, 0) for name, weight in weights.items()) / total for e in examples]
    return _root_mean_square(np.array(marks) - [example.mark for example in examples])


def _shares(parts: NDArray[np.float64], marks: NDArray[np.float64]) -> NDArray[np.float64]:
    # SciPy is slow to import, and web processes seldom need it.
    from scipy.optimize import nnls

    weights, _ = nnls(np.vstack([parts, np.full(parts.shape[1], _SUM_TO_ONE)]), np.append(marks, _SUM_TO_ONE))
    return weights / weights.sum()


def _root_mean_square(errors: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean(errors**2)))
