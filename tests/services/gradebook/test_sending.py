"""Owed grades reach the gradebook of a practice LMS, over HTTP."""

import math
import re
import threading
from datetime import timedelta

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.platforms import Platform
from lti_grader.demo.lms.records import Cell, Refusal
from lti_grader.jobs.runner import run_owed
from lti_grader.lti import transport
from lti_grader.lti.gradebook import SCOPE
from lti_grader.services.gradebook.delivery import job
from tests.support.site import on_each_database


def sweep(ledger):
    job.sweep(ledger.site, 0, lambda done, total: None)
    run_owed(ledger.site, "deliver")


@on_each_database
def test_grades_arrive_with_their_feedback(any_ledger):
    ledger = any_ledger
    ledger.enrol(6)
    scores = [0, 2.5, 10, 7, 1, 3, 9]
    ledger.owe(*scores, comment="Muy bien ✓")
    ledger.deliver()
    assert ledger.grades == pytest.approx(scores)
    assert {cell.comment for cell in ledger.lms_column.cells.values()} == {"Muy bien ✓"}
    assert ledger.tally.delivered == 7


def test_an_unchanged_grade_is_not_sent_again(ledger):
    for _ in range(2):
        ledger.owe(5, comment="Half")
        ledger.settle()
    assert len(ledger.lms.scores) == 1


def test_only_the_newest_of_several_waiting_grades_is_sent(ledger):
    for score in (3, 9, 6):
        ledger.owe(score)
    ledger.deliver()
    assert [score["scoreGiven"] for score in ledger.lms.scores] == [6]


def test_a_second_grade_within_the_second_waits_rather_than_dating_itself_ahead(ledger):
    for score in (3, 6):
        ledger.owe(score)
        ledger.settle()
    assert ledger.grades == [6]
    assert 409 not in [exchange.status for exchange in ledger.lms.exchanges]
    assert ledger.lms_column.cells[ledger.users[0].id].modified <= now()


def test_a_grade_that_changes_while_it_is_being_posted_is_sent_too(ledger, monkeypatch):
    store = ledger.lms.rules.post_score

    def change_then_store(*arguments):
        ledger.owe(8)
        store(*arguments)

    monkeypatch.setattr(ledger.lms.rules, "post_score", change_then_store)
    ledger.owe(2)
    ledger.settle()
    assert ledger.grades == [8]


def test_a_stored_time_in_the_future_does_not_block_a_grade(ledger):
    ledger.owe(3)
    ledger.deliver()
    ledger.lms_column.cells[ledger.users[0].id].modified = now() + timedelta(days=1)
    ledger.owe(9)
    ledger.settle()
    assert ledger.grades == [9]


def test_a_column_that_the_teacher_rescaled_gets_the_same_share(any_ledger):
    any_ledger.lms_column.maximum = 150.5
    for score in (10 / 3, 5):
        any_ledger.owe(score)
        any_ledger.settle()
    assert any_ledger.grades == [pytest.approx(75.25)]


@pytest.mark.parametrize("score", [math.nan, math.inf, -1])
def test_what_is_not_a_grade_is_never_recorded(ledger, score):
    with pytest.raises(ValueError, match="finite"):
        ledger.owe(score)


def test_a_withdrawn_grade_leaves_the_gradebook_and_a_teachers_stays(any_ledger):
    ledger = any_ledger
    ledger.enrol(1)
    ledger.use_estimate_column()
    ledger.owe(4, 6, comment="An estimate")
    ledger.deliver()
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[1], 9)
    ledger.owe(None, None)
    ledger.settle()
    assert ledger.grades == [None, 9]


def test_a_cell_that_the_tool_emptied_is_filled_again_through_faults(any_ledger):
    ledger = any_ledger
    ledger.owe(4)
    ledger.settle()
    ledger.lms.faults.lost_reply_share = 1
    for score in (None, 5):
        ledger.owe(score)
        ledger.settle()
        assert (ledger.grades, ledger.tally.delivered) == ([score], 1)


@pytest.mark.parametrize("standalone", [False, True])
def test_a_teachers_edit_is_kept_and_shown(any_ledger, standalone):
    ledger = any_ledger
    if standalone:
        ledger.use_estimate_column()
    ledger.owe(5)
    ledger.deliver()
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], 9.5)
    ledger.owe(6)
    ledger.settle()
    assert ledger.grades == [9.5]
    assert [(grade.state, grade.in_gradebook) for grade in ledger.grade_statuses] == [("kept", 9.5)]


def test_a_teachers_zero_from_before_our_first_grade_is_kept(any_ledger):
    any_ledger.use_estimate_column()
    any_ledger.lms.edit_grade(any_ledger.lms_column, any_ledger.users[0], 0)
    any_ledger.owe(6)
    any_ledger.settle()
    assert any_ledger.grades == [0]


