"""A first year, a later year, and no marks at all."""

from dataclasses import replace

import numpy as np
import pytest

from lti_grader.assessment import likeness
from lti_grader.assessment.assessing import assess, class_statistics
from lti_grader.assessment.options import Kind
from lti_grader.assessment.records import Course, Exercise, Student, Window, Work
from lti_grader.assessment.results import Flag, Status
from lti_grader.assessment.training import train
from lti_grader.metrics import measure
from tests.support.copying import DISGUISED, HONEST, ORIGINAL
from tests.support.generated_courses import START, generate, only, program, with_marks
from tests.support.models import error, gather, grades, last_year, quick, week

NEXT_YEAR = week(52)


def this_year(**settings):
    return generate(seed=5, size=100, start=NEXT_YEAR, **settings)


@pytest.mark.parametrize("weeks", [1, 3, 6, 12])
def test_last_year_s_model_serves_a_folder_that_stops_in_mid_term(weeks):
    made = this_year()
    work = [each for each in made.course.work if each.submitted_at <= week(weeks, NEXT_YEAR)]
    result = assess(last_year()[1], replace(made.course, work=work, exams=[]))
    graded = grades(result)
    assert len(graded) > 90
    assert np.mean(list(graded.values())) == pytest.approx(
        np.mean([made.marks[each] for each in graded]), abs=0.5
    )
    assert error(result, made.marks) < np.std(list(made.marks.values()))


def test_undated_work_is_placed_by_its_deadline():
    course = generate(size=60, weeks=6, source=False).course
    due = {(each.assignment, each.name): each.window.due_at for each in course.exercises}
    course = replace(
        course, work=[each._replace(submitted_at=None, existed_by=due[each[1:3]]) for each in course.work]
    )
    model = train(course, quick(earlier_stages=True))
    assert 0 <= class_statistics(model, course, week(3)).stage < len(model.stages) - 1
    assert max(each.handed_in for each in assess(model, course, week(3)).students) == 6


def test_a_student_of_another_class_with_a_colliding_id_is_new():
    colliding, distinct = (assess(last_year()[1], this_year(prefix=prefix).course) for prefix in "st")
    assert list(grades(colliding).values()) == list(grades(distinct).values())


def changed(course, prefix="", **fields):
    """The course without its timetable, and with the assignments renamed or some fields changed."""
    due = {(each.assignment, each.name): each.window.due_at for each in course.exercises}
    work = [
        each._replace(**{"assignment": prefix + each.assignment, "due_at": due[each[1:3]], **fields})
        for each in course.work
    ]
    return replace(course, work=work, exercises=[], exams=[course.exam("final")])


def bias(result, marks):
    return np.mean([grade - marks[student] for student, grade in grades(result).items()])


@pytest.mark.parametrize("prefix", ["", "new "])
@pytest.mark.parametrize("scored_first", [True, False])
def test_scores_in_only_one_of_the_years_do_not_shift_the_grades(scored_first, prefix):
    then, now = ({}, {"score": None}) if scored_first else ({"score": None}, {})
    model, made = train(changed(generate(size=100).course, **then), quick(kind=Kind.INDEX)), this_year()
    result = assess(model, changed(made.course, prefix, **now))
    assert abs(bias(result, made.marks)) < 0.5
    assert any("Scores on the work" in str(each) for each in result.warnings) == scored_first
    assert any(Flag.FAILING_TESTS in each.flags for each in result.students) != scored_first


@pytest.mark.parametrize("due_first", [True, False])
def test_deadlines_in_only_one_of_the_years_do_not_shift_the_grades(due_first):
    then, now = ({}, {"due_at": None}) if due_first else ({"due_at": None}, {})
    course = changed(generate("timeliness", size=100, source=False).course, **then)
    made = this_year(cause="timeliness", source=False)
    assert (
        abs(bias(assess(train(course, quick(kind=Kind.INDEX)), changed(made.course, **now)), made.marks))
        < 0.3
    )


def test_a_lone_student_with_unknown_exercises_is_warned_about():
    alone = changed(only(this_year().course, ["s000"]), "new ")
    assert any("does not count as missing" in str(each) for each in assess(last_year()[1], alone).warnings)


