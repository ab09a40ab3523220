"""The instructor's view of delivery, and its buttons."""

import pytest

from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.operations import AuditEntry
from tests.support.classroom import Classroom
from tests.support.site import on_each_database


@pytest.fixture
def teacher(ledger, visit):
    return visit(ledger.classroom.teacher)


@pytest.fixture
def url(ledger):
    return f"{ledger.classroom.url}/delivery"


def compare(ledger, teacher, url):
    teacher.post(f"{url}/check")
    ledger.settle()


def test_a_course_without_grades_says_when_they_come(teacher, url):
    assert "No grades yet" in teacher.get(url).text


@on_each_database
def test_a_failed_grade_shows_its_cause_and_can_be_retried(ledger, teacher, url):
    enrolment = ledger.course.enrolments.pop(ledger.users[0].id)
    ledger.owe(7)
    assert "data-poll" in teacher.get(url).text
    ledger.deliver()
    retry = f"{url}/grades/{ledger.grade_statuses[0].id}/retry"
    page = teacher.get(url).text
    assert "is a student in the course" in page
    assert retry in page

    ledger.course.enrolments[ledger.users[0].id] = enrolment
    teacher.post(retry)
    ledger.settle()
    assert ledger.grades == [7]
    assert ledger.users[0].name in teacher.get(f"{url}?state=delivered").text
    assert ledger.users[0].name not in teacher.get(f"{url}?state=failed").text


@on_each_database
def test_a_comparison_shows_edited_and_emptied_cells_and_changes_nothing(ledger, teacher, url):
    ledger.enrol(2)
    ledger.owe(5, 6, 7)
    ledger.deliver()
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], 9.25)
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[1], None)
    compare(ledger, teacher, url)
    assert [grade.state for grade in ledger.grade_statuses] == ["kept", "failed", "delivered"]
    assert ledger.grades == [9.25, None, 7]
    assert "The gradebook holds 9.25" in teacher.get(url).text

    teacher.post(f"{url}/retry")
    ledger.settle()
    assert ledger.grades == [9.25, 6, 7]


def test_our_grade_returns_when_the_teacher_removes_theirs(ledger, teacher, url):
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], 9)
    ledger.owe(5)
    ledger.deliver()
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], None)
    compare(ledger, teacher, url)
    assert ledger.grades == [5]


def test_the_teacher_can_have_their_own_grade_replaced(ledger, teacher, url):
    ledger.use_estimate_column()
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], 9)
    ledger.owe(5)
    ledger.deliver()
    teacher.post(f"{url}/grades/{ledger.grade_statuses[0].id}/replace")
    ledger.settle()
    assert ledger.grades == [5]
    assert ledger.classroom.rows(AuditEntry)[-1].detail == {"before": 9, "after": 5}


def test_an_override_that_outlives_our_post_is_not_shown_as_delivered(ledger, teacher, url):
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], 9)
    ledger.owe(5)
    ledger.deliver()
    teacher.post(f"{url}/grades/{ledger.grade_statuses[0].id}/replace")
    ledger.settle()
    assert (ledger.grades, ledger.tally.kept) == ([9], 1)


def test_a_deleted_column_comes_back_only_when_asked_and_empty(ledger, teacher, url):
    ledger.use_estimate_column()
    create = f"{url}/columns/{ledger.column.id}/create"
    assert teacher.post(create).status_code == 400
    ledger.lms.delete_column(ledger.course, ledger.lms_column)
    ledger.owe(5)
    ledger.settle()
    assert len(ledger.course.columns) == 1
    assert create in teacher.get(url).text

    teacher.post(create)
    ledger.deliver()
    assert [column.cells for column in ledger.course.columns.values()] == [{}, {}]
    assert ledger.classroom.rows(GradeColumn, id=ledger.column.id)[0].weight_confirmed_at is None


def test_a_column_that_cannot_be_created_names_the_setting(ledger, teacher, url):
    ledger.tool.scopes = tuple(scope for scope in ledger.tool.scopes if not scope.endswith("/lineitem"))
    ledger.change(
        type(ledger.classroom.course), ledger.classroom.course.id, grade_scopes=list(ledger.tool.scopes)
    )
    ledger.ensure_column(None, "Estimate")
    ledger.deliver()
    assert "column management" in teacher.get(url).text


def test_only_this_courses_staff_reach_its_grades(site, ledger, visit, url):
    ledger.owe(5)
    grade = f"/delivery/grades/{ledger.grade_statuses[0].id}"
    assistant = visit(ledger.classroom.member(role=Role.ASSISTANT))
    other = Classroom(site)
    assert visit(ledger.members[0]).get(url).status_code == 403
    assert assistant.get(url).status_code == 200
    assert assistant.post(f"{ledger.classroom.url}{grade}/replace").status_code == 403
    for path in (f"{grade}/retry", f"{grade}/replace", f"/delivery/columns/{ledger.column.id}/create"):
        assert visit(other.teacher).post(other.url + path).status_code == 404


@pytest.mark.parametrize("excused_in_the_tool_too", [False, True])
def test_an_excusal_in_canvas_outlasts_new_grades_until_it_is_replaced(
    canvas_ledger, visit, excused_in_the_tool_too
):
    ledger = canvas_ledger
    teacher, url = visit(ledger.classroom.teacher), f"{ledger.classroom.url}/delivery"
    ledger.owe(3)
    ledger.settle()
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], None)
    if excused_in_the_tool_too:
        ledger.owe(None)
        ledger.settle()
        compare(ledger, teacher, url)
        assert ledger.tally.delivered == 1
    ledger.owe(4)
    ledger.settle()
    compare(ledger, teacher, url)
    teacher.post(f"{url}/retry")
    ledger.settle()
    assert (len(ledger.lms.scores), ledger.tally.kept) == (1, 1)
    assert "excused" in teacher.get(url).text

    teacher.post(f"{url}/grades/{ledger.grade_statuses[0].id}/replace")
    ledger.settle()
    assert ledger.grades == [4]
