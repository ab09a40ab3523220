"""A real worker process against a practice LMS that misbehaves, over HTTP."""

import random
import signal
import threading
import time
from datetime import timedelta
from email.utils import format_datetime

import pytest

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.platforms import Platform
from lti_grader.demo.lms import running
from lti_grader.jobs import supervisor
from lti_grader.lti.transport import MAX_REPLY_BYTES
from tests.support.delivery import GradedCourse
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


def delivered(graded):
    wait_until(lambda: graded.tally.delivered == len(graded.members))


def delivered_without_waits(graded):
    wait_until(lambda: graded.tally.delivered == len(graded.members) or graded.skip_waits())


def cause(graded):
    return str(wait_until(lambda: graded.tally.cause))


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


def retry_killed_jobs(site):
    with site.database.write() as db:
        outbox.retry_fatal(db)


def test_a_thousand_grades_survive_failing_replies_and_ten_kills(site, graded, start_worker):
    lms, rng = graded.lms, random.Random(0)
    graded.enrol(999)
    # A fifth of the replies fail: half before the grade is stored, and half after.
    lms.faults.error_share, lms.faults.lost_reply_share, lms.faults.latency = 0.1, 1 / 9, 0.02
    scores = [rng.randrange(1001) / 100 for _ in graded.users]
    graded.owe(*scores)
    for _ in range(10):
        worker, posted = start_worker(), len(lms.scores) + rng.randrange(20, 60)
        # A job that keeps losing its worker pauses for minutes, until an administrator retries it.
        wait_until(lambda posted=posted: len(lms.scores) >= posted or retry_killed_jobs(site))
        worker.kill()
        worker.wait()
        assert graded.tally.waiting
        for index in rng.sample(range(1000), 30):
            scores[index] = rng.randrange(1001) / 100
        graded.owe(*scores)
    lms.faults.latency = 0
    start_worker()
    wait_until(lambda: graded.tally.delivered == 1000 or graded.skip_waits() or retry_killed_jobs(site))
    assert graded.grades == scores


def test_errors_are_retried_with_growing_waits(graded, worker):
    graded.lms.faults.fail_next = [503, 502]
    started = time.monotonic()
    graded.owe(7)
    delivered(graded)
    assert graded.grades == [7]
    assert time.monotonic() - started >= 0.8 * (1 + 2)


def test_a_long_outage_shows_as_failed_and_mends_by_itself(graded, worker):
    graded.lms.faults.error_share = 1
    graded.owe(7)
    wait_until(lambda: graded.tally.failed or graded.skip_waits())
    assert "503" in cause(graded)
    graded.lms.faults.error_share = 0
    delivered_without_waits(graded)
    assert graded.grades == [7]


def test_a_platform_that_is_down_is_not_asked_once_for_each_grade(canvas_graded, worker):
    graded = canvas_graded
    graded.enrol(199)
    graded.lms.faults.error_share = 1
    graded.owe(*[5] * 200)
    wait_until(lambda: all(grade.cause for grade in graded.grade_statuses))
    assert len(graded.lms.exchanges) < 50


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_holds_back_newer_grades_too(graded, worker, form):
    graded.enrol(1)
    until = now().replace(microsecond=0) + timedelta(seconds=4)
    graded.lms.faults.fail_next = [503]
    graded.lms.faults.retry_after = "4" if form == "seconds" else format_datetime(until, usegmt=True)
    graded.owe(7)
    cause(graded)
    graded.owe(7, 8)
    wait_until(lambda: graded.lms.scores)
    assert now() >= until


@pytest.mark.parametrize("status", [429, 403])
def test_canvass_rate_limit_slows_delivery_and_fails_nothing(canvas_graded, worker, status):
    graded = canvas_graded
    graded.enrol(3)
    graded.lms.faults.rate_limit, graded.lms.faults.rate_limit_status = 3, status
    graded.owe(1, 2, 3, 4, submitted_at=now())
    wait_until(lambda: graded.tally.failed or graded.tally.delivered == 4)
    assert graded.grades == pytest.approx([1, 2, 3, 4])
    assert [cell.attempts for cell in graded.lms_column.cells.values()] == [1] * 4


def test_a_revoked_token_is_replaced_at_once(graded, worker):
    graded.owe(3)
    delivered(graded)
    graded.lms.expire_tokens()
    graded.owe(8)
    delivered(graded)
    assert graded.grades == [8]
    assert statuses(graded.lms).count(401) == 1


def test_a_grade_whose_reply_was_lost_is_not_posted_twice(any_graded, worker):
    any_graded.lms.faults.lost_reply_share = 1
    any_graded.owe(7, comment="Good")
    delivered(any_graded)
    assert (any_graded.grades, len(any_graded.lms.scores)) == ([7], 1)


def test_a_deleted_column_fails_with_its_cause(graded, worker):
    graded.lms.delete_column(graded.course, graded.lms_column)
    graded.owe(7)
    assert "deleted" in cause(graded)
    wait_until(lambda: graded.classroom.rows(GradeColumn)[0].gone)
    assert (graded.tally.failed, graded.course.columns) == (1, {})


