"""Two people editing the same thing, and forms sent untouched or twice."""

from datetime import UTC, datetime

import pytest

from lti_grader.db.tables.assignments import Assignment, SectionDates
from lti_grader.db.tables.operations import AuditEntry, Job
from tests.support.forms import confirmed, form_in
from tests.support.marking import text_of

DUE = datetime(2030, 3, 1, 23, 59, 59, tzinfo=UTC)
FORMS = [
    ("{lab.url}/edit", "Save the assignment", {"counted": "latest"}, {"title": "Mine"}, "to The latest one"),
    ("{lab.exercise_url}/task", "Save the exercise", {"weight": 2}, {"title": "Mine"}, "mark: changed to 2"),
    (
        "{lab.exercise_url}/task",
        "Save the exercise",
        {"references-0-source": ""},
        {"filename": "a.py"},
        "solutions",
    ),
    ("{lab.exercise_url}/case?name=two", "Save the test", {"hidden": "y"}, {"stdin": "7"}, "changed to Yes"),
    ("{lab.exercise_url}/marking", "Save the marking", {"required": "loop"}, {"tests": "7"}, "Must use: ch"),
    ("{lab.student_url}", "Save the exceptions", {"extra_attempts": 2}, {"excused": "y"}, "changed to 2"),
    ("{lab.student_url}", "Save the mark", {"points": 20}, {"reason": "Mine"}, "Mark: changed to 20"),
]


def test_a_title_edited_on_an_old_form_does_not_undo_an_extended_deadline(new_lab, classroom):
    lab = new_lab(due_at=DUE)
    first, second = (form_in(lab.teacher, f"{lab.url}/edit", "Save the assignment") for _ in range(2))
    assert first.send(due_at="2030-03-08T12:00").status_code == 303
    refused = second.send(title="Loops")
    assert refused.status_code == 400
    assert "Due: changed to 8 Mar 2030, 12:00" in text_of(refused)
    assert classroom.rows(Assignment)[0].title != "Loops"

    assert form_in(lab.teacher, refused, "Save the assignment").send().status_code == 303
    [saved] = classroom.rows(Assignment)
    assert (saved.title, saved.due_at) == ("Loops", datetime(2030, 3, 8, 12, tzinfo=UTC))


def test_two_people_who_date_different_sections_keep_both_dates(new_lab, classroom):
    lab = new_lab(due_at=DUE)
    for section in "BC":
        classroom.member(section=section)
    first, second = (form_in(lab.teacher, f"{lab.url}/edit", "Save the assignment") for _ in range(2))
    first.send(**{"sections-0-due_at": "2030-03-08T12:00"})
    classroom.member(section="A")
    refused = second.send(**{"sections-1-due_at": "2030-03-09T12:00"})
    assert "Dates by section: changed" in text_of(refused)
    assert form_in(lab.teacher, refused, "Save the assignment").send().status_code == 303
    assert {row.section: row.due_at.day for row in classroom.rows(SectionDates)} == {"B": 8, "C": 9}


def test_fields_left_alone_keep_what_the_browser_does_not_show(new_lab, classroom):
    lab = new_lab(due_at=DUE, maximum=100 / 3)
    form_in(lab.teacher, f"{lab.url}/edit", "Save the assignment").send(title="Loops")
    [saved] = classroom.rows(Assignment)
    assert (saved.title, saved.due_at, saved.maximum) == ("Loops", DUE, 100 / 3)


@pytest.mark.parametrize(("page", "button", "theirs", "mine", "words"), FORMS)
def test_a_stale_form_says_what_changed_and_keeps_what_was_typed(new_lab, page, button, theirs, mine, words):
    lab = new_lab()
    first, second = (form_in(lab.teacher, page.format(lab=lab), button) for _ in range(2))
    assert confirmed(lab.teacher, first.send(**theirs)).status_code == 303
    refused = second.send(**mine)
    assert refused.status_code == 400
    assert words in text_of(refused)
    shown = form_in(lab.teacher, refused, button).fields
    assert {name: shown[name] for name in theirs | mine} == {
        name: str(value) for name, value in (theirs | mine).items()
    }


@pytest.mark.parametrize(("page", "button"), [row[:2] for row in FORMS])
def test_an_untouched_form_changes_nothing(new_lab, classroom, page, button):
    lab = new_lab(due_at=DUE)
    sent = form_in(lab.teacher, page.format(lab=lab), button).send()
    assert "Nothing was changed." in lab.teacher.get(sent.location).text
    assert classroom.rows(AuditEntry) == classroom.rows(Job) == []
