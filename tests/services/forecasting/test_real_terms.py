"""What a model learns from, and what is released, as a term takes its turns."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.outbox import TryLater
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, StoredClassAssessment, TrainedModel
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.gradebook import Grade
from lti_grader.formats.course_folder import CourseContents, Student
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.forecasting import models, overrides, training_plan
from lti_grader.services.forecasting.background import training
from lti_grader.services.forecasting.release_preview import preview
from lti_grader.services.imports.drafts import import_course
from lti_grader.services.privacy.erasure import erase_student
from tests.support.marking import DOUBLE, DOUBLING
from tests.support.releasing import act, catch_up, confirm_column, estimates, owed, release
from tests.support.site import on_each_database
from tests.support.term import Term


def plan_of(classroom):
    with classroom.site.database.read() as db:
        return training_plan.plan(db, db.get_one(Course, classroom.course.id))


def marks(classroom, count, **columns):
    return {classroom.member(**columns): 5 for _ in range(count)}


def erase(classroom, student):
    with classroom.site.database.write() as db:
        erase_student(db, db.get_one(Course, classroom.course.id), None, [db.get_one(Member, student.id)])


def reassess(classroom):
    act(classroom, changes.class_changed)
    catch_up(classroom)


@pytest.mark.parametrize(
    ("exams", "target"),
    [
        ([("Midterm", -60, 4)], "Midterm"),
        ([("Midterm", -60, 4), ("Exam 2", 20, 0)], "Exam 2"),
        ([("Midterm", -60, 4), ("Exam 2", -2, 0)], "Exam 2"),
        ([("Midterm", -60, 4), ("Final", None, 0)], "Final"),
        ([("Midterm", -60, 4), ("Final", None, 4)], "Final"),
        ([("Quiz", None, 4), ("Final exam", None, 4), ("Total", None, 4)], "Final exam"),
        ([("June", -30, 4), ("July", -2, 1)], "June"),
        ([("Final", -30, 4), ("Final resit", 20, 0)], "Final"),
        ([("Final", -30, 4), ("Recuperación", -2, 3)], "Final"),
    ],
)
def test_the_default_target_is_the_courses_main_exam(classroom, exams, target):
    students = list(marks(classroom, 4))
    for title, day, count in exams:
        classroom.exam(title, dict.fromkeys(students[:count], 5), held_at=day and now() + timedelta(day))
    assert plan_of(classroom).exam_title == target


def test_a_few_early_marks_do_not_displace_last_years_class(classroom):
    past = classroom.add(Cohort(course_id=classroom.course.id, archived_at=now()))
    classroom.exam("final", marks(classroom, 12, cohort_id=past.id), cohort_id=past.id)
    early = classroom.exam("final", marks(classroom, 2))
    assert plan_of(classroom).cohort.id == past.id
    with classroom.site.database.write() as db:
        db.delete(db.get_one(Exam, early.id))
    classroom.exam("final", marks(classroom, 10))
    assert plan_of(classroom).cohort.id == classroom.cohort.id


@pytest.mark.slow
@on_each_database
def test_work_after_an_undated_exams_marks_moves_nothing(site, classroom):
    term = Term(classroom, size=20)
    roster = [Student(student.key) for student in term.students]
    final = {student.key: mark for student, mark in term.marks.items()}
    import_course(site, classroom.cohort.id, CourseContents(roster, [], {"final": final}))
    catch_up(classroom)
    before = estimates(classroom)
    assert before[term.students[0].id] is not None
    for exercise in term.exercises:
        classroom.hand_in(term.students[0], exercise, known_score=1)
    reassess(classroom)
    assert estimates(classroom) == pytest.approx(before)


@on_each_database
def test_work_that_waits_for_its_tests_is_not_solved_and_holds_back_its_authors_release(classroom, term):
    student, exercise = term.students[0], classroom.assignment("extra", due_at=term.day(60)).exercises[0]
    with classroom.site.database.write() as db:
        db.execute(
            update(Exercise).filter_by(id=exercise.id).values(criteria=DOUBLING.model_dump(mode="json"))
        )
    classroom.hand_in(student, exercise, DOUBLE, submitted_at=term.day(59))
    reassess(classroom)
    assert classroom.rows(StoredAssessment, member_id=student.id, purpose=Purpose.RELEASABLE)[0].solved == 1
    assert {line.member_id for line in act(classroom, preview).changes} == {
        one.id for one in term.students[1:]
    }
    assert act(classroom, lambda db, cohort: models.pending_work(db, cohort.course)).kind == "mark"


@pytest.mark.slow
def test_only_work_from_before_the_exam_trains_the_model_again(classroom, term):
    term.solve_everything(term.students[0], on_day=100)
    reassess(classroom)
    assert len(classroom.rows(TrainedModel)) == 1
    term.solve_everything(term.students[1])
    reassess(classroom)
    assert len(classroom.rows(TrainedModel)) == 2


def test_students_who_left_after_the_exam_still_teach_the_model(classroom, term):
    with classroom.site.database.write() as db:
        db.execute(
            update(Member).where(Member.id.in_(one.id for one in term.students[3:])).values(left_at=now())
        )
    act(classroom, changes.marks_changed)
    catch_up(classroom)
    assert len(classroom.rows(TrainedModel)) == 1
    assert estimates(classroom)[term.students[0].id] is not None


@pytest.mark.slow
def test_an_estimate_below_zero_is_posted_as_the_gradebooks_lowest(classroom):
    term = Term(classroom, size=20)
    term.exam(marks={student: mark - 5 for student, mark in term.marks.items()}, minimum=-5, maximum=5)
    catch_up(classroom)
    confirm_column(classroom)
    release(classroom)
    assert owed(classroom)[term.students[0].id] == 0 < owed(classroom)[term.students[-1].id]


def test_an_erasure_leaves_classmates_their_grades_and_brings_in_no_other_model(classroom, term):
    confirm_column(classroom)
    release(classroom)
    released = owed(classroom)
    erase(classroom, term.students[0])
    assert classroom.rows(TrainedModel) == classroom.rows(StoredClassAssessment) == []
    classroom.configure(automatic_release=True)
    term.solve_everything(term.students[1])
    run_owed(classroom.site, changes.MEASURE, changes.ASSESS_STUDENTS, changes.ASSESS_CLASS)
    del released[term.students[0].id]
    assert owed(classroom) == released


def test_a_model_that_was_training_during_an_erasure_is_not_kept(site, classroom, term):
    waiting = [term.students[0]]

    def erase_meanwhile(done, total):
        if waiting:
            erase(classroom, waiting.pop())

    with pytest.raises(TryLater):
        training.train_course(site, classroom.course.id, erase_meanwhile)
    assert classroom.rows(TrainedModel) == []


@pytest.mark.slow
def test_a_first_year_goes_from_its_midterm_to_its_final(classroom):
    classroom.configure(automatic_release=True)
    term = Term(classroom, size=20)
    confirm_column(classroom)
    term.exam("midterm", held_at=term.day(45), shown=True)
    term.exam("final", marks={})
    catch_up(classroom)
    assert {"final" in grade.comment for grade in classroom.rows(Grade)} == {True}
    assert owed(classroom)[term.students[-1].id] > owed(classroom)[term.students[0].id] + 4


def test_a_model_that_starts_to_abstain_clears_estimates_and_keeps_overrides(classroom, term):
    confirm_column(classroom)
    classroom.configure(automatic_release=True)
    act(classroom, overrides.set_override, classroom.teacher, term.students[0], 6.5, "Oral exam")
    catch_up(classroom)
    with classroom.site.database.write() as db:
        db.execute(update(ExamMark).values(low=5, high=5))
    act(classroom, changes.marks_changed)
    catch_up(classroom)
    assert list(map(owed(classroom).get, (one.id for one in term.students))) == [6.5] + [None] * 29
