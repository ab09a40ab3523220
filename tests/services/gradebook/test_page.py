"""The instructor's view of delivery, and its buttons."""

import pytest

from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.operations import AuditEntry
from tests.support.classroom import Classroom
from tests.support.site import on_each_database

pytestmark = pytest.mark.slow


@pytest.fixture
def teacher(graded, visit):
    return visit(graded.classroom.teacher)


@pytest.fixture
def url(graded):
    return f"{graded.classroom.url}/delivery"


def compare(graded, teacher, url):
    teacher.post(f"{url}/check")
    graded.settle()


def test_a_course_without_grades_says_when_they_come(teacher, url):
    assert "No grades yet" in teacher.get(url).text


@on_each_database
def test_a_failed_grade_shows_its_cause_and_can_be_retried(graded, teacher, url):
    enrolment = graded.course.enrolments.pop(graded.users[0].id)
    graded.owe(7)
    assert "data-poll" in teacher.get(url).text
    graded.deliver()
    retry = f"{url}/grades/{graded.grade_statuses[0].id}/retry"
    page = teacher.get(url).text
    assert "is a student in the course" in page
    assert retry in page

    graded.course.enrolments[graded.users[0].id] = enrolment
    teacher.post(retry)
    graded.settle()
    assert graded.grades == [7]
    assert graded.users[0].name in teacher.get(f"{url}?state=delivered").text
    assert graded.users[0].name not in teacher.get(f"{url}?state=failed").text


@on_each_database
def test_a_comparison_shows_edited_and_emptied_cells_and_changes_nothing(graded, teacher, url):
    graded.enrol(2)
    graded.owe(5, 6, 7)
    graded.deliver()
    graded.lms.edit_grade(graded.lms_column, graded.users[0], 9.25)
    graded.lms.edit_grade(graded.lms_column, graded.users[1], None)
    compare(graded, teacher, url)
    assert [grade.state for grade in graded.grade_statuses] == ["kept", "failed", "delivered"]
    assert graded.grades == [9.25, None, 7]
    assert "The gradebook holds 9.25" in teacher.get(url).text

    teacher.post(f"{url}/retry")
    graded.settle()
    assert graded.grades == [9.25, 6, 7]


def test_our_grade_returns_when_the_teacher_removes_theirs(graded, teacher, url):
    graded.lms.edit_grade(graded.lms_column, graded.users[0], 9)
    graded.owe(5)
    graded.deliver()
    graded.lms.edit_grade(graded.lms_column, graded.users[0], None)
    compare(graded, teacher, url)
    assert graded.grades == [5]


def test_the_teacher_can_have_their_own_grade_replaced(graded, teacher, url):
    graded.use_estimate_column()
    graded.lms.edit_grade(graded.lms_column, graded.users[0], 9)
    graded.owe(5)
    graded.deliver()
    teacher.post(f"{url}/grades/{graded.grade_statuses[0].id}/replace")
    graded.settle()
    assert graded.grades == [5]
    assert graded.classroom.rows(AuditEntry)[-1].detail == {"before": 9, "after": 5}


def test_an_override_that_outlives_our_post_is_not_shown_as_delivered(graded, teacher, url):
    graded.lms.edit_grade(graded.lms_column, graded.users[0], 9)
    graded.owe(5)
    graded.deliver()
    teacher.post(f"{url}/grades/{graded.grade_statuses[0].id}/replace")
    graded.settle()
    assert (graded.grades, graded.tally.kept) == ([9], 1)


def test_a_deleted_column_comes_back_only_when_asked_and_empty(graded, teacher, url):
    graded.use_estimate_column()
    create = f"{url}/columns/{graded.column.id}/create"
    assert teacher.post(create).status_code == 400
    graded.lms.delete_column(graded.course, graded.lms_column)
    graded.owe(5)
    graded.settle()
    assert len(graded.course.columns) == 1
    assert create in teacher.get(url).text

    teacher.post(create)
    graded.deliver()
    assert [column.cells for column in graded.course.columns.values()] == [{}, {}]
    assert graded.classroom.rows(GradeColumn, id=graded.column.id)[0].weight_confirmed_at is None


def test_a_column_that_cannot_be_created_names_the_setting(graded, teacher, url):
    graded.tool.scopes = tuple(scope for scope in graded.tool.scopes if not scope.endswith("/lineitem"))
    graded.change(
        type(graded.classroom.course),
        graded.classroom.course.id,
        grade_scopes=list(graded.tool.scopes),
    )
    graded.ensure_column(None, "Estimate")
    graded.deliver()
    assert "column management" in teacher.get(url).text


def test_only_this_courses_staff_reach_its_grades(site, graded, visit, url):
    graded.owe(5)
    grade = f"/delivery/grades/{graded.grade_statuses[0].id}"
    assistant = visit(graded.classroom.member(role=Role.ASSISTANT))
    other = Classroom(site)
    assert visit(graded.members[0]).get(url).status_code == 403
    assert assistant.get(url).status_code == 200
    assert assistant.post(f"{graded.classroom.url}{grade}/replace").status_code == 403
    for path in (f"{grade}/retry", f"{grade}/replace", f"/delivery/columns/{graded.column.id}/create"):
        assert visit(other.teacher).post(other.url + path).status_code == 404


@pytest.mark.parametrize("excused_in_the_tool_too", [False, True])
def test_an_excusal_in_canvas_outlasts_new_grades_until_it_is_replaced(
    canvas_graded, visit, excused_in_the_tool_too
):
    graded = canvas_graded
    teacher, url = visit(graded.classroom.teacher), f"{graded.classroom.url}/delivery"
    graded.owe(3)
    graded.settle()
    graded.lms.edit_grade(graded.lms_column, graded.users[0], None)
    if excused_in_the_tool_too:
        graded.owe(None)
        graded.settle()
        compare(graded, teacher, url)
        assert graded.tally.delivered == 1
    graded.owe(4)
    graded.settle()
    compare(graded, teacher, url)
    teacher.post(f"{url}/retry")
    graded.settle()
    assert (len(graded.lms.scores), graded.tally.kept) == (1, 1)
    assert "excused" in teacher.get(url).text

    teacher.post(f"{url}/grades/{graded.grade_statuses[0].id}/replace")
    graded.settle()
    assert graded.grades == [4]
