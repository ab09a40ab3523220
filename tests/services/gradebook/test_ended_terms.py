"""What is still owed to the gradebook when a term is archived."""

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.services.cohorts import terms
from tests.support.delivery import GradedCourse
from tests.support.marking import text_of
from tests.support.site import on_each_database
from tests.support.web import wait_until


@pytest.fixture
def course(site, lms, tool_url):
    """Two students have a zero in the gradebook."""
    course = GradedCourse(site, lms, students=2)
    course.owe(0, 0)
    course.settle()
    return course


def archive(course):
    with course.site.database.write() as db:
        ending, teacher = db.get_one(Cohort, course.classroom.cohort.id), course.classroom.teacher
        return terms.start_new(db, ending, db.get_one(Member, teacher.id), now().date(), "Spring")


def delivery_page(course, cohort, visit):
    [teacher] = course.classroom.rows(Member, cohort_id=cohort.id, role=Role.TEACHER)
    return text_of(visit(teacher).get(f"{course.classroom.url}/delivery"))


@on_each_database
def test_a_cell_is_still_cleared_and_any_other_change_is_shown_as_failed(course, visit):
    course.owe(None, 7)
    cohort = archive(course)
    wait_until(lambda: course.deliver() or course.grades == [None, 0])
    page = delivery_page(course, cohort, visit)
    assert f"{course.members[1].name} Spring Lab 7 / 10 Failed The term was archived" in page
    assert course.members[0].name not in page


def test_the_cell_of_a_student_who_has_returned_is_left_to_the_new_term(course, visit):
    course.owe(None, None)
    cohort = archive(course)
    course.classroom.member(cohort_id=cohort.id, user_id=course.users[0].id)
    wait_until(lambda: course.deliver() or course.grades == [0, None])
    assert f"{course.members[0].name} Spring Lab Cleared Failed" in delivery_page(course, cohort, visit)