def test_a_locked_item_fails_with_its_cause_and_is_delivered_once_unlocked(graded, worker):
    graded.lms_column.locked = True
    graded.owe(7)
    wait_until(lambda: graded.tally.failed)
    assert "locked" in cause(graded)
    graded.lms_column.locked = False
    delivered_without_waits(graded)
    assert graded.grades == [7]


@pytest.mark.parametrize("skew", [-7200, 7200])
def test_grades_are_dated_by_the_platforms_clock(graded, worker, skew):
    graded.lms.faults.clock_skew = skew
    for score in (3, 8):
        graded.owe(score)
        delivered(graded)
    assert graded.grades == [8]
    age = graded.lms.now() - graded.lms_column.cells[graded.users[0].id].modified
    assert timedelta() <= age < timedelta(minutes=10)


def test_a_redirect_to_a_sign_in_page_is_not_a_delivery(graded, worker):
    graded.lms.faults.redirect = True
    graded.owe(7)
    assert "redirect" in cause(graded)
    assert graded.tally.failed == 1
    assert "/sign-in" not in [exchange.path for exchange in graded.lms.exchanges]


def test_moodle_blocking_the_tools_keys_is_named(graded, worker):
    graded.lms.faults.tool_keys_blocked = True
    graded.owe(7)
    assert "private addresses" in cause(graded)


def test_an_oversized_reply_is_refused_and_the_grade_kept(graded, worker):
    graded.lms.faults.padding = MAX_REPLY_BYTES
    graded.owe(7)
    assert "too large" in cause(graded)
    graded.lms.faults.padding = 0
    delivered_without_waits(graded)
    assert graded.grades == [7]


def test_no_request_goes_to_a_host_that_is_not_the_platforms(graded, worker):
    with running() as other:
        url = graded.column.url.replace(graded.lms.url, other.url)
        graded.change(GradeColumn, graded.column.id, url=url)
        graded.owe(7)
        assert "not one of this platform's hosts" in cause(graded)
        assert other.exchanges == []


def test_a_platform_that_hangs_delays_no_other(site, graded, canvas, worker, monkeypatch):
    reached, release = hold_first_post(graded.lms, monkeypatch, stored=False)
    graded.owe(3)
    assert reached.wait(120)
    other = GradedCourse(site, canvas)
    other.owe(8)
    delivered(other)
    assert (graded.grades, graded.tally.cause, len(graded.classroom.rows(Platform))) == (
        [None],
        None,
        2,
    )
    release.set()
    delivered(graded)


def test_a_course_whose_grade_service_hangs_delays_no_other(site, any_graded, worker):
    hanging, faults = any_graded, any_graded.lms.faults
    other = GradedCourse(site, hanging.lms, beside=hanging)
    faults.hanging_course = hanging.course.id
    hanging.owe(3)
    assert faults.hanging.wait(120)
    other.owe(8)
    delivered(other)
    assert (hanging.grades, hanging.tally.cause) == ([None], None)
    faults.hang_over.set()
    delivered(hanging)


class AnyOf(list):
    __eq__ = list.__contains__


def test_many_hanging_courses_delay_no_other(site, graded, worker):
    hanging = [GradedCourse(site, graded.lms, beside=graded) for _ in range(9)]
    faults = graded.lms.faults
    faults.hanging_course = AnyOf(each.course.id for each in hanging)
    for each in hanging:
        each.owe(3)
    assert faults.hanging.wait(120)
    graded.owe(8)
    delivered(graded)
    assert [(each.grades, each.tally.cause) for each in hanging] == [([None], None)] * 9
    faults.hang_over.set()
    for each in hanging:
        delivered(each)


@on_each_database
def test_a_killed_workers_post_is_not_mistaken_for_a_teachers_edit(graded, start_worker, monkeypatch):
    reached, release = hold_first_post(graded.lms, monkeypatch, stored=True)
    worker = start_worker()
    graded.owe(3)
    assert reached.wait(120)
    worker.kill()
    release.set()
    graded.owe(8)
    start_worker()
    delivered(graded)
    assert graded.grades == [8]


def test_an_older_post_that_lands_last_does_not_win(any_graded, start_worker, monkeypatch):
    graded = any_graded
    reached, release = hold_first_post(graded.lms, monkeypatch, stored=False)
    frozen = start_worker()
    graded.owe(3)
    assert reached.wait(120)
    # Holding the write lock, the test cannot freeze the worker in the middle of a transaction.
    with graded.site.database.write() as db:
        db.connection()
        frozen.send_signal(signal.SIGSTOP)
    graded.owe(8)
    start_worker()
    delivered(graded)

    release.set()
    wait_until(lambda: {400, 409}.intersection(statuses(graded.lms)))
    frozen.send_signal(signal.SIGCONT)
    frozen.terminate()
    frozen.wait()
    assert (graded.grades, graded.tally.delivered) == ([8], 1)