def test_an_edit_between_our_reading_and_our_post_is_kept(any_ledger, monkeypatch):
    ledger = any_ledger
    ledger.use_estimate_column()
    store = ledger.lms.rules.post_score

    def edit_then_store(*arguments):
        ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], 9.5)
        store(*arguments)

    monkeypatch.setattr(ledger.lms.rules, "post_score", edit_then_store)
    ledger.owe(6)
    ledger.settle()
    assert (ledger.grades, ledger.tally.kept) == ([9.5], 1)


def without_results(ledger):
    ledger.tool.scopes = (SCOPE + "score",)
    ledger.change(Course, ledger.classroom.course.id, grade_scopes=list(ledger.tool.scopes))
    ledger.owe(6)
    ledger.settle()
    assert ledger.grades == [6]


def approve(ledger, teacher, page):
    (seen_at,) = set(re.findall(r'name="seen_at" value="([^"]+)"', page))
    teacher.post(f"{ledger.classroom.url}/delivery/approve", data={"seen_at": seen_at})
    ledger.settle()


def test_with_no_result_service_a_change_is_held_for_approval(canvas_ledger, visit):
    ledger, teacher = canvas_ledger, visit(canvas_ledger.classroom.teacher)
    without_results(ledger)
    ledger.lms.edit_grade(ledger.lms_column, ledger.users[0], 9.5)
    ledger.owe(7)
    ledger.settle()
    stale = teacher.get(f"{ledger.classroom.url}/delivery").text
    assert (ledger.grades, ledger.tally.held, "Approve all held grades" in stale) == ([9.5], 1, True)

    ledger.owe(8)
    ledger.settle()
    approve(ledger, teacher, stale)
    assert ledger.grades == [9.5]
    approve(ledger, teacher, teacher.get(f"{ledger.classroom.url}/delivery").text)
    assert ledger.grades == [8]
    ledger.owe(9)
    ledger.settle()
    assert (ledger.grades, ledger.tally.held) == ([8], 1)


def test_an_approved_withdrawal_that_failed_is_sent_again(canvas_ledger, visit):
    ledger, teacher = canvas_ledger, visit(canvas_ledger.classroom.teacher)
    without_results(ledger)
    ledger.owe(None)
    ledger.settle()
    ledger.lms.faults.fail_next = [503]
    approve(ledger, teacher, teacher.get(f"{ledger.classroom.url}/delivery").text)
    assert (ledger.grades, ledger.tally.delivered) == ([None], 1)


def test_nothing_is_posted_while_results_that_were_offered_cannot_be_read(ledger):
    ledger.tool.scopes = tuple(scope for scope in ledger.tool.scopes if "result" not in scope)
    ledger.owe(6)
    ledger.deliver()
    assert (ledger.lms.scores, ledger.tally.failed) == ([], 1)


def test_canvas_gets_one_request_at_a_time(canvas_ledger, monkeypatch):
    ledger, send, senders = canvas_ledger, transport.send, set()

    def noting_the_thread(*arguments, **options):
        senders.add(threading.current_thread())
        return send(*arguments, **options)

    monkeypatch.setattr(transport, "send", noting_the_thread)
    ledger.enrol(5)
    ledger.owe(*range(6))
    ledger.settle()
    assert (ledger.grades, senders) == (list(range(6)), {threading.current_thread()})


def test_canvas_hears_of_each_attempt_once_with_its_own_time(canvas_ledger):
    ledger, handed_in = canvas_ledger, now().replace(microsecond=0) - timedelta(days=2)
    ledger.lms.faults.lost_reply_share = 1
    ledger.owe(4, submitted_at=handed_in)
    ledger.settle()
    ledger.owe(5, submitted_at=handed_in)
    ledger.settle()
    cell = ledger.lms_column.cells[ledger.users[0].id]
    assert (cell.score, cell.attempts, cell.submitted_at) == (5, 1, handed_in)
    ledger.owe(9, submitted_at=handed_in + timedelta(hours=1))
    ledger.settle()
    assert (cell.score, cell.attempts) == (9, 2)


@pytest.mark.parametrize("obstacle", ["unpublished", "concluded", "attempts"])
def test_a_grade_that_canvas_refuses_is_parked_with_the_reason(canvas_ledger, obstacle):
    ledger = canvas_ledger
    ledger.lms_column.published = obstacle != "unpublished"
    ledger.course.concluded = obstacle == "concluded"
    ledger.lms_column.attempt_limit = 0 if obstacle == "attempts" else None
    ledger.owe(4, submitted_at=now())
    ledger.deliver()
    (grade,) = ledger.grade_statuses
    assert (grade.state, grade.next_try_at) == ("failed", None)
    cause = str(grade.cause)
    assert (obstacle in cause, cause.endswith("there, and retry."), "{" in cause) == (True, True, False)


