"""Every edit that would change a mark shows whose, and applies only what was shown."""

from datetime import UTC, datetime

import pytest

from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.attempts import Mark
from lti_grader.db.tables.operations import AuditEntry, Job
from tests.support.forms import confirmed, form_in
from tests.support.marking import text_of
from tests.support.site import on_each_database

RULES = ("{lab.url}/edit", "Save the assignment")
EXCEPTIONS = ("{lab.student_url}", "Save the exceptions")
OVERRIDE = ("{lab.student_url}", "Save the mark")


@pytest.fixture
def marked(new_lab, classroom):
    """One student has 80, for perfect work that was two days late."""
    lab = new_lab(due_at=datetime(2020, 1, 1, 12, tzinfo=UTC), policy={"penalty_per_day": 10})
    lab.member = classroom.member("Ana", section="Evening")
    lab.student_url = f"{lab.url}/students/{lab.member.id}"
    hand_in(lab, lab.member)
    return lab


def hand_in(lab, member):
    lab.classroom.hand_in(member, lab.exercise, known_score=1, submitted_at=datetime(2020, 1, 3, tzinfo=UTC))
    lab.work()


def send(lab, form, **typed):
    page, button = form
    return form_in(lab.teacher, page.format(lab=lab), button).send(**typed)


@pytest.mark.parametrize(
    ("form", "typed", "shown", "points"),
    [
        (RULES, {"due_at": "2020-01-02T12:00"}, "90 / 100", 90),
        (RULES, {"due_at": ""}, "100 / 100", 100),
        (RULES, {"sections-0-due_at": "2019-12-31T12:00"}, "70 / 100", 70),
        (RULES, {"penalty_per_day": 25}, "50 / 100", 50),
        (RULES, {"maximum": 10}, "8 / 10", 8),
        (RULES, {"marks_held_until": "2100-01-01T12:00"}, "Held until 1 Jan 2100", None),
        (("{lab.exercise_url}/task", "Save the exercise"), {"weight": 0}, "No mark", None),
        (EXCEPTIONS, {"due_at": "2020-01-05T12:00"}, "100 / 100", 100),
        (EXCEPTIONS, {"excused": "y"}, "No mark", None),
        (OVERRIDE, {"points": 55, "reason": "Two\r\nlines"}, "55 / 100", 55),
    ],
)
def test_an_edit_shows_who_changes_and_then_applies(marked, classroom, form, typed, shown, points):
    trail, jobs = len(classroom.rows(AuditEntry)), len(classroom.rows(Job))
    preview = send(marked, form, **typed)
    assert f"Ana 80 / 100 {shown}" in text_of(preview)
    assert (len(classroom.rows(AuditEntry)), len(classroom.rows(Job))) == (trail, jobs)
    assert "80 / 100" in text_of(marked.teacher.get(marked.student_url))

    saved = confirmed(marked.teacher, preview)
    assert "1 mark changed." in marked.teacher.get(saved.location).text
    marked.work()
    assert marked.owed() == points


def test_an_edit_that_changes_no_mark_is_saved_at_once(marked):
    saved = send(marked, RULES, title="Loops", max_penalty=50)
    assert "The assignment is saved. No mark changed." in marked.teacher.get(saved.location).text


@on_each_database
def test_consent_covers_only_the_changes_that_were_shown(marked, classroom):
    preview, bo = send(marked, RULES, penalty_per_day=25), classroom.member("Bo")
    hand_in(marked, bo)
    again = confirmed(marked.teacher, preview)
    assert "The marks moved while you were looking" in again.text
    assert "Bo 80 / 100 50 / 100" in text_of(again)
    assert classroom.rows(Assignment)[0].policy["penalty_per_day"] == 10
    confirmed(marked.teacher, again)
    marked.work()
    assert (marked.owed(), marked.owed(bo)) == (50, 50)


def test_a_preview_left_open_does_not_undo_a_later_edit(marked):
    preview = send(marked, RULES, penalty_per_day=25)
    send(marked, RULES, title="Loops")
    assert "Title: changed to Loops" in text_of(confirmed(marked.teacher, preview))


def test_an_extension_to_an_earlier_date_is_refused(marked, classroom):
    refused = send(marked, EXCEPTIONS, due_at="2019-12-01T12:00")
    assert (refused.status_code, "An extension only gives time" in refused.text) == (400, True)
    assert classroom.rows(Accommodation) == []


def test_an_extension_with_no_deadline_to_extend_is_refused(new_lab):
    assert "has no deadline" in send(new_lab(), EXCEPTIONS, due_at="2030-01-01T12:00").text


def test_an_excused_student_cannot_be_given_a_mark(marked, classroom):
    confirmed(marked.teacher, send(marked, EXCEPTIONS, excused="y"))
    refused = send(marked, OVERRIDE, points=55)
    assert (refused.status_code, "End the excusal first" in refused.text) == (400, True)
    assert [mark.override for mark in classroom.rows(Mark)] == [None]


def test_a_mark_typed_for_other_full_marks_is_refused(marked):
    form = form_in(marked.teacher, marked.student_url, "Save the mark")
    confirmed(marked.teacher, send(marked, RULES, maximum=20))
    assert "Full marks: changed." in text_of(form.send(points=15))


def test_a_mark_set_while_marks_are_held_says_when_it_is_posted(new_lab):
    lab = new_lab(marks_held_until=datetime(2100, 1, 1, tzinfo=UTC))
    saved = confirmed(lab.teacher, send(lab, OVERRIDE, points=55))
    assert "the gradebook get these marks on 1 Jan 2100" in lab.teacher.get(saved.location).text
