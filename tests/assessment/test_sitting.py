"""Those who will not sit the exam, and what several terms teach."""

from dataclasses import replace

import numpy as np
import pytest

from lti_grader.assessment.assessing import assess
from lti_grader.assessment.records import Student
from lti_grader.assessment.results import Verdict
from lti_grader.assessment.training import train
from tests.support.generated_courses import generate, with_marks
from tests.support.models import grades, of, quick, week


def leaving(made, *, recorded=True, marks=None):
    """The weaker a student's mark would have been, the likelier they are to stay away."""
    rng = np.random.default_rng(0)
    absent = frozenset(student for student, mark in made.marks.items() if mark + rng.logistic() < 5.5)
    sat = {student: mark for student, mark in (marks or made.marks).items() if student not in absent}
    final = replace(
        with_marks(made.course, "final", sat).exam("final"), absent=absent if recorded else frozenset()
    )
    return replace(made.course, exams=[final]), np.mean([sat.get(each, 0) >= 5 for each in made.marks])


def term(seed=0, **settings):
    return generate(**{"size": 120, "weeks": 6, "source": False, "seed": seed, **settings})


def test_the_chance_of_failing_includes_not_sitting():
    model = train(leaving(term())[0], quick())
    course, passed = leaving(term(1, prefix="t"))
    result = assess(model, replace(course, exams=[], students=[*course.students, Student("idle")]))
    assert result.pass_rate.low <= passed <= result.pass_rate.high
    assert result.pass_rate.absent == pytest.approx(len(course.exams[0].absent) / 120, abs=0.1)
    assert all(0 < each.risk.absent_chance <= each.risk.fail_chance for each in result.students)
    idle = result.students[-1]
    assert (idle.estimate, idle.risk.absent_chance > 0.9) == (None, True)


def test_a_mark_that_is_not_entered_is_not_an_absence():
    course, _ = leaving(term(), recorded=False)
    result = assess(train(course, quick()), course)
    assert (result.card.absent, result.pass_rate.absent) == (0, 0)


def test_sitting_is_forecast_where_marks_cannot_be():
    made = term()
    noise = dict(zip(made.marks, np.random.default_rng(1).uniform(3, 9, 120).tolist(), strict=True))
    course, _ = leaving(made, marks=noise)
    result = assess(train(course, quick()), course)
    assert not grades(result)
    assert result.card.verdict is Verdict.FINDING_HELP
    assert (
        np.corrcoef([(each.progress, each.risk.fail_chance) for each in result.students], rowvar=False)[0, 1]
        < -0.7
    )


def test_a_student_s_own_absence_does_not_move_their_assessment():
    course, _ = leaving(term(size=60))
    final = course.exams[0]
    student = min(final.absent)
    pending = replace(course, exams=[replace(final, absent=final.absent - {student})])
    before, after = (assess(train(each, quick()), each) for each in (course, pending))
    assert of(before, student) == of(after, student)


def terms(*shifts):
    return [
        replace(
            term(at, size=50, shift=shift, start=week(-52 * at), prefix=f"{at}-").course, name=str(2024 - at)
        )
        for at, shift in enumerate(shifts)
    ]


def test_every_term_teaches_at_its_own_level():
    newest, *earlier = classes = terms(1, -1, 0)
    model = train(newest, quick(earlier_stages=True), earlier=earlier)
    assert (model.card.terms, model.card.students) == (("2024", "2023", "2022"), 150)
    assert model.stages[1].card.students > 140
    for course in [*classes, term(9, prefix="new").course]:
        marks, given = course.exam("final").marks, grades(assess(model, replace(course, exams=[])))
        assert np.mean([grade - marks[each].low for each, grade in given.items()]) == pytest.approx(
            0, abs=0.35
        )


def test_a_new_class_s_range_follows_how_far_terms_have_differed():
    new = replace(term(9, prefix="new").course, exams=[])

    def width(*shifts):
        newest, *earlier = terms(*shifts)
        students = assess(train(newest, quick(), earlier=earlier), new).students
        return np.mean([each.estimate.high - each.estimate.low for each in students if each.estimate])

    assert width(1.2, -1.2, 0) > 1.25 * width(0, 0, 0)
