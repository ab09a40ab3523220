"""A real worker process against a practice LMS that misbehaves, over HTTP."""

import random
import signal
import threading
import time
from datetime import timedelta
from email.utils import format_datetime

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.platforms import Platform
from lti_grader.demo.lms import running
from lti_grader.jobs import supervisor
from lti_grader.lti.transport import MAX_REPLY_BYTES
from tests.support.delivery import Ledger
from tests.support.site import on_each_database
from tests.support.web import wait_until

pytestmark = pytest.mark.faults


@pytest.fixture
def start_worker(site):
    settings = site.settings.model_copy(update={"lease_seconds": 1.0, "log_level": "WARNING"})
    started = []

    def start():
        started.append(supervisor.start(settings, ["worker", "--queue=platform"]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def worker(start_worker):
    return start_worker()


def delivered(ledger):
    wait_until(lambda: ledger.tally.delivered == len(ledger.members))


def delivered_without_waits(ledger):
    wait_until(lambda: ledger.tally.delivered == len(ledger.members) or ledger.skip_waits())


def cause(ledger):
    return str(wait_until(lambda: ledger.tally.cause))


def statuses(lms):
    return [exchange.status for exchange in lms.exchanges]


def hold_first_post(lms, monkeypatch, *, stored):
    """Stop the first score inside the LMS, before or after it is stored, until ``release`` is set."""
    reached, release, store = threading.Event(), threading.Event(), lms.rules.post_score

    def post_score(*arguments):
        if reached.is_set():
            return store(*arguments)
        if stored:
            store(*arguments)
        reached.set()
        lms.lock.release()
        release.wait(120)
        lms.lock.acquire()
        return None if stored else store(*arguments)

    monkeypatch.setattr(lms.rules, "post_score", post_score)
    return reached, release


def test_a_thousand_grades_survive_failing_replies_and_ten_kills(ledger, start_worker):
    lms, rng = ledger.lms, random.Random(0)
    ledger.enrol(999)
    # A fifth of the replies fail: half before the grade is stored, and half after.
    lms.faults.error_share, lms.faults.lost_reply_share, lms.faults.latency = 0.1, 1 / 9, 0.02
    scores = [rng.randrange(1001) / 100 for _ in ledger.users]
    ledger.owe(*scores)
    for _ in range(10):
        worker, posted = start_worker(), len(lms.scores) + rng.randrange(20, 60)
        wait_until(lambda posted=posted: len(lms.scores) >= posted)
        worker.kill()
        worker.wait()
        assert ledger.tally.waiting
        for index in rng.sample(range(1000), 30):
            scores[index] = rng.randrange(1001) / 100
        ledger.owe(*scores)
    lms.faults.latency = 0
    start_worker()
    delivered_without_waits(ledger)
    assert ledger.grades == scores


def test_errors_are_retried_with_growing_waits(ledger, worker):
    ledger.lms.faults.fail_next = [503, 502]
    started = time.monotonic()
    ledger.owe(7)
    delivered(ledger)
    assert ledger.grades == [7]
    assert time.monotonic() - started >= 0.8 * (1 + 2)


def test_a_long_outage_shows_as_failed_and_mends_by_itself(ledger, worker):
    ledger.lms.faults.error_share = 1
    ledger.owe(7)
    wait_until(lambda: ledger.tally.failed or ledger.skip_waits())
    assert "503" in cause(ledger)
    ledger.lms.faults.error_share = 0
    delivered_without_waits(ledger)
    assert ledger.grades == [7]


def test_a_platform_that_is_down_is_not_asked_once_for_each_grade(canvas_ledger, worker):
    ledger = canvas_ledger
    ledger.enrol(199)
    ledger.lms.faults.error_share = 1
    ledger.owe(*[5] * 200)
    wait_until(lambda: all(grade.cause for grade in ledger.grade_statuses))
    assert len(ledger.lms.exchanges) < 50


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_holds_back_newer_grades_too(ledger, worker, form):
    ledger.enrol(1)
    until = now().replace(microsecond=0) + timedelta(seconds=4)
    ledger.lms.faults.fail_next = [503]
    ledger.lms.faults.retry_after = "4" if form == "seconds" else format_datetime(until, usegmt=True)
    ledger.owe(7)
    cause(ledger)
    ledger.owe(7, 8)
    wait_until(lambda: ledger.lms.scores)
    assert now() >= until


@pytest.mark.parametrize("status", [429, 403])
def test_canvass_rate_limit_slows_delivery_and_fails_nothing(canvas_ledger, worker, status):
    ledger = canvas_ledger
    ledger.enrol(3)
    ledger.lms.faults.rate_limit, ledger.lms.faults.rate_limit_status = 3, status
    ledger.owe(1, 2, 3, 4, submitted_at=now())
    wait_until(lambda: ledger.tally.failed or ledger.tally.delivered == 4)
    assert ledger.grades == pytest.approx([1, 2, 3, 4])
    assert [cell.attempts for cell in ledger.lms_column.cells.values()] == [1] * 4


def test_a_revoked_token_is_replaced_at_once(ledger, worker):
    ledger.owe(3)
    delivered(ledger)
    ledger.lms.expire_tokens()
    ledger.owe(8)
    delivered(ledger)
    assert ledger.grades == [8]
    assert statuses(ledger.lms).count(401) == 1


def test_a_grade_whose_reply_was_lost_is_not_posted_twice(any_ledger, worker):
    any_ledger.lms.faults.lost_reply_share = 1
    any_ledger.owe(7, comment="Good")
    delivered(any_ledger)
    assert (any_ledger.grades, len(any_ledger.lms.scores)) == ([7], 1)


def test_a_deleted_column_fails_with_its_cause(ledger, worker):
    ledger.lms.delete_column(ledger.course, ledger.lms_column)
    ledger.owe(7)
    assert "deleted" in cause(ledger)
    wait_until(lambda: ledger.classroom.rows(GradeColumn)[0].gone)
    assert (ledger.tally.failed, ledger.course.columns) == (1, {})


def test_a_locked_item_fails_with_its_cause_and_is_delivered_once_unlocked(ledger, worker):
    ledger.lms_column.locked = True
    ledger.owe(7)
    wait_until(lambda: ledger.tally.failed)
    assert "locked" in cause(ledger)
    ledger.lms_column.locked = False
    delivered_without_waits(ledger)
    assert ledger.grades == [7]


@pytest.mark.parametrize("skew", [-7200, 7200])
def test_grades_are_dated_by_the_platforms_clock(ledger, worker, skew):
    ledger.lms.faults.clock_skew = skew
    for score in (3, 8):
        ledger.owe(score)
        delivered(ledger)
    assert ledger.grades == [8]
    age = ledger.lms.now() - ledger.lms_column.cells[ledger.users[0].id].modified
    assert timedelta() <= age < timedelta(minutes=10)


def test_a_redirect_to_a_sign_in_page_is_not_a_delivery(ledger, worker):
    ledger.lms.faults.redirect = True
    ledger.owe(7)
    assert "redirect" in cause(ledger)
    assert ledger.tally.failed == 1
    assert "/sign-in" not in [exchange.path for exchange in ledger.lms.exchanges]


def test_moodle_blocking_the_tools_keys_is_named(ledger, worker):
    ledger.lms.faults.tool_keys_blocked = True
    ledger.owe(7)
    assert "private addresses" in cause(ledger)


def test_an_oversized_reply_is_refused_and_the_grade_kept(ledger, worker):
    ledger.lms.faults.padding = MAX_REPLY_BYTES
    ledger.owe(7)
    assert "too large" in cause(ledger)
    ledger.lms.faults.padding = 0
    delivered_without_waits(ledger)
    assert ledger.grades == [7]


def test_no_request_goes_to_a_host_that_is_not_the_platforms(ledger, worker):
    with running() as other:
        url = ledger.column.url.replace(ledger.lms.url, other.url)
        ledger.change(GradeColumn, ledger.column.id, url=url)
        ledger.owe(7)
        assert "not one of this platform's hosts" in cause(ledger)
        assert other.exchanges == []


def test_a_platform_that_hangs_delays_no_other(site, ledger, canvas, worker, monkeypatch):
    reached, release = hold_first_post(ledger.lms, monkeypatch, stored=False)
    ledger.owe(3)
    assert reached.wait(120)
    other = Ledger(site, canvas)
    other.owe(8)
    delivered(other)
    assert (ledger.grades, ledger.tally.cause, len(ledger.classroom.rows(Platform))) == ([None], None, 2)
    release.set()
    delivered(ledger)


def test_a_course_whose_grade_service_hangs_delays_no_other(site, any_ledger, worker):
    hanging, faults = any_ledger, any_ledger.lms.faults
    other = Ledger(site, hanging.lms, beside=hanging)
    faults.hanging_course = hanging.course.id
    hanging.owe(3)
    assert faults.hanging.wait(120)
    other.owe(8)
    delivered(other)
    assert (hanging.grades, hanging.tally.cause) == ([None], None)
    faults.hang_over.set()
    delivered(hanging)


@on_each_database
def test_a_killed_workers_post_is_not_mistaken_for_a_teachers_edit(ledger, start_worker, monkeypatch):
    reached, release = hold_first_post(ledger.lms, monkeypatch, stored=True)
    worker = start_worker()
    ledger.owe(3)
    assert reached.wait(120)
    worker.kill()
    release.set()
    ledger.owe(8)
    start_worker()
    delivered(ledger)
    assert ledger.grades == [8]


def test_an_older_post_that_lands_last_does_not_win(any_ledger, start_worker, monkeypatch):
    ledger = any_ledger
    reached, release = hold_first_post(ledger.lms, monkeypatch, stored=False)
    frozen = start_worker()
    ledger.owe(3)
    assert reached.wait(120)
    # Holding the write lock, the test cannot freeze the worker in the middle of a transaction.
    with ledger.site.database.write() as db:
        db.connection()
        frozen.send_signal(signal.SIGSTOP)
    ledger.owe(8)
    start_worker()
    delivered(ledger)

    release.set()
    wait_until(lambda: {400, 409}.intersection(statuses(ledger.lms)))
    frozen.send_signal(signal.SIGCONT)
    frozen.terminate()
    frozen.wait()
    assert (ledger.grades, ledger.tally.delivered) == ([8], 1)