def test_the_first_exam_corrects_a_shifted_class_and_warns():
    made = this_year(shift=-2)
    blind, corrected = (
        assess(last_year()[1], course) for course in (replace(made.course, exams=[]), made.course)
    )
    assert error(corrected, made.marks) < 0.6 * error(blind, made.marks)
    assert "missed this class's midterm" in str(corrected.warnings[0])
    assert not assess(last_year()[1], this_year().course).warnings


def test_a_first_year_forecasts_from_the_midterm_and_says_that_it_is_unvalidated():
    made = generate(size=50)
    course = with_marks(made.course, "final", {})
    model = train(course, quick())
    result = assess(model, course, week(10))
    assert {result.card.status, *(each.status for each in result.students)} == {Status.UNVALIDATED}
    assert error(result, made.marks) < 1.2
    marks = dict(course.exam("midterm").marks) | {"s000": 0}
    assert (
        grades(assess(model, with_marks(course, "midterm", marks), week(10)))["s000"]
        < grades(result)["s000"] - 1
    )


def small_course(*work, **students):
    exercises = [
        Exercise(f"lab{number}", "", ("loops",), Window(week(number), week(number + 1)))
        for number in range(3)
    ]
    ids = sorted({each.student for each in work} | set(students))
    return Course([Student(each, **students.get(each, {})) for each in ids], exercises, work)


def test_before_any_marks_there_is_progress_and_flags_but_no_grade():
    good, broken = measure(program(0)), measure("print(")
    course = small_course(
        *(Work("ann", f"lab{number}", "", week(number + 0.5), 1.0, code=good) for number in range(2)),
        Work("bob", "lab0", "", week(0.5), 0.0, code=broken),
        cat={},
        dan={"deadlines": {"lab0": week(9), "lab1": week(9)}},
    )
    ann, bob, cat, dan = assess(None, course, week(2.5)).students
    assert (ann.estimate, ann.progress, ann.set, ann.flags, str(ann.concepts[0].label)) == (
        None,
        1,
        2,
        (),
        "Secure",
    )
    assert set(bob.flags) == {Flag.DOES_NOT_PARSE, Flag.FAILING_TESTS}
    assert (cat.flags, dan.flags) == ((Flag.NOTHING_HANDED_IN,), ())
    assert not any(each.flags for each in assess(None, course, START).students)


def test_likeness_spares_the_first_author_and_partners():
    def hand_in(student, day, style, partners=()):
        return Work(
            student, "lab0", "", week(day / 7), 1.0, code=measure(program(0, style=style)), partners=partners
        )

    course = small_course(
        hand_in("author", 1, 10),
        hand_in("copier", 2, 10),
        hand_in("pair1", 3, 50, ("pair2",)),
        hand_in("pair2", 4, 50, ("pair1",)),
    )
    work = gather(course)[0]
    assert likeness.repeated(work.table, work.gains, work.repeats).tolist() == [0, 1, 0, 0]


def test_likeness_sees_a_copy_that_was_changed():
    changed = DISGUISED + "print('done', a > b)\n"
    course = small_course(
        *(
            Work(f"s{day}", "lab0", "", week(day / 7), 1.0, code=measure(text))
            for day, text in enumerate([ORIGINAL, changed, *HONEST], 1)
        )
    )
    work = gather(course)[0]
    assert likeness.repeated(work.table, work.gains, work.repeats).tolist() == [0, 1, 0, 0, 0]


def test_files_uploaded_together_are_not_a_burst():
    seconds = {"hasty": 40, "steady": 4000, "together": 0}
    work = [
        Work(who, f"lab{at}", "", week(2 + at * gap / 604_800), 1.0)
        for who, gap in seconds.items()
        for at in range(2)
    ]
    assert likeness.bursts(gather(small_course(*work))[0].gains).tolist() == [0, 1, 0, 0, 0, 0]


def test_where_every_deadline_follows_the_exam_the_exam_is_the_deadline():
    made = generate(size=40, weeks=4, source=False)
    exercises = [replace(each, window=Window(None, week(40))) for each in made.course.exercises]
    model = train(course := replace(made.course, exercises=exercises), quick())
    assert error(assess(model, course, week(6)), made.marks) < 1
    early = assess(model, course, week(3)).students[0]
    assert (early.flags, str(early.why_none)) == ((), "No grade yet: none of the work is due.")


def test_an_undated_class_is_placed_by_its_exercises_alone():
    course = changed(this_year().course, submitted_at=None, due_at=None)
    assert class_statistics(last_year()[1], course).stage == len(last_year()[1].stages) - 1
