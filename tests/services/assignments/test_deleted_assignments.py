"""Deleting an assignment that has an activity, and marks in the gradebook."""

from datetime import timedelta

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments import deletion, editing, marks
from lti_grader.services.cohorts import terms
from tests.support.connection import words
from tests.support.delivery import GradedCourse
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import DOUBLING, text_of
from tests.support.web import wait_until


@pytest.fixture
def zeroed(site, lms, tool_url, visit):
    """The gradebook holds a zero for missing work, and the teacher has the form that deletes it open."""
    course = GradedCourse(site, lms)
    classroom = course.classroom
    criteria = DOUBLING.model_dump(mode="json")
    assignment = classroom.assignment(exercises=[{"criteria": criteria}], due_at=now() - timedelta(days=1))
    course.lms_column = lms.add_link(course.course, maximum=100).columns[0]
    course.ensure_column(assignment, maximum=100, url=lms.column_url(course.course, course.lms_column))
    teacher = visit(classroom.teacher)
    zeros_url = f"{classroom.url}/marking/assignments/{assignment.id}/zeros"
    post_and_confirm(teacher, zeros_url, members=course.members[0].id)
    run_owed(site, marks.REFRESH)
    course.deliver()
    assert course.lms_column.grade(course.users[0]) == 0
    return course, form_in(teacher, f"{classroom.url}/assignments/{assignment.id}/edit", "Yes, go ahead")


def test_deleting_an_assignment_clears_its_zeros_from_the_gradebook(site, zeroed):
    course, form = zeroed
    preview = form.send()
    assert "0 / 100 No mark" in text_of(preview)
    confirmed(form.client, preview)
    deletion.forget_cleared_columns(site, 0, None)
    assert form.client.get(f"{course.classroom.url}/delivery").status_code == 200
    run_owed(site, marks.REFRESH)
    wait_until(lambda: course.deliver() or course.grades == [None])

    deletion.forget_cleared_columns(site, 0, None)
    assert [column.id for column in course.classroom.rows(GradeColumn)] == [course.column.id]


def test_a_deleted_assignments_column_is_not_carried_into_a_new_term(site, zeroed):
    course, form = zeroed
    confirmed(form.client, form.send())
    with site.database.write() as db:
        ending, teacher = db.get_one(Cohort, course.classroom.cohort.id), course.classroom.teacher
        cohort = terms.start_new(db, ending, db.get_one(Member, teacher.id), now().date(), "Last")
    assert [column.url for column in course.classroom.rows(GradeColumn, cohort_id=cohort.id)] == [
        course.column.url
    ]


@pytest.mark.parametrize("how", ["added by hand", "chosen", "chosen and never opened"])
def test_the_activity_of_a_deleted_assignment_does_not_come_back_empty(site, in_moodle, how):
    link = in_moodle.link if how == "added by hand" else in_moodle.choose(titles="Lists")[0]
    if how != "chosen and never opened":
        in_moodle.launch(in_moodle.teacher, link)
    with site.database.write() as db:
        editing.remove(db, db.query(Assignment).one(), db.query(Member).filter_by(role="teacher").first())
    assert "assignment has been deleted" in words(in_moodle.launch(in_moodle.student, link).page)
    assert "Delete the activity" in words(in_moodle.launch(in_moodle.teacher, link).page)
    assert in_moodle.rows(Assignment) == []


def test_a_zero_that_is_taken_back_just_before_a_new_term_is_cleared(site, zeroed):
    course, _ = zeroed
    assignment = max(course.classroom.rows(Assignment), key=lambda one: one.id)
    with site.database.write() as db:
        teacher, assignment = (
            db.get_one(Member, course.classroom.teacher.id),
            db.get_one(Assignment, assignment.id),
        )
        marks.set_zeros(db, assignment, [course.members[0].id], teacher, zeroed=False)
        terms.start_new(db, assignment.cohort, teacher, now().date(), "Last")
    run_owed(site, marks.REFRESH)
    wait_until(lambda: course.deliver() or course.grades == [None])
