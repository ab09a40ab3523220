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


def sweep(graded):
    job.sweep(graded.site, 0, lambda done, total: None)
    run_owed(graded.site, "deliver")


@on_each_database
def test_grades_arrive_with_their_feedback(any_graded):
    graded = any_graded
    graded.enrol(6)
    scores = [0, 2.5, 10, 7, 1, 3, 9]
    graded.owe(*scores, comment="Muy bien ✓")
    graded.deliver()
    assert graded.grades == pytest.approx(scores)
    assert {cell.comment for cell in graded.lms_column.cells.values()} == {"Muy bien ✓"}
    assert graded.tally.delivered == 7


def test_an_unchanged_grade_is_not_sent_again(graded):
    for _ in range(2):
        graded.owe(5, comment="Half")
        graded.settle()
    assert len(graded.lms.scores) == 1


def test_only_the_newest_of_several_waiting_grades_is_sent(graded):
    for score in (3, 9, 6):
        graded.owe(score)
    graded.deliver()
    assert [score["scoreGiven"] for score in graded.lms.scores] == [6]


def test_a_second_grade_within_the_second_waits_rather_than_dating_itself_ahead(graded):
    for score in (3, 6):
        graded.owe(score)
        graded.settle()
    assert graded.grades == [6]
    assert 409 not in [exchange.status for exchange in graded.lms.exchanges]
    assert graded.lms_column.cells[graded.users[0].id].modified <= now()


def test_a_grade_that_changes_while_it_is_being_posted_is_sent_too(graded, monkeypatch):
    store = graded.lms.rules.post_score

    def change_then_store(*arguments):
        graded.owe(8)
        store(*arguments)

    monkeypatch.setattr(graded.lms.rules, "post_score", change_then_store)
    graded.owe(2)
    graded.settle()
    assert graded.grades == [8]


def test_a_stored_time_in_the_future_does_not_block_a_grade(graded):
    graded.owe(3)
    graded.deliver()
    graded.lms_column.cells[graded.users[0].id].modified = now() + timedelta(days=1)
    graded.owe(9)
    graded.settle()
    assert graded.grades == [9]


def test_a_column_that_the_teacher_rescaled_gets_the_same_share(any_graded):
    any_graded.lms_column.maximum = 150.5
    for score in (10 / 3, 5):
        any_graded.owe(score)
        any_graded.settle()
    assert any_graded.grades == [pytest.approx(75.25)]


@pytest.mark.parametrize("score", [math.nan, math.inf, -1])
def test_what_is_not_a_grade_is_never_recorded(graded, score):
    with pytest.raises(ValueError, match="finite"):
        graded.owe(score)


def test_a_withdrawn_grade_leaves_the_gradebook_and_a_teachers_stays(any_graded):
    graded = any_graded
    graded.enrol(1)
    graded.use_estimate_column()
    graded.owe(4, 6, comment="An estimate")
    graded.deliver()
    graded.lms.edit_grade(graded.lms_column, graded.users[1], 9)
    graded.owe(None, None)
    graded.settle()
    assert graded.grades == [None, 9]


@pytest.mark.slow
def test_a_cell_that_the_tool_emptied_is_filled_again_through_faults(any_graded):
    graded = any_graded
    graded.owe(4)
    graded.settle()
    graded.lms.faults.lost_reply_share = 1
    for score in (None, 5):
        graded.owe(score)
        graded.settle()
        assert (graded.grades, graded.tally.delivered) == ([score], 1)


@pytest.mark.parametrize("standalone", [False, True])
def test_a_teachers_edit_is_kept_and_shown(any_graded, standalone):
    graded = any_graded
    if standalone:
        graded.use_estimate_column()
    graded.owe(5)
    graded.deliver()
    graded.lms.edit_grade(graded.lms_column, graded.users[0], 9.5)
    graded.owe(6)
    graded.settle()
    assert graded.grades == [9.5]
    assert [(grade.state, grade.in_gradebook) for grade in graded.grade_statuses] == [("kept", 9.5)]


def test_a_teachers_zero_from_before_our_first_grade_is_kept(any_graded):
    any_graded.use_estimate_column()
    any_graded.lms.edit_grade(any_graded.lms_column, any_graded.users[0], 0)
    any_graded.owe(6)
    any_graded.settle()
    assert any_graded.grades == [0]