def test_a_refusal_that_the_tool_does_not_know_is_quoted_without_its_json(canvas_ledger, monkeypatch):
    def refuse(*_):
        raise Refusal(422, 'The "spring" grading period is closed')

    monkeypatch.setattr(canvas_ledger.lms.rules, "post_score", refuse)
    canvas_ledger.owe(4)
    canvas_ledger.deliver()
    assert 'saying “The "spring" grading period is closed”' in str(canvas_ledger.tally.cause)


def test_one_refused_student_holds_up_no_other(any_ledger):
    ledger = any_ledger
    ledger.enrol(6)
    for user in ledger.users[:5]:
        del ledger.course.enrolments[user.id]
    ledger.owe(*[5] * 7)
    ledger.deliver()
    assert ledger.grades == [None] * 5 + [5, 5]
    assert (ledger.tally.failed, ledger.tally.delivered) == (5, 2)


def test_the_estimates_column_is_created_once_and_stays_empty_until_its_weight_is_confirmed(any_ledger):
    ledger = any_ledger
    ledger.lms.faults.lost_reply_share = 1
    ledger.use_estimate_column(confirmed=False)
    ledger.lms.faults.lost_reply_share = 0
    ledger.owe(7)
    ledger.skip_waits()
    ledger.deliver()
    assert [column.label for column in ledger.course.columns.values() if not column.of_activity] == [
        "Estimate"
    ]
    assert ledger.grades == [None]
    assert "weight" in str(ledger.tally.cause)
    ledger.change(GradeColumn, ledger.column.id, weight_confirmed_at=now())
    sweep(ledger)
    assert ledger.grades == [7]


def test_a_new_scale_reaches_the_column_and_its_grades(any_ledger):
    ledger = any_ledger
    ledger.use_estimate_column()
    ledger.owe(7)
    ledger.deliver()
    ledger.ensure_column(None, "Estimate of the final", 100)
    ledger.owe(72)
    ledger.settle()
    maximum = 10 if ledger.lms.rules.family == "moodle" else 100
    assert (ledger.lms_column.label, ledger.lms_column.maximum) == ("Estimate of the final", maximum)
    assert ledger.grades == [pytest.approx(0.72 * maximum)]


def test_a_new_scale_leaves_a_withdrawn_cell_empty(ledger):
    ledger.use_estimate_column()
    for score in (7, None):
        ledger.owe(score)
        ledger.settle()
    ledger.ensure_column(None, "Estimate of the final", 100)
    ledger.deliver()
    assert (ledger.lms_column.label, ledger.grades) == ("Estimate of the final", [None])


def test_an_activity_that_was_added_again_gets_the_grades(ledger):
    ledger.owe(7)
    ledger.deliver()
    ledger.lms.delete_column(ledger.course, ledger.lms_column)
    ledger.lms_column = ledger.lms.add_link(ledger.course, maximum=10).columns[0]
    ledger.ensure_column(ledger.assignment, url=ledger.lms.column_url(ledger.course, ledger.lms_column))
    ledger.deliver()
    assert ledger.grades == [7]


def test_a_grade_follows_once_its_student_is_known_to_the_lms(ledger):
    ledger.change(Member, ledger.members[0].id, user_id=None)
    ledger.owe(7)
    ledger.deliver()
    assert "not matched" in str(ledger.tally.cause)
    ledger.change(Member, ledger.members[0].id, user_id=ledger.users[0].id)
    sweep(ledger)
    assert ledger.grades == [7]


@pytest.mark.parametrize("reason", ["left", "archived", "disabled"])
def test_nothing_is_sent_for_a_leaver_a_past_term_or_a_disabled_platform(ledger, reason):
    ledger.owe(7)
    table, row_id, values = {
        "left": (Member, ledger.members[0].id, {"left_at": now()}),
        "archived": (Cohort, ledger.classroom.cohort.id, {"archived_at": now()}),
        "disabled": (Platform, ledger.classroom.course.platform_id, {"enabled": False}),
    }[reason]
    ledger.change(table, row_id, **values)
    sweep(ledger)
    assert ledger.lms.exchanges == []


def test_a_platform_that_rounds_is_not_taken_for_a_teacher(ledger):
    ledger.owe(20 / 3)
    ledger.deliver()
    ledger.lms_column.cells[ledger.users[0].id] = Cell(6.67, modified=now())
    ledger.owe(8)
    ledger.settle()
    assert ledger.grades == [8]


def test_a_new_mark_does_not_replace_a_column_that_went_to_another_assignment(ledger):
    ledger.change(GradeColumn, ledger.column.id, url=None, gone=True)
    ledger.ensure_column(ledger.assignment)
    ledger.owe(7)
    ledger.deliver()
    assert (len(ledger.course.columns), ledger.tally.failed) == (1, 1)
