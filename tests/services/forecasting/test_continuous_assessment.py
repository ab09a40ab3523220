"""From stored work and marks to released grades, through the jobs that a worker runs."""

from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import delete, update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import File
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.estimates import (
    Purpose,
    StoredAssessment,
    StoredClassAssessment,
    TrainedModel,
    TrendPoint,
)
from lti_grader.db.tables.exams import Exam
from lti_grader.db.tables.gradebook import Grade
from lti_grader.errors import UserError
from lti_grader.jobs.runner import run_owed
from lti_grader.metrics import METRICS_VERSION
from lti_grader.services import changes
from lti_grader.services.assignments.measurements import measurement_of
from lti_grader.services.forecasting import backtests, models, overrides, refreshing, releases, snapshots
from lti_grader.services.forecasting.release_preview import preview
from tests.support.classroom import Classroom
from tests.support.releasing import act, catch_up, confirm_column, estimates, owed, release
from tests.support.site import on_each_database
from tests.support.term import Term

pytestmark = pytest.mark.slow


def test_before_any_marks_there_is_progress_and_no_grade(classroom):
    term = Term(classroom, size=5)
    catch_up(classroom)
    rows = {row.member_id: row for row in classroom.rows(StoredAssessment, purpose=Purpose.FORECAST)}
    assert {row.grade for row in rows.values()} == {None}
    assert rows[term.students[-1].id].progress > rows[term.students[0].id].progress
    assert "nothing_handed_in" in rows[term.idle.id].flags


@on_each_database
def test_released_grades_follow_the_marks_and_no_work_gets_none(classroom, term):
    assert owed(classroom) == {}
    confirm_column(classroom)
    release(classroom)
    grades = owed(classroom)
    assert grades.keys() == {student.id for student in term.students}
    errors = [grades[student.id] - mark for student, mark in term.marks.items()]
    assert np.sqrt(np.mean(np.square(errors))) < 1
    assert "final" in classroom.rows(Grade)[0].comment
    assert len(classroom.rows(TrendPoint, member_id=term.students[0].id)) > 5


def test_the_first_release_waits_for_the_columns_weight(classroom, term):
    classroom.configure(automatic_release=True)
    catch_up(classroom)
    with pytest.raises(UserError, match="weight"):
        release(classroom)
    assert owed(classroom) == {}


@on_each_database
def test_an_upload_reassesses_its_own_student_and_voids_the_preview(classroom, term):
    confirm_column(classroom)
    before, token, weakest = estimates(classroom), act(classroom, preview).token, term.students[0]
    class_assessed = classroom.rows(StoredClassAssessment)[0].assessed_at
    term.solve_everything(weakest)
    catch_up(classroom)
    after = estimates(classroom)
    assert after.pop(weakest.id) > before.pop(weakest.id) + 1
    assert (after, classroom.rows(StoredClassAssessment)[0].assessed_at) == (before, class_assessed)
    with pytest.raises(UserError, match="changed after this preview"):
        act(classroom, releases.release, classroom.teacher, token)


def test_work_after_the_exam_moves_nothing(classroom, term):
    before = estimates(classroom)
    term.solve_everything(term.students[0], on_day=100)
    catch_up(classroom)
    assert estimates(classroom) == pytest.approx(before)


def test_a_release_stands_until_the_next_unless_it_is_automatic(classroom, term):
    confirm_column(classroom)
    release(classroom)
    released = owed(classroom)
    term.solve_everything(term.students[0])
    catch_up(classroom)
    assert owed(classroom) == released
    classroom.configure(automatic_release=True)
    term.solve_everything(term.students[1])
    run_owed(classroom.site, changes.MEASURE, changes.ASSESS_CLASS, changes.ASSESS_STUDENTS)
    assert all(owed(classroom)[student.id] > released[student.id] for student in term.students[:2])


def test_an_override_outlasts_new_work_and_a_withdrawal_clears_everything(classroom, term):
    student = term.students[0]
    confirm_column(classroom)
    classroom.configure(automatic_release=True)
    act(classroom, overrides.set_override, classroom.teacher, student, 6.5, "Oral exam")
    term.solve_everything(student)
    catch_up(classroom)
    assert owed(classroom)[student.id] == 6.5
    act(classroom, releases.withdraw, classroom.teacher)
    term.solve_everything(term.students[1])
    catch_up(classroom)
    assert set(owed(classroom).values()) == {None}
    with classroom.site.database.read() as db:
        assert snapshots.current(db, classroom.cohort) == {}