def test_an_edit_between_our_reading_and_our_post_is_kept(any_graded, monkeypatch):
    graded = any_graded
    graded.use_estimate_column()
    store = graded.lms.rules.post_score

    def edit_then_store(*arguments):
        graded.lms.edit_grade(graded.lms_column, graded.users[0], 9.5)
        store(*arguments)

    monkeypatch.setattr(graded.lms.rules, "post_score", edit_then_store)
    graded.owe(6)
    graded.settle()
    assert (graded.grades, graded.tally.kept) == ([9.5], 1)


def without_results(graded):
    graded.tool.scopes = (SCOPE + "score",)
    graded.change(Course, graded.classroom.course.id, grade_scopes=list(graded.tool.scopes))
    graded.owe(6)
    graded.settle()
    assert graded.grades == [6]


def approve(graded, teacher, page):
    (seen_at,) = set(re.findall(r'name="seen_at" value="([^"]+)"', page))
    teacher.post(f"{graded.classroom.url}/delivery/approve", data={"seen_at": seen_at})
    graded.settle()


def test_with_no_result_service_a_change_is_held_for_approval(canvas_graded, visit):
    graded, teacher = canvas_graded, visit(canvas_graded.classroom.teacher)
    without_results(graded)
    graded.lms.edit_grade(graded.lms_column, graded.users[0], 9.5)
    graded.owe(7)
    graded.settle()
    stale = teacher.get(f"{graded.classroom.url}/delivery").text
    assert (graded.grades, graded.tally.held, "Approve all held grades" in stale) == (
        [9.5],
        1,
        True,
    )

    graded.owe(8)
    graded.settle()
    approve(graded, teacher, stale)
    assert graded.grades == [9.5]
    approve(graded, teacher, teacher.get(f"{graded.classroom.url}/delivery").text)
    assert graded.grades == [8]
    graded.owe(9)
    graded.settle()
    assert (graded.grades, graded.tally.held) == ([8], 1)


@pytest.mark.slow
def test_an_approved_withdrawal_that_failed_is_sent_again(canvas_graded, visit):
    graded, teacher = canvas_graded, visit(canvas_graded.classroom.teacher)
    without_results(graded)
    graded.owe(None)
    graded.settle()
    graded.lms.faults.fail_next = [503]
    approve(graded, teacher, teacher.get(f"{graded.classroom.url}/delivery").text)
    assert (graded.grades, graded.tally.delivered) == ([None], 1)


def test_nothing_is_posted_while_results_that_were_offered_cannot_be_read(graded):
    graded.tool.scopes = tuple(scope for scope in graded.tool.scopes if "result" not in scope)
    graded.owe(6)
    graded.deliver()
    assert (graded.lms.scores, graded.tally.failed) == ([], 1)


def test_canvas_gets_one_request_at_a_time(canvas_graded, monkeypatch):
    graded, send, senders = canvas_graded, transport.send, set()

    def noting_the_thread(*arguments, **options):
        senders.add(threading.current_thread())
        return send(*arguments, **options)

    monkeypatch.setattr(transport, "send", noting_the_thread)
    graded.enrol(5)
    graded.owe(*range(6))
    graded.settle()
    assert (graded.grades, senders) == (list(range(6)), {threading.current_thread()})


@pytest.mark.slow
def test_canvas_hears_of_each_attempt_once_with_its_own_time(canvas_graded):
    graded, handed_in = canvas_graded, now().replace(microsecond=0) - timedelta(days=2)
    graded.lms.faults.lost_reply_share = 1
    graded.owe(4, submitted_at=handed_in)
    graded.settle()
    graded.owe(5, submitted_at=handed_in)
    graded.settle()
    cell = graded.lms_column.cells[graded.users[0].id]
    assert (cell.score, cell.attempts, cell.submitted_at) == (5, 1, handed_in)
    graded.owe(9, submitted_at=handed_in + timedelta(hours=1))
    graded.settle()
    assert (cell.score, cell.attempts) == (9, 2)


@pytest.mark.parametrize("obstacle", ["unpublished", "concluded", "attempts"])
def test_a_grade_that_canvas_refuses_is_parked_with_the_reason(canvas_graded, obstacle):
    graded = canvas_graded
    graded.lms_column.published = obstacle != "unpublished"
    graded.course.concluded = obstacle == "concluded"
    graded.lms_column.attempt_limit = 0 if obstacle == "attempts" else None
    graded.owe(4, submitted_at=now())
    graded.deliver()
    (grade,) = graded.grade_statuses
    assert (grade.state, grade.next_try_at) == ("failed", None)
    cause = str(grade.cause)
    assert (obstacle in cause, cause.endswith("there, and retry."), "{" in cause) == (True, True, False)


