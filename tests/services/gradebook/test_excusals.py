"""Canvas shows an excusal only in its own API, and any score ends it."""

from datetime import timedelta

import pytest
import requests
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Mark
from lti_grader.db.tables.courses import Member
from lti_grader.demo.browser import Page
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments import marks
from lti_grader.services.gradebook import postings
from tests.support.connection import words
from tests.support.marking import DOUBLING

pytestmark = pytest.mark.parametrize("any_lms", ["canvas"], indirect=True)


@pytest.fixture
def overdue(linked):
    """Nobody has handed in the activity, and the first student is excused in Canvas."""
    column = linked.link.columns[0]
    column.due_at = now().replace(microsecond=0) - timedelta(days=2)
    linked.lms.excuse(column, linked.student)
    linked.launch(linked.students[1])
    linked.launch(linked.teacher)
    with linked.site.database.write() as db:
        db.execute(update(Exercise).values(criteria=DOUBLING.model_dump(mode="json")))
        db.execute(update(Member).values(joined_at=None))
    return linked


def post_zeros(linked):
    """Ask for a zero for everyone, and return what Canvas then holds."""
    url = linked.url(f"/marking/assignments/{linked.rows(Assignment, title='Loops')[0].id}/zeros")
    browser, members = linked.browser, " ".join(str(linked.member(user).id) for user in linked.students)
    browser.get(linked.url("/pull"))
    form = Page(browser.page).form("token")
    browser.post(url, data={"csrf_token": form.fields["csrf_token"], "members": members}).raise_for_status()
    if "confirmed_changes" in browser.page.text:
        browser.submit("confirmed_changes")
    run_owed(linked.site, marks.REFRESH, postings.DELIVER)
    return [linked.link.columns[0].grade(user) for user in linked.students]


def test_without_canvass_api_zeros_are_left_to_canvas(overdue):
    assert post_zeros(overdue) == [None, None]
    assert "Give zeros in Canvas" in words(overdue.browser.page)
    assert overdue.link.columns[0].cells[overdue.student.id].excused


def test_a_student_excused_before_their_first_score_gets_no_zero(overdue):
    overdue.connect()
    assert post_zeros(overdue) == [None, 0]
    assert overdue.link.columns[0].cells[overdue.student.id].excused


def test_no_zero_is_posted_while_canvas_cannot_be_asked(overdue):
    overdue.connect()
    overdue.lms.api_token = "revoked"
    with pytest.raises(requests.HTTPError):
        post_zeros(overdue)
    assert overdue.rows(Mark) == []


def test_a_pull_copies_excusals_their_end_and_own_due_dates(overdue):
    column, (excused, extended) = overdue.link.columns[0], overdue.students
    column.own_due_dates[extended] = later = column.due_at + timedelta(days=5)

    def pulled(user):
        overdue.pull()
        return overdue.rows(Accommodation, member_id=overdue.member(user).id)[0]

    assert (pulled(excused).excused, pulled(extended).lms_due_at) == (True, later)
    assert post_zeros(overdue) == [None, None]
    column.cells[excused.id].excused = False
    assert not pulled(excused).excused