def test_marks_that_students_have_not_seen_reach_only_the_forecast(classroom, term):
    before = estimates(classroom)
    term.exam("midterm", held_at=term.day(40), shown=False)
    catch_up(classroom)
    assert estimates(classroom) == pytest.approx(before)
    assert estimates(classroom, Purpose.FORECAST) != pytest.approx(before)
    with classroom.site.database.write() as db:
        db.execute(update(Assignment).filter_by(key="lab9").values(marks_held_until=now() + timedelta(1)))
        changes.class_changed(db, classroom.cohort)
    catch_up(classroom)
    assert {row.set for row in classroom.rows(StoredAssessment, purpose=Purpose.RELEASABLE)} == {9}


def test_staff_and_test_students_are_not_assessed(classroom, term):
    before = estimates(classroom)
    term.solve_everything(classroom.member(role=Role.TEST_STUDENT))
    catch_up(classroom)
    assert estimates(classroom) == before
    assert {member.changed_at for member in classroom.rows(Member)} == {None}


def test_estimates_follow_the_courses_scale_and_an_earlier_model_can_return(classroom, term):
    before, (first,) = estimates(classroom), classroom.rows(TrainedModel)
    classroom.configure(scale_maximum=100)
    catch_up(classroom)
    strongest = term.students[-1].id
    assert estimates(classroom)[strongest] == pytest.approx(10 * before[strongest], rel=0.01)
    with classroom.site.database.write() as db:
        models.go_back_to(db, db.get_one(Course, classroom.course.id), classroom.teacher, first.id)
    catch_up(classroom)
    assert estimates(classroom)[strongest] == pytest.approx(10 * before[strongest], abs=0.001)


def test_without_its_marks_a_model_is_put_aside(classroom, term):
    with classroom.site.database.write() as db:
        db.execute(delete(Exam))
        changes.marks_changed(db, classroom.cohort)
    catch_up(classroom)
    assert set(estimates(classroom).values()) == {None}


def test_last_years_model_serves_this_year_and_a_copy_of_the_course(site, classroom):
    past = classroom.add(Cohort(course_id=classroom.course.id, name="Last year", archived_at=now()))
    Term(classroom, cohort=past).exam()
    copy = Classroom(site)
    terms = [Term(room, start=now() - timedelta(41), weeks=6, seed=1) for room in (classroom, copy)]
    catch_up(classroom)
    with site.database.write() as db:
        assert models.reuse(db, *(db.get_one(Course, room.course.id) for room in (classroom, copy)), None)
    catch_up(classroom)
    grades = estimates(classroom)
    for term in terms:
        errors = [grades[student.id] - mark for student, mark in term.marks.items()]
        assert np.sqrt(np.mean(np.square(errors))) < 0.7 * np.std(list(term.marks.values()))


def test_a_teacher_asks_for_a_backtest_and_reads_it(site, classroom, term, visit):
    teacher = visit(classroom.teacher)
    teacher.post(f"{classroom.url}/trust/backtest")
    run_owed(site, backtests.BACKTEST)
    report = teacher.get(f"{classroom.url}/trust/backtest").text
    assert "Programming 1" in report
    assert "exercises solved" in report


def test_a_class_in_use_is_reassessed_daily_unless_it_asks_for_weekly(site, classroom):
    Term(classroom, size=3)
    catch_up(classroom)
    long_ago = now() - timedelta(2)

    def refreshed():
        with site.database.write() as db:
            db.execute(update(StoredClassAssessment).values(assessed_at=long_ago))
        refreshing.refresh(site, 0, None)
        catch_up(classroom)
        return classroom.rows(StoredClassAssessment)[0].assessed_at > long_ago

    assert not refreshed()
    classroom.member(launched_at=now())
    assert refreshed()
    classroom.configure(reassess_hours=168)
    catch_up(classroom)
    assert not refreshed()
    long_ago -= timedelta(6)
    assert refreshed()


def test_files_are_measured_again_when_the_definitions_change(site, classroom):
    classroom.hand_in(classroom.member(), classroom.assignment().exercises[0])
    catch_up(classroom)
    with site.database.write() as db:
        db.execute(update(File).values(metrics_version=METRICS_VERSION - 1, measurement=b"old"))
    refreshing.refresh(site, 0, None)
    catch_up(classroom)
    assert measurement_of(classroom.rows(File)[0]).metrics["sloc"] == 1
