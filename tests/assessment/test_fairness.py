"""What must not move a grade."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from lti_grader.assessment.assessing import ClassStatistics, assess, class_statistics
from lti_grader.assessment.options import SUSPICION, Family
from lti_grader.assessment.records import Student, Work
from lti_grader.assessment.training import train
from lti_grader.metrics import measure
from tests.support.generated_courses import generate, only, padded, program, with_marks
from tests.support.models import gather, grades, last_year, of, quick, week


@pytest.mark.parametrize("mark", [0, 55, None])
def test_a_student_s_own_mark_does_not_move_their_assessment(mark):
    made = generate(size=45, weeks=4)
    course = replace(made.course, exams=[replace(made.course.exam("final"), scale=None)])
    marks = {student: value for student, value in (made.marks | {"s003": mark}).items() if value is not None}
    courses = course, with_marks(course, "final", marks)
    models = [train(each, quick(earlier_stages=mark == 0)) for each in courses]
    for as_of in (week(2), None):
        before, after = (assess(model, each, as_of) for model, each in zip(models, courses, strict=True))
        assert of(before, "s003")["estimate"]
        assert of(before, "s003") == of(after, "s003")
        assert grades(before) != grades(after)


def test_nothing_after_the_cut_reaches_the_model_or_an_assessment():
    course, cut = generate(size=40, weeks=8).course, week(3.5)
    later = [
        each._replace(score=0.1, attempts=9, code=measure("print(1)"))
        for each in course.work
        if each.submitted_at > cut
    ]
    unplanned = [
        Work("s001", "extra", "", week(5), 1.0),
        Work("s002", "week1", "a", week(6), 0.0),
        Work("s002", "undated"),
    ]
    work = [*(each for each in course.work if each.submitted_at <= cut), *later[::2], *unplanned]
    changed = with_marks(replace(course, work=work), "midterm", {"s001": 1})
    before, after = (train(each, quick(until=cut, known=("midterm",))) for each in (course, changed))
    assert before.id == after.id
    assert assess(before, course, cut) == assess(after, changed, cut)


def test_work_after_the_exam_does_not_move_the_estimate():
    course, model = last_year()
    late = [Work("s001", each.assignment, each.name, week(14), 1.0) for each in course.exercises]
    result = assess(model, replace(course, work=[*course.work, *late]), week(20))
    assert result == assess(model, course, week(20))
    assert result.as_of == course.exam("final").held_at


def test_padding_empty_files_and_repeated_uploads_buy_nothing():
    course, model = last_year()
    own = [
        each._replace(code=measure(program(0)), attempts=None)
        for each in course.work
        if each.student == "s001"
    ][:12]
    others = [each for each in course.work if each.student != "s001"]
    junk = [each._replace(code=measure(padded(program(0)))) for each in own]
    again = [each._replace(submitted_at=week(11.5)) for each in junk]
    empty = [
        Work("s001", each.assignment, each.name, week(11), code=measure("# done\n"))
        for each in course.exercises
    ]
    honest, gamed = (
        assess(model, replace(course, work=others + work)) for work in (own, junk + again + empty)
    )
    assert of(honest, "s001") == of(gamed, "s001")


def test_likeness_to_classmates_is_seen_and_does_not_move_the_released_grade():
    course = generate("timeliness", size=40, weeks=4).course
    released = train(course, quick(without=SUSPICION | {Family.STATIC}))
    first = {
        each[1:3]: each.code
        for each in sorted(course.work, key=lambda each: each.submitted_at)[::-1]
        if each.score
    }
    work = [each._replace(code=first[each[1:3]]) if each.student == "s001" else each for each in course.work]
    copied = replace(course, work=work)
    assert grades(assess(released, copied)) == grades(assess(released, course))
    before, after = (
        gather(each)[1].columns(["independent_credit"]).values[1, 0] for each in (course, copied)
    )
    assert after < before


@pytest.mark.parametrize("as_of", [week(4.5), None])
@pytest.mark.parametrize("tagged", [True, False])
def test_one_student_against_stored_statistics_gets_the_same_answer(as_of, tagged):
    course, model = last_year()
    if not tagged:
        course = replace(course, exercises=[replace(each, concepts=()) for each in course.exercises])
    stored = ClassStatistics.model_validate_json(class_statistics(model, course, as_of).model_dump_json())
    together = assess(model, course, as_of)
    for student in ("s000", "s013", "s042"):
        assert of(assess(model, only(course, [student]), as_of, stored), student) == of(together, student)


def test_stored_statistics_survive_work_on_an_exercise_that_they_do_not_know():
    course, model = last_year()
    stored = class_statistics(model, course, week(4))
    alone = only(course, ["s000"])
    more = replace(
        alone, work=[*alone.work, Work("s000", "bonus", "", week(3.9), 1.0, 1, measure(program(3)))]
    )
    assert (
        grades(assess(model, more, week(4), stored))["s000"]
        >= grades(assess(model, alone, week(4), stored))["s000"] - 0.1
    )


@pytest.mark.parametrize("years", [0, 1])
def test_a_lone_student_s_folder_is_measured_against_the_model_s_class(years):
    course, model = last_year()
    together, later = grades(assess(model, course)), timedelta(weeks=52 * years)
    due = {(each.assignment, each.name): each.window.due_at + later for each in course.exercises}
    for student in sorted(together, key=together.get)[10::15]:
        alone = only(course, [student])
        work = [
            each._replace(submitted_at=each.submitted_at + later, due_at=due[each[1:3]])
            for each in alone.work
        ]
        result = assess(model, replace(alone, work=work, exercises=[], exams=[]))
        assert grades(result)[student] == pytest.approx(together[student], abs=0.8)


def without_a_timetable(course, students, until):
    due = {(each.assignment, each.name): each.window.due_at for each in course.exercises}
    group = only(course, students)
    work = [each._replace(due_at=due[each[1:3]]) for each in group.work if each.submitted_at <= until]
    return replace(group, work=work, exercises=[], exams=[], cohort=None)


@pytest.mark.parametrize("weeks", [3, 5, 7, 9])
def test_a_few_new_students_in_mid_term_owe_only_what_has_been_set(weeks):
    _, model = last_year()
    course = generate(seed=5, size=40).course
    together = grades(assess(model, replace(course, exams=[]), week(weeks)))
    group = without_a_timetable(course, list(together)[:8], week(weeks))
    apart = grades(assess(model, group))
    # Their files may stop short of the latest deadline, which leaves that week's work optional.
    assert np.mean([grade - together[student] for student, grade in apart.items()]) == pytest.approx(
        0, abs=0.6
    )


def test_a_lone_student_whose_files_stop_early_is_told_which_date_was_assumed():
    course, model = last_year()
    alone = without_a_timetable(course, ["s003"], week(4))
    assert "--until" in str(assess(model, alone).warnings[-1])
    assert "--until" not in str(assess(model, alone, week(4)).warnings[-1])


def test_no_reason_is_too_small_to_show():
    course, model = last_year()
    for estimate in filter(None, (each.estimate for each in assess(model, course).students)):
        amounts = [reason.amount for reason in estimate.reasons]
        assert sum(amounts) == pytest.approx(estimate.grade)
        assert min(map(abs, amounts)) >= 0.005


@pytest.mark.parametrize(
    "allowance",
    [
        {"joined_at": week(7.99)},
        {"excused": frozenset(f"week{number}" for number in range(1, 9))},
        {"deadlines": {f"week{number}": None for number in range(1, 9)}},
    ],
    ids=["late", "excused", "no deadline"],
)
def test_work_that_was_not_asked_of_a_student_is_not_missing(allowance):
    course, model = last_year()
    together = grades(assess(model, course))
    best = max(together, key=together.get)
    recent = [
        each._replace(student="new")
        for each in course.work
        if each.student == best and int(each.assignment[4:]) > 8
    ]

    def estimate(**details):
        students = [*course.students, Student("new", "A", **details)]
        return (
            assess(model, replace(course, students=students, work=[*course.work, *recent]))
            .students[-1]
            .estimate
        )

    excused, careless = estimate(**allowance), estimate()
    assert excused.grade > careless.grade + 2
    assert excused.grade == pytest.approx(together[best], abs=1)


def test_less_evidence_gives_a_wider_interval():
    course, model = last_year()

    def width(as_of):
        return np.mean(
            [
                each.estimate.high - each.estimate.low
                for each in assess(model, course, as_of).students
                if each.estimate
            ]
        )

    assert width(week(2)) > width(week(6)) > width(None)
