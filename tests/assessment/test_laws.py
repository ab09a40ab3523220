"""The laws of an estimate, on generated courses, at any date, for the model's class and a new one."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lti_grader.assessment.assessing import assess
from lti_grader.assessment.options import SUSPICION
from lti_grader.assessment.records import Exercise, Window, Work
from lti_grader.assessment.training import train
from lti_grader.metrics import measure
from tests.support import laws
from tests.support.generated_courses import generate, program, with_history
from tests.support.models import grades, quick, week

WEEKS = 6
quickly = settings(max_examples=12, derandomize=True, deadline=None, database=None)
causes = st.sampled_from(["diligence", "more attempts", "timeliness"])
weeks = st.none() | st.floats(1.1, WEEKS + 2)


@cache
def course_of(cause, new=False):
    made = generate(cause, size=60, seed=new, weeks=WEEKS, start=week(52 * new), prefix="st"[new])
    return with_history(made.course)


@cache
def model_of(cause, released):
    without = SUSPICION if released else frozenset()
    return train(course_of(cause), quick(earlier_stages=True, without=without))


def trial(cause, released, new, at, seed):
    as_of = at and week(at + 52 * new)
    return laws.Trial(model_of(cause, released), course_of(cause, new), as_of, seed)


@pytest.mark.parametrize("law", laws.FOR_RELEASE)
@quickly
@given(causes, st.booleans(), weeks, st.integers(0, 999))
def test_a_released_estimate_keeps(law, cause, new, at, seed):
    case = trial(cause, True, new, at, seed)
    # A new class's midterm corrects its level, by the work handed in before it. These uploads may be older.
    case = laws.Trial(case.model, replace(case.course, exams=[]), case.as_of, seed) if new else case
    assert law(case) <= laws.TOLERANCE


@pytest.mark.parametrize("law", laws.FOR_STAFF)
@quickly
@given(causes, st.booleans(), weeks, st.integers(0, 999))
def test_the_staff_s_forecast_keeps(law, cause, new, at, seed):
    assert law(trial(cause, False, new, at, seed)) <= laws.TOLERANCE


def test_the_laws_are_tried_on_models_that_give_grades():
    for cause in ("diligence", "timeliness"):
        assert len(trial(cause, True, False, 3.5, 0).before) > 50
    assert len(trial("more attempts", False, True, None, 0).before) > 50


def test_an_upload_after_a_new_class_s_midterm_moves_no_classmate():
    case = trial("diligence", True, True, 5.5, 0)
    uploads = [case.upload(each, 1.0)._replace(submitted_at=case.now) for each in list(case.before)[30:]]
    moves = case.moves(work=[*case.course.work, *uploads])
    assert any("midterm" in str(each.sentence) for each in case.result.students[0].estimate.reasons)
    assert not any(moves[each] for each in list(case.before)[:30])


@quickly
@given(st.booleans(), weeks, st.integers(0, 999))
def test_names_comments_and_layout_change_nothing(released, at, seed):
    case = trial("diligence", released, False, at, seed)
    sources = {
        measure(source).fingerprint: source
        for source in (program(number % 2, style=number) for number in range(6))
    }
    pairs = [(measure(each), measure(laws.restyled(each))) for each in sources.values()]
    chosen = [case.pick(pairs) for _ in case.course.work]
    plain = [each._replace(code=pair[0]) for each, pair in zip(case.course.work, chosen, strict=True)]
    fancy = [each._replace(code=case.pick(pair)) for each, pair in zip(case.course.work, chosen, strict=True)]
    assert case.moves(work=plain) == case.moves(work=fancy)


@pytest.mark.parametrize("released", [True, False])
def test_work_that_is_not_yet_due_is_not_missing(released):
    course, model, now = course_of("diligence"), model_of("diligence", released), week(3.1)
    project = Exercise("project", "", (), Window(week(0), week(10)))
    before, after = (
        assess(model, each, now) for each in (course, replace(course, exercises=[*course.exercises, project]))
    )
    assert after.students == before.students


def test_a_poor_try_at_work_that_is_not_yet_due_costs_nothing():
    course, model, now = course_of("diligence"), model_of("diligence", True), week(3.1)
    tries = [Work(each.id, "week5", "a", now - timedelta(hours=1), 0.0) for each in course.students]
    before, after = (
        assess(model, each, now) for each in (course, replace(course, work=[*course.work, *tries]))
    )
    assert grades(before).items() <= grades(after).items()
    assert [each.progress for each in after.students] == [each.progress for each in before.students]
