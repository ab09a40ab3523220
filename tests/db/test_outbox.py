import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import delete, select, update

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.operations import Job
from lti_grader.errors import UserError
from lti_grader.jobs import doctor
from lti_grader.jobs.registry import Queue, Task
from lti_grader.jobs.runner import Runner, run_owed
from lti_grader.marking.criteria import Case
from lti_grader.messages import msg
from lti_grader.services.assignments import evaluating
from tests.support.site import on_each_database

pytestmark = on_each_database
MINUTE = timedelta(minutes=1)


def owe(site, **options):
    with site.database.write() as db:
        outbox.owe(db, "work", 7, **options)
    return job(site).id


def job(site):
    with site.database.read() as db:
        return db.scalars(select(Job)).one_or_none()


def ready(site, dispatched_before=MINUTE):
    with site.database.read() as db:
        return [row.id for row in outbox.ready(db, ["work"], dispatched_before=dispatched_before, limit=9)]


def claim(site, job_id, lease=MINUTE):
    with site.database.write() as db:
        return outbox.claim(db, job_id, lease)


def run(site, handler, every=None):
    return Runner(site, {"work": Task(handler, Queue.QUICK, every)}).run(job(site).id)


def raising(error):
    def handler(*_):
        raise error

    return handler


def test_work_is_not_owed_when_its_transaction_fails(site):
    def fail():
        with site.database.write() as db:
            outbox.owe(db, "work", 7)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert job(site) is None


def test_repeats_merge_and_keep_the_earliest_date(site):
    job_id = owe(site, after=600)
    assert ready(site) == []
    owe(site)
    owe(site, after=600)
    assert ready(site) == [job_id]


def test_one_of_many_workers_claims_a_job(site):
    job_id = owe(site)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: claim(site, job_id), range(8)))
    assert sum(claimed is not None for claimed in claims) == 1


def test_a_finished_job_is_gone(site):
    owe(site)
    subjects = []
    run(site, lambda _, subject, progress: subjects.append(subject))
    assert (subjects, job(site)) == ([7], None)


def test_work_owed_while_it_runs_runs_again(site):
    job_id = owe(site)
    run(site, lambda *_: owe(site))
    assert ready(site) == [job_id]


def test_a_dead_workers_job_is_taken_over_and_it_cannot_finish_it(site):
    job_id = owe(site)
    dead = claim(site, job_id, lease=-MINUTE)
    assert ready(site) == [job_id]
    alive = claim(site, job_id)
    with site.database.write() as db:
        outbox.finish(db, dead)
    assert job(site).lease == alive.lease


def test_a_job_that_the_queue_lost_is_sent_again(site):
    job_id = owe(site)
    with site.database.write() as db:
        outbox.mark_dispatched(db, [job_id])
    assert ready(site) == []
    assert ready(site, dispatched_before=timedelta()) == [job_id]


def test_an_unforeseen_error_is_retried_later(site):
    owe(site)
    started = now()
    assert isinstance(run(site, raising(KeyError())), KeyError)
    assert job(site).due_at >= started + timedelta(seconds=1)
    assert job(site).failures == 1


def test_a_job_that_must_wait_says_why(site):
    owe(site)
    run(site, raising(outbox.TryLater(600, msg("No sandbox"))))
    assert (ready(site), job(site).failed, str(job(site).cause)) == ([], False, "No sandbox")


def test_bad_input_fails_the_job_until_it_is_owed_again(site):
    job_id = owe(site)
    run(site, raising(UserError("No column %(name)s", name="final")))
    assert (job(site).failed, str(job(site).cause), ready(site)) == (True, "No column final", [])
    owe(site)
    assert ready(site) == [job_id]


def test_a_periodic_job_owes_itself_again(site):
    owe(site)
    run(site, lambda *_: None, every=timedelta(hours=1))
    assert job(site).due_at > now() + 50 * MINUTE


