"""How a student gets to an answer, and what it earns."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np

from lti_grader.assessment.assessing import assess
from lti_grader.assessment.history import traced
from lti_grader.assessment.options import SUSPICION, Family
from lti_grader.assessment.records import Run, Work
from lti_grader.assessment.training import train
from lti_grader.metrics import measure
from tests.support.generated_courses import generate, main_cause, padded, program, with_marks
from tests.support.laws import restyled
from tests.support.models import error, grades, quick, week

HOUR = timedelta(hours=1)


def history(*sources):
    """Of the last source, which is handed in after the others were run. A pair names an error."""
    *runs, last = [each if isinstance(each, tuple) else (each, None) for each in sources]
    runs = [Run("ann", "lab", "", week(1) + at * HOUR, measure(code), e) for at, (code, e) in enumerate(runs)]
    return next(traced([Work("ann", "lab", "", week(2), 1.0, code=measure(last[0]))], runs))[1]


def test_only_a_working_version_that_was_changed_is_a_step():
    final = program(0, steps=3)
    assert history(program(0, steps=2), final).stepwise
    assert not history(final, restyled(final), padded(final), final).stepwise
    assert not history("print(1)", final).stepwise
    assert not history((program(0, steps=2), "NameError"), final).stepwise


def test_running_the_same_error_again_is_not_a_failure_to_mend_it():
    broken, other = (program(0, steps=0), "NameError"), (program(0, steps=1), "NameError")
    assert history(broken, broken, broken, program(0)).mended == 1
    assert history(broken, other, program(0)).mended == 0.5


@cache
def stepwise_class():
    """Every second student builds answers up in runs, and gets two marks more."""
    made = generate(size=80, weeks=6)
    builders = set(list(made.marks)[::2])
    draft, final = measure(program(0, steps=2)), measure(program(0, steps=3))
    work = [each._replace(code=final) for each in made.course.work]
    runs = [Run(*each[:3], each.submitted_at - HOUR, draft) for each in work if each.student in builders]
    marks = {student: 0.8 * mark + 2 * (student in builders) for student, mark in made.marks.items()}
    course = with_marks(replace(made.course, work=work, runs=runs), "final", marks)
    return course, train(course, quick(without=SUSPICION)), marks


def test_steps_of_their_own_earn_credit():
    course, model, marks = stepwise_class()
    result, blind = assess(model, course), train(course, quick(without=SUSPICION | {Family.HISTORY}))
    assert error(result, marks) < 0.8 * error(assess(blind, course), marks)
    builders = [each.estimate for each in result.students[::2]]
    assert any(
        reason.features == ("own_steps",) and reason.amount > 0.3
        for each in builders
        for reason in each.reasons
    )
    assert main_cause(builders).families[0] in (Family.HISTORY, Family.COMPLETION)


def test_runs_never_cost_anything_and_having_none_is_as_good_as_the_usual_few():
    course, model, _ = stepwise_class()
    given, without = grades(assess(model, course)), grades(assess(model, replace(course, runs=[])))
    assert all(given[student] >= grade for student, grade in without.items())
    some = [each for each in course.runs if each.assignment in ("week1", "week2")]
    few = grades(assess(model, replace(course, runs=some)))
    assert np.median([few[student] - without[student] for student in list(few)[::2]]) == 0


def test_idle_runs_earn_nothing():
    course, model, _ = stepwise_class()
    same, other = measure(restyled(padded(program(0, steps=3)))), measure(program(0, steps=4))
    idle = [
        Run(*each[:3], each.submitted_at - 2 * HOUR, code) for each in course.work for code in (same, None)
    ]
    afterwards = [Run(*each[:3], each.submitted_at + HOUR, other) for each in course.work]
    busy = replace(course, runs=[*course.runs, *idle, *afterwards])
    assert grades(assess(model, busy)) == grades(assess(model, course))


def test_a_model_that_saw_no_runs_ignores_them():
    course = stepwise_class()[0]
    model = train(bare := replace(course, runs=[]), quick(without=SUSPICION))
    assert assess(model, course) == assess(model, bare)
