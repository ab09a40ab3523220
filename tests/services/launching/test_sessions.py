from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.db.tables.grants import Grant, Interruption
from lti_grader.demo.browser import Page
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.services.launching import interruptions
from tests.support.connection import words

PROGRAM = {"files": ("loop.py", b"print('kept')\n")}


@pytest.fixture
def in_moodle(in_moodle):
    in_moodle.open_untested()
    return in_moodle


def end_sessions(site, ago=timedelta(minutes=1)):
    with site.database.write() as db:
        db.execute(update(Grant).values(expires_at=now() - ago))


def test_one_browser_holds_two_courses_in_two_roles(in_moodle):
    other = in_moodle.lms.add_course("Statistics")
    in_moodle.lms.enrol(other, in_moodle.student, Role.TEACHER)
    browser = in_moodle.launch(in_moodle.student)
    upload = Page(browser.page).form("files")
    in_moodle.launch(in_moodle.student, in_moodle.lms.add_link(other), browser)

    assert browser.get(in_moodle.url("/people", other)).status_code == 200
    assert browser.get(in_moodle.url("/people")).status_code == 403
    assert browser.submit(upload, files=PROGRAM).status_code == 200


def test_the_next_person_at_a_shared_computer_cannot_send_the_last_ones_form(in_moodle):
    browser = in_moodle.launch(in_moodle.student)
    upload = Page(browser.page).form("files")
    in_moodle.launch(in_moodle.enrol(), browser=browser)
    assert browser.submit(upload, files=PROGRAM).status_code == 400
    assert in_moodle.rows(Attempt) == []


def test_an_upload_after_the_session_ended_is_kept_and_sent_with_one_click(in_moodle, site):
    browser = in_moodle.launch(in_moodle.student)
    end_sessions(site)
    page = browser.submit("files", files=PROGRAM)
    assert (page.status_code, "is kept" in words(page), in_moodle.rows(Attempt)) == (401, True, [])

    assert "loop.py" in words(in_moodle.launch(in_moodle.student, browser=browser).page)
    send = Page(browser.page).form("interruption")
    assert "kept" in words(browser.submit(send))
    assert "acted on only once" in browser.submit(send).text
    assert [file.name for file in in_moodle.rows(File)] == ["loop.py"]
    assert "/assignments/" in in_moodle.launch(in_moodle.student, browser=browser).page.url


def test_a_kept_upload_counts_from_its_first_arrival_even_once_the_assignment_has_closed(in_moodle, site):
    browser = in_moodle.launch(in_moodle.student)
    upload, sent_at = Page(browser.page).form("files"), now() - timedelta(hours=2)
    end_sessions(site, timedelta(hours=3))
    browser.submit(upload, files=PROGRAM)
    with site.database.write() as db:
        db.execute(update(Interruption).values(at=sent_at))
        deadline = sent_at + timedelta(hours=1)
        db.execute(update(Assignment).values(due_at=deadline, closes_at=deadline))
    browser.submit(upload, files=PROGRAM)
    browser.submit(upload, files={"files": ("late.py", b"print('late')")})

    on_time, late = in_moodle.rows(Interruption)
    send = Page(in_moodle.launch(in_moodle.student, browser=browser).page).form("interruption")
    assert "has closed" in words(browser.submit(send, {"interruption": late.id}))
    assert browser.submit(send, {"interruption": on_time.id}).status_code == 200
    assert [attempt.submitted_at for attempt in in_moodle.rows(Attempt)] == [sent_at]
    assert [kept.id for kept in in_moodle.rows(Interruption)] == [late.id]


def test_a_form_that_finds_no_room_says_so_and_displaces_none(in_moodle, site, monkeypatch):
    monkeypatch.setattr(interruptions, "MAX_FORMS", 1)
    browser = in_moodle.launch(in_moodle.student)
    upload = Page(browser.page).form("files")
    end_sessions(site)
    browser.submit(upload, files=PROGRAM)
    assert "was not stored" in words(browser.submit(upload, files={"files": ("more.py", b"2")}))
    assert "loop.py" in words(in_moodle.launch(in_moodle.student, browser=browser).page)


def test_a_kept_form_is_encrypted_and_keeps_every_value(in_moodle, site):
    browser = in_moodle.launch(in_moodle.teacher)
    browser.get(in_moodle.url(f"/people/{in_moodle.member(in_moodle.student).id}"))
    end_sessions(site)
    browser.submit("section", {"section": "Mañanas"})
    assert b"anas" not in in_moodle.rows(Interruption)[0].fields
    in_moodle.launch(in_moodle.teacher, browser=browser).submit("interruption")
    assert in_moodle.member(in_moodle.student).section == "Mañanas"


def test_what_was_kept_goes_to_nobody_else_and_can_be_discarded(in_moodle, site):
    browser = in_moodle.launch(in_moodle.student)
    end_sessions(site)
    browser.submit("files", files=PROGRAM)
    assert "loop.py" not in in_moodle.launch(in_moodle.enrol(), browser=browser).page.text
    assert "loop.py" not in in_moodle.launch(in_moodle.student).page.text

    page = in_moodle.launch(in_moodle.student, browser=browser).submit("/resume")
    assert "/assignments/" in page.url
    assert in_moodle.rows(Interruption) == in_moodle.rows(Attempt) == []


def test_a_form_from_another_site_is_not_kept(in_moodle, site):
    browser = in_moodle.launch(in_moodle.student)
    end_sessions(site)
    assert "was not stored" in words(browser.submit("files", {"csrf_token": "forged"}, files=PROGRAM))
    assert in_moodle.rows(Interruption) == []


def test_the_page_that_was_being_opened_is_offered_once(in_moodle, site):
    browser, wanted = in_moodle.launch(in_moodle.teacher), in_moodle.url("/people?people-q=Sample")
    end_sessions(site)
    assert browser.get(wanted).status_code == 401
    assert wanted in Page(in_moodle.launch(in_moodle.teacher, browser=browser).page).links
    assert "/assignments/" in in_moodle.launch(in_moodle.teacher, browser=browser).page.url


@pytest.mark.parametrize("then", ["https://elsewhere.example/", "//elsewhere.example", "/courses/99/"])
def test_resuming_never_leaves_the_course(in_moodle, then):
    reply = in_moodle.launch(in_moodle.teacher).get(in_moodle.url("/resume"), params={"then": then})
    assert reply.url.startswith(in_moodle.url(""))


def test_long_ended_sessions_are_forgotten(in_moodle, site):
    in_moodle.launch(in_moodle.student)
    end_sessions(site, timedelta(days=8))
    in_moodle.launch(in_moodle.teacher)
    with site.database.write() as db:
        outbox.owe(db, "forget_sessions", 0)
    run_owed(site, "forget_sessions")
    assert [grant.role for grant in in_moodle.rows(Grant)] == ["teacher"]