def test_progress_shows_while_the_job_runs(site):
    seen = []

    def handler(_, subject, progress):
        progress(3, 10)
        runner.renew_leases()
        seen.append((job(site).done, job(site).total))

    runner = Runner(site, {"work": Task(handler, Queue.QUICK, None)})
    runner.run(owe(site))
    assert seen == [(3, 10)]


def test_transactions_that_owe_the_same_work_in_any_order_do_not_deadlock(site):
    halfway = threading.Barrier(1 if site.database.is_sqlite else 2, timeout=60)

    def owe_both(subjects):
        with site.database.write_unlocked() as db:
            outbox.owe(db, "work", subjects[0])
            halfway.wait()
            outbox.owe(db, "work", subjects[1])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(owe_both, [(1, 2), (2, 1)]))
    assert len(ready(site)) == 2


def test_work_that_was_rolled_back_is_not_owed_by_the_next_commit(site):
    with site.database.write() as db:
        outbox.owe(db, "work", 7)
        db.rollback()
    assert job(site) is None


def die(site):
    """A worker takes the job, once any pause is over, and is killed. Another finds the lease run out."""
    with site.database.write() as db:
        db.execute(update(Job).values(due_at=now(), not_before=None, lease="killed", lease_until=now()))
    return claim(site, job(site).id)


@pytest.mark.slow
def test_a_job_that_keeps_killing_its_worker_backs_off_and_then_fails(site):
    owe(site)
    assert die(site).deaths == 1
    for pause in (MINUTE, 5 * MINUTE):
        assert die(site) is None
        assert job(site).due_at > now() + pause / 2
        assert "will be tried again" in str(job(site).cause)
    die(site)
    assert (job(site).failed, ready(site)) == (True, [])
    assert "lack of memory" in str(job(site).cause)
    (finding,) = (one for one in doctor.examine(site.settings) if one.check == "workers")
    assert "Workers died in jobs (work)" in finding.detail


def test_owing_a_job_again_does_not_cut_short_its_pause_but_the_administrator_can(site):
    job_id = owe(site)
    die(site)
    die(site)
    owe(site)
    assert ready(site) == []
    with site.database.write() as db:
        assert outbox.retry_fatal(db) == 1
    assert ready(site) == [job_id]
    run(site, lambda *_: owe(site))
    assert (job(site).deaths, ready(site)) == (0, [job_id])


def test_jobs_that_died_together_take_turns_while_the_rest_go_on(site):
    with site.database.write() as db:
        db.add_all(Job(id=id, kind="work", subject=id, lease="killed", lease_until=now()) for id in (1, 2))
        db.add(Job(id=3, kind="work", subject=3, due_at=now()))
    ran = []

    def handler(_, subject, progress):
        if subject == 1:
            runner.run(2)
            runner.run(3)
        ran.append(subject)

    runner = Runner(site, {"work": Task(handler, Queue.QUICK, None)})
    runner.run(1)
    assert (ran, job(site).deaths) == ([3, 1], 1)
    runner.run(2)
    assert (ran, job(site)) == ([3, 1, 2], None)


def test_the_sweep_finds_an_attempt_with_neither_a_result_nor_a_job(site, lab, classroom):
    marked = lab(cases=[Case(name="one", stdout="1")])
    marked.hand_in(classroom.member())
    forgotten = classroom.hand_in(classroom.member(), marked.exercise, known_score=0.5)
    classroom.hand_in(classroom.member(), classroom.assignment(exercises=[{"criteria": None}]).exercises[0])
    with site.database.write() as db:
        db.execute(delete(Job))
        outbox.owe(db, evaluating.SWEEP, 0)
    run_owed(site, evaluating.SWEEP)
    assert [job.subject for job in classroom.rows(Job, kind=evaluating.MARK_SLOW)] == [forgotten.id]
    assert marked.grade(forgotten.members[0]) == 5