def test_a_refusal_that_the_tool_does_not_know_is_quoted_without_its_json(canvas_graded, monkeypatch):
    def refuse(*_):
        raise Refusal(422, 'The "spring" grading period is closed')

    monkeypatch.setattr(canvas_graded.lms.rules, "post_score", refuse)
    canvas_graded.owe(4)
    canvas_graded.deliver()
    assert 'saying “The "spring" grading period is closed”' in str(canvas_graded.tally.cause)


def test_one_refused_student_holds_up_no_other(any_graded):
    graded = any_graded
    graded.enrol(6)
    for user in graded.users[:5]:
        del graded.course.enrolments[user.id]
    graded.owe(*[5] * 7)
    graded.deliver()
    assert graded.grades == [None] * 5 + [5, 5]
    assert (graded.tally.failed, graded.tally.delivered) == (5, 2)


def test_the_estimates_column_is_created_once_and_stays_empty_until_its_weight_is_confirmed(
    any_graded,
):
    graded = any_graded
    graded.lms.faults.lost_reply_share = 1
    graded.use_estimate_column(confirmed=False)
    graded.lms.faults.lost_reply_share = 0
    graded.owe(7)
    graded.skip_waits()
    graded.deliver()
    assert [column.label for column in graded.course.columns.values() if not column.of_activity] == [
        "Estimate"
    ]
    assert graded.grades == [None]
    assert "weight" in str(graded.tally.cause)
    graded.change(GradeColumn, graded.column.id, weight_confirmed_at=now())
    sweep(graded)
    assert graded.grades == [7]


def test_a_new_scale_reaches_the_column_and_its_grades(any_graded):
    graded = any_graded
    graded.use_estimate_column()
    graded.owe(7)
    graded.deliver()
    graded.ensure_column(None, "Estimate of the final", 100)
    graded.owe(72)
    graded.settle()
    maximum = 10 if graded.lms.rules.family == "moodle" else 100
    assert (graded.lms_column.label, graded.lms_column.maximum) == (
        "Estimate of the final",
        maximum,
    )
    assert graded.grades == [pytest.approx(0.72 * maximum)]


def test_a_new_scale_leaves_a_withdrawn_cell_empty(graded):
    graded.use_estimate_column()
    for score in (7, None):
        graded.owe(score)
        graded.settle()
    graded.ensure_column(None, "Estimate of the final", 100)
    graded.deliver()
    assert (graded.lms_column.label, graded.grades) == ("Estimate of the final", [None])


def test_an_activity_that_was_added_again_gets_the_grades(graded):
    graded.owe(7)
    graded.deliver()
    graded.lms.delete_column(graded.course, graded.lms_column)
    graded.lms_column = graded.lms.add_link(graded.course, maximum=10).columns[0]
    graded.ensure_column(
        graded.assignment,
        url=graded.lms.column_url(graded.course, graded.lms_column),
    )
    graded.deliver()
    assert graded.grades == [7]


def test_a_grade_follows_once_its_student_is_known_to_the_lms(graded):
    graded.change(Member, graded.members[0].id, user_id=None)
    graded.owe(7)
    graded.deliver()
    assert "not matched" in str(graded.tally.cause)
    graded.change(Member, graded.members[0].id, user_id=graded.users[0].id)
    sweep(graded)
    assert graded.grades == [7]


@pytest.mark.parametrize("reason", ["left", "archived", "disabled"])
def test_nothing_is_sent_for_a_leaver_a_past_term_or_a_disabled_platform(graded, reason):
    graded.owe(7)
    table, row_id, values = {
        "left": (Member, graded.members[0].id, {"left_at": now()}),
        "archived": (Cohort, graded.classroom.cohort.id, {"archived_at": now()}),
        "disabled": (Platform, graded.classroom.course.platform_id, {"enabled": False}),
    }[reason]
    graded.change(table, row_id, **values)
    sweep(graded)
    assert graded.lms.exchanges == []


def test_a_platform_that_rounds_is_not_taken_for_a_teacher(graded):
    graded.owe(20 / 3)
    graded.deliver()
    graded.lms_column.cells[graded.users[0].id] = Cell(6.67, modified=now())
    graded.owe(8)
    graded.settle()
    assert graded.grades == [8]


def test_a_new_mark_does_not_replace_a_column_that_went_to_another_assignment(graded):
    graded.change(GradeColumn, graded.column.id, url=None, gone=True)
    graded.ensure_column(graded.assignment)
    graded.owe(7)
    graded.deliver()
    assert (len(graded.course.columns), graded.tally.failed) == (1, 1)
