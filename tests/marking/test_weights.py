import numpy as np
import pytest

from lti_grader.errors import UserError
from lti_grader.marking.weights import Example, error_with, fit_weights

NAMES = ("tests", "structure", "rubric")


def sample(mark, students=40):
    generator = np.random.default_rng(0)
    rows = generator.random((students, 3))
    return [
        Example(n, dict(zip(NAMES, row, strict=True)), mark(row, generator)) for n, row in enumerate(rows)
    ]


def test_a_teachers_weights_are_recovered():
    examples = sample(lambda row, noise: row @ [0.7, 0.3, 0] + noise.normal(0, 0.02))
    fitted = fit_weights(examples)
    assert list(fitted.weights.values()) == pytest.approx([0.7, 0.3, 0], abs=0.03)
    assert fitted.error < 0.03 < fitted.errors_alone["tests"] < fitted.mean_error
    assert error_with({"tests": 5}, examples) == pytest.approx(fitted.errors_alone["tests"])


def test_the_error_is_out_of_fold():
    examples = sample(lambda row, noise: noise.random(), students=9)
    fitted = fit_weights(examples)
    assert fitted.error > error_with(fitted.weights, examples)


def test_a_criterion_that_the_teacher_marks_against_gets_no_weight():
    weights = fit_weights(sample(lambda row, noise: row[0] - 0.3 * row[2])).weights
    assert weights["rubric"] == 0
    assert sum(weights.values()) == pytest.approx(1)


def test_too_few_students_or_criteria_are_refused():
    examples = sample(lambda row, noise: row[0])
    with pytest.raises(UserError, match="at least 8 students, and 2 have"):
        fit_weights([example._replace(student=example.student % 2) for example in examples])
    with pytest.raises(UserError, match="two or more criteria"):
        fit_weights([example._replace(parts={"tests": 1}) for example in examples])
